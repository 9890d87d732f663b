"""Shows what a commit would hold, and lets the user edit its message."""

import asyncio
from collections.abc import Mapping
from typing import Any

from textual.app import App, ComposeResult
from textual.binding import Binding
from textual.containers import Vertical
from textual.screen import ModalScreen
from textual.widgets import Static, TextArea

from agent.core.display import counted, plain
from agent.tui.text import BAD, GOOD, MUTED, lines, shown

_FILES_SHOWN = 6

LineCounts = Mapping[str, tuple[int, int]]


class CommitForm(ModalScreen[str | None]):
    """Gives the message, or None if the user thinks better of it."""

    DEFAULT_CSS = """
    CommitForm { align: center middle; }
    CommitForm > Vertical { width: 80; height: auto; padding: 0 1; border: round $primary; }
    CommitForm > Vertical, CommitForm TextArea { background: $surface; }
    CommitForm TextArea { height: auto; min-height: 3; max-height: 50vh; scrollbar-size-vertical: 1; }
    CommitForm Static { margin-top: 1; text-wrap: nowrap; text-overflow: ellipsis; }
    """
    BINDINGS = [
        Binding("escape", "dismiss", priority=True),
        Binding("enter", "commit", priority=True),
        Binding("ctrl+j,shift+enter", "new_line", priority=True),
    ]

    def __init__(self, message: str, line_counts: LineCounts):
        super().__init__()
        self._line_counts = line_counts
        self._message = TextArea(plain(message), compact=True, highlight_cursor_line=False)
        self._message.cursor_blink = False

    def compose(self) -> ComposeResult:
        rows = [
            shown(path, MUTED) + shown(f"  +{added}", GOOD) + shown(f" -{removed}", BAD)
            for path, (added, removed) in self._line_counts.items()
        ]
        if len(rows) > _FILES_SHOWN:
            rows[_FILES_SHOWN:] = [shown(f"and {len(rows) - _FILES_SHOWN:,} more", MUTED)]
        box = Vertical(self._message, Static(lines(*rows)))
        box.border_title = f"Commit the agent's changes to {counted(len(self._line_counts), 'file')}"
        box.border_subtitle = "Enter commits · Ctrl+J new line · Esc cancels"
        yield box

    def action_commit(self) -> None:
        if self._message.text.strip():
            self.dismiss(self._message.text)

    def action_new_line(self) -> None:
        self._message.insert("\n")


async def edit_message(app: App[Any], proposed: str, line_counts: LineCounts) -> str | None:
    answers: asyncio.Queue[str | None] = asyncio.Queue()
    app.push_screen(CommitForm(proposed, line_counts), answers.put_nowait)
    return await answers.get()
