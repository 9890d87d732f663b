"""Calls a user who has turned to something else."""

import os
import time
from typing import Any

from textual.app import App
from textual.events import InputEvent

from agent.core.clipping import clip
from agent.core.display import plain

# Not every terminal says when it loses the focus, and its user may have left the room.
_AWAY_SECONDS = 60


class Attention:
    """Rings the bell, and raises a desktop notification where the terminal is known to offer one."""

    def __init__(self, app: App[Any]):
        self.mode = "auto"
        """The setting `notify`."""
        self._app = app
        self._last_seen = time.monotonic()

    def notice(self, event: object) -> None:
        if isinstance(event, InputEvent):
            self._last_seen = time.monotonic()

    def call(self, text: str) -> None:
        is_watching = self._app.app_focus and time.monotonic() - self._last_seen < _AWAY_SECONDS
        if self.mode == "off" or is_watching:
            return
        self._app.bell()
        # Textual has no public way to send a sequence of one's own.
        if self.mode == "auto" and self._app._driver:
            self._app._driver.write(notification(text))


def notification(text: str) -> str:
    """The sequence for this terminal, or nothing. One that it does not know might be printed."""
    # In these sequences a semicolon begins another field.
    words = plain(clip(text, 120)).replace(";", ",")
    terminal = os.environ.get("TERM", "")
    if terminal == "xterm-kitty":
        return f"\x1b]99;;Farthing: {words}\x1b\\"
    if terminal.startswith("foot"):
        return f"\x1b]777;notify;Farthing;{words}\x1b\\"
    if os.environ.get("TERM_PROGRAM") in ("iTerm.app", "WezTerm", "ghostty"):
        return f"\x1b]9;Farthing: {words}\x1b\\"
    return ""
