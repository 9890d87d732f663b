"""The side panel. It asks for its text only while it is shown."""

from collections.abc import Callable

from textual.containers import VerticalScroll
from textual.content import Content
from textual.widgets import Static

_WIDTH = 40
_INNER_WIDTH = _WIDTH - 4


class Panel(VerticalScroll, can_focus=False):
    """Shows the text that `source` gives for its width, at most ten times a second."""

    DEFAULT_CSS = f"""
    Panel {{
        display: none; width: {_WIDTH}; padding: 0 1; border-left: solid $foreground 25%;
        scrollbar-size-vertical: 1; scrollbar-gutter: stable;
    }}
    """

    def __init__(self) -> None:
        self._body = Static()
        super().__init__(self._body)
        self.source: Callable[[int], Content] = lambda _: Content()
        self._due = False

    def on_show(self) -> None:
        self.outdate()

    def outdate(self) -> None:
        if self.display and not self._due:
            self._due = True
            self.set_timer(0.1, self._draw)

    def _draw(self) -> None:
        self._due = False
        self._body.update(self.source(_INNER_WIDTH))
