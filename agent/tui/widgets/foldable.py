"""One line that opens to show more: a call, a fold, the model's reasoning."""

from collections.abc import Callable

from textual.binding import Binding
from textual.content import Content
from textual.events import Click
from textual.geometry import Size
from textual.widget import Widget

from agent.tui.text import MUTED, lines, shown
from agent.tui.widgets.pager import Pager

_INDENT = Content("  ")


class Foldable(Widget, can_focus=True):
    """A title with a size at its right. Its detail is worked out only when it is opened."""

    DEFAULT_CSS = """
    Foldable { height: auto; text-wrap: nowrap; }
    Foldable:focus { background: $primary 15%; }
    """
    FOCUS_ON_CLICK = False
    BINDINGS = [
        Binding("enter,space", "toggle_open"),
        Binding("f", "full"),
        Binding("up", "app.focus_previous"),
        Binding("down", "app.focus_next"),
    ]

    def __init__(
        self,
        title: Content,
        detail: Callable[[], Content],
        size: str = "",
        preview: Content | None = None,
        full: Callable[[], str] | None = None,
    ):
        """`preview` shows while it is closed. `full` gives a text for the pager."""
        super().__init__()
        self._title = title
        self._detail = detail
        self._measure = size
        self._preview = preview
        self._full = full
        self.is_open = False

    def render(self) -> Content:
        return self._layout_for(self.size.width)

    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        return self._layout_for(width).plain.count("\n") + 1

    def _layout_for(self, width: int) -> Content:
        size = shown(f" {self._measure} {'▾' if self.is_open else '▸'}", MUTED)
        title = self._title.truncate(max(width - size.cell_length, 1), ellipsis=True, pad=True)
        body = self._detail() if self.is_open else self._preview
        rows = [_INDENT + row for row in body.wrap(max(width - 2, 1))] if body else []
        if self.is_open and self._full:
            rows.append(Content.from_markup("  [@click=full]Full output[/] (f)"))
        return lines(title + size, *rows)

    def on_click(self, event: Click) -> None:
        # Below the title a click may be the end of a selection, or on the link.
        if event.y == 0:
            self.action_toggle_open()

    def action_toggle_open(self) -> None:
        self.is_open = not self.is_open
        self.refresh(layout=True)
        self.call_after_refresh(self.scroll_visible, animate=False)

    def action_full(self) -> None:
        if self._full:
            self.app.push_screen(Pager(self._title.plain, self._full()))
