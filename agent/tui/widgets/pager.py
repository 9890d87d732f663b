"""A long text on the whole screen. Only the visible lines are drawn."""

from rich.highlighter import Highlighter
from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding
from textual.screen import ModalScreen
from textual.widgets import Log

from agent.core.display import plain
from agent.tui.text import shown


class _DiffColours(Highlighter):
    """Colours each line of a diff by its first character."""

    def __init__(self, colours: dict[str, str]):
        self._styles = {"+": colours["text-success"], "-": colours["text-error"], "@": "dim", "d": "bold"}

    def highlight(self, text: Text) -> None:
        text.stylize(self._styles.get(text.plain[:1], ""))


class Pager(ModalScreen[None]):
    """A screen for reading and copying an output or a diff."""

    DEFAULT_CSS = """
    Pager Log { border: round $primary; background: $background; overflow: auto auto; scrollbar-size: 1 1; }
    """
    BINDINGS = [Binding("escape,q", "dismiss"), Binding("c", "copy")]

    def __init__(self, title: str, text: str, is_diff: bool = False, from_end: bool = False):
        super().__init__()
        self._heading = title
        self._text = text
        self._is_diff = is_diff
        self._from_end = from_end

    def compose(self) -> ComposeResult:
        log = Log(highlight=self._is_diff, auto_scroll=self._from_end)
        if self._is_diff:
            log.highlighter = _DiffColours(self.app.theme_variables)
        log.border_title = shown(self._heading)
        log.border_subtitle = "arrows scroll · c copies · Esc closes"
        yield log

    def on_mount(self) -> None:
        self.query_one(Log).write_lines([plain(self._text)])

    def action_copy(self) -> None:
        self.app.copy_to_clipboard(self._text)
        self.notify("Copied.")
