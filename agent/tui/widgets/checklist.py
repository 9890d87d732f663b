"""The steps of the work under way, above the input."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from textual.widgets import Static

from agent.tui.text import ACCENT, GOOD, MUTED, lines, shown

if TYPE_CHECKING:
    # The first paint must not wait for the events and their validation library.
    from agent.events import ChecklistItem

_ROWS = 4


class ChecklistView(Static):
    """Shows the steps around the current one, and takes no room when there are none."""

    DEFAULT_CSS = """
    ChecklistView {
        display: none; height: auto; padding: 0 1; text-wrap: nowrap; text-overflow: ellipsis;
        border-top: solid $foreground 25%; border-title-color: $text-muted;
    }
    """

    def __init__(self) -> None:
        super().__init__()
        self._items: Sequence[ChecklistItem] = ()

    def show(self, items: Sequence["ChecklistItem"], current: int | None) -> None:
        if items == self._items:
            return
        self._items = items
        self.display = bool(items)
        before_current = len(items) if current is None else current - 1
        first = max(min(before_current, len(items) - _ROWS), 0)
        rows = []
        for place, item in list(enumerate(items))[first : first + _ROWS]:
            if item.done:
                rows.append(shown("✓ ", GOOD) + shown(item.text, MUTED))
            elif place == current:
                rows.append(shown("▸ ", ACCENT) + shown(item.text, "bold"))
            else:
                rows.append(shown("· ", MUTED) + shown(item.text))
        self.border_title = f"{sum(item.done for item in items)} of {len(items)} steps"
        self.update(lines(*rows))
