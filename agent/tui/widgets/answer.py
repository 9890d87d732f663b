"""The model's words, as Markdown."""

from markdown_it import MarkdownIt
from textual.widgets import Markdown

from agent.core.display import plain

_REDRAW_SECONDS = 0.05


def _parser() -> MarkdownIt:
    # With HTML on, `Vec<T>` would lose its `<T>`.
    return MarkdownIt("gfm-like", {"html": False, "linkify": False})


class Answer(Markdown):
    """A reply, which may still be growing."""

    DEFAULT_CSS = """
    Answer { padding: 0; margin: 1 0 0 2; }
    Answer > MarkdownBlock:last-child, Answer > MarkdownFence:last-child { margin-bottom: 0; }
    Answer MarkdownFence { margin: 0 0 1 0; }
    Answer MarkdownFence > Label { padding: 0 1; width: 1fr; }
    Answer MarkdownHeader { margin: 0 0 1 0; content-align: left middle; }
    """

    def __init__(self, text: str = ""):
        super().__init__(plain(text) or None, parser_factory=_parser, open_links=False)
        self.text = text
        self._due = False

    def extend(self, text: str) -> None:
        self.become(self.text + text)

    def become(self, text: str) -> None:
        """Pieces that arrive faster than they can be drawn are drawn together."""
        self.text = text
        if not self._due:
            self._due = True
            self.set_timer(_REDRAW_SECONDS, self._catch_up)

    async def _catch_up(self) -> None:
        self._due = False
        text = plain(self.text.removesuffix("\r"))
        if text.strip() == self.source.strip():
            return
        if text.startswith(self.source):
            await self.append(text[len(self.source) :])
        else:
            await self.update(text)

    def on_markdown_link_clicked(self, event: Markdown.LinkClicked) -> None:
        """A model chose the address, so it is shown and copied, and never opened."""
        self.app.copy_to_clipboard(event.href)
        self.notify(plain(event.href), title="Copied", markup=False)
