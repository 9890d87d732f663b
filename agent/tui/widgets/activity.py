"""What is going on right now: the wait, the newest output, and the messages in the queue."""

import time
from collections.abc import Iterable

from textual.content import Content
from textual.widgets import Static

from agent.tui.text import ACCENT, MUTED, lines, shown, uncoloured

_SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏"
_TICK_SECONDS = 0.125
_TAIL_LINES = 5
_TAIL_CHARACTERS = 4000


class Activity(Static):
    """The lines between the conversation and the input, which are empty while the agent rests."""

    DEFAULT_CSS = "Activity { height: auto; padding: 0 1; text-wrap: nowrap; text-overflow: ellipsis; }"

    def __init__(self) -> None:
        super().__init__()
        self.doing = ""
        self._since = 0.0
        self._tail = ""
        self._queued: list[str] = []
        self._rows = 0

    def on_mount(self) -> None:
        self._ticker = self.set_interval(_TICK_SECONDS, self._draw, pause=True)

    def show(self, doing: str) -> None:
        """With an empty text, nothing is going on."""
        if doing == self.doing:
            return
        if doing and not self.doing:
            self._since = time.monotonic()
        self.doing = doing
        self._tail = ""
        if doing:
            self._ticker.resume()
        else:
            self._ticker.pause()
        self._draw()

    def add_output(self, text: str) -> None:
        self._tail = (self._tail + text)[-_TAIL_CHARACTERS:]

    def show_queue(self, texts: Iterable[str]) -> None:
        self._queued = [" ".join(text[:300].split()) for text in texts]
        self._draw()

    def _draw(self) -> None:
        rows = []
        if self.doing:
            seconds = time.monotonic() - self._since
            frame = _SPINNER[int(seconds / _TICK_SECONDS) % len(_SPINNER)]
            hint = shown(f" · {seconds:.0f}s · Esc interrupts", MUTED)
            doing = shown(self.doing).truncate(max(self.size.width - hint.cell_length - 2, 20), ellipsis=True)
            rows.append(Content.assemble((f"{frame} ", ACCENT), doing, hint))
        output = uncoloured(self._tail).strip().split("\n")[-_TAIL_LINES:]
        # A carriage return starts the line again, as in a progress bar.
        rows += [shown("  " + line.rstrip().rpartition("\r")[2], MUTED) for line in output if line]
        rows += [Content.assemble(("↳ queued: ", MUTED), shown(text)) for text in self._queued[-3:]]
        self.update(lines(*rows), layout=len(rows) != self._rows)
        self._rows = len(rows)
