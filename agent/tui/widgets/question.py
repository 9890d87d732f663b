"""A question above the input, with the conversation still in view."""

import asyncio
from collections.abc import Mapping

from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Vertical, VerticalScroll
from textual.content import Content
from textual.events import Key
from textual.widgets import Input, OptionList, Static
from textual.widgets.option_list import Option

from agent.tui.text import ACCENT, shown


class Question(Vertical):
    """Choices that are each one key. `answer` resolves to the key, and to any reason given."""

    DEFAULT_CSS = """
    Question { height: auto; border: round $warning; padding: 0 1; }
    Question { border-title-color: $text-warning; border-title-style: bold; border-subtitle-color: $text; }
    Question VerticalScroll { height: auto; max-height: 40vh; margin-bottom: 1; scrollbar-size-vertical: 1; }
    Question OptionList, Question OptionList:focus { background: transparent; background-tint: transparent; }
    Question > Input { display: none; }
    """
    BINDINGS = [Binding("pageup", "page(-1)"), Binding("pagedown", "page(1)")]

    def __init__(self, title: str, body: Content | None, choices: Mapping[str, str], explained: str = ""):
        """`choices` are labels by key. The one named in `explained` goes on to ask for a reason."""
        super().__init__()
        self.border_title = shown(title)
        self.answer: asyncio.Future[tuple[str, str]] = asyncio.get_running_loop().create_future()
        self._choices = choices
        self._explained = explained
        self._body = VerticalScroll(Static(body or ""), can_focus=False)
        self._body.display = bool(body)
        options = (Option(shown(f"{key}  ", ACCENT) + shown(label), key) for key, label in choices.items())
        self._options = OptionList(*options, compact=True)
        self._reason = Input(placeholder="Why not, or what to do instead (Enter to skip)", compact=True)

    def compose(self) -> ComposeResult:
        yield from (self._body, self._options, self._reason)

    def on_mount(self) -> None:
        self.watch(self._body, "show_vertical_scrollbar", self._hint)

    def take_focus(self) -> None:
        (self._reason if self._reason.display else self._options).focus()

    def on_descendant_focus(self) -> None:
        self._hint()

    def on_descendant_blur(self) -> None:
        self._hint()

    def _hint(self) -> None:
        more = "PgUp/PgDn for the rest · " if self._body.show_vertical_scrollbar else ""
        self.border_subtitle = f"{more}Esc cancels" if self.has_focus_within else "Tab to answer"

    def action_page(self, direction: int) -> None:
        self._body.scroll_relative(y=direction * self._body.size.height, animate=False)

    def on_key(self, event: Key) -> None:
        if event.key in self._choices and self._options.has_focus:
            event.stop()
            self._choose(event.key)

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        self._choose(str(event.option_id))

    def on_input_submitted(self, event: Input.Submitted) -> None:
        self._settle(self._explained, event.value.strip())

    def _choose(self, key: str) -> None:
        if key == self._explained:
            self._reason.display = True
            self.screen.set_focus(self._reason)
            self._options.display = False
        else:
            self._settle(key, "")

    def _settle(self, key: str, reason: str) -> None:
        if not self.answer.done():
            self.answer.set_result((key, reason))
