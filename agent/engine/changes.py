"""Records which files each write and command changed, for the result, the check and undo."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager

from agent.engine.recorder import Recorder
from agent.events import Checkpoint, Event, FilesChanged, ToolResult, UserMessage
from agent.outcome import FileChange
from agent.tools.base import ToolContext
from agent.workspace.snapshots import Snapshots, net_changes


class ChangeTracker:
    def __init__(self, recorder: Recorder, context: ToolContext, snapshots: Snapshots):
        self.snapshots = snapshots
        self.revision = 0
        """Rises with every change, so that a test run can be known to be current."""
        self._recorder, self._context = recorder, context

    @asynccontextmanager
    async def editing(self, paths: tuple[str, ...]) -> AsyncIterator[None]:
        before = await asyncio.to_thread(self.snapshots.take, paths)
        checkpoint = Checkpoint(before, paths)
        self._recorder.emit(checkpoint)
        try:
            yield
        finally:
            self._settle(checkpoint)

    @asynccontextmanager
    async def commanding(self) -> AsyncIterator[list[str]]:
        """Yields a list that ends up naming the protected files which had to be put back."""
        before = await asyncio.to_thread(self.snapshots.take)
        put_back: list[str] = []
        try:
            yield put_back
        finally:
            # Not on a thread: an interrupt must not lose the record of what a command did.
            changes = self.snapshots.changes(before, self.snapshots.take())
            forbidden = [change for change in changes if self._context.paths.is_protected(change.path)]
            if forbidden:
                put_back += (change.path for change in self.snapshots.restore(forbidden).applied)
            if kept := tuple(change for change in changes if change.path not in put_back):
                self.revision += 1
                for change in kept:
                    self._context.seen.forget(change.path)
                self._recorder.emit(FilesChanged(kept, "command"))

    def recover(self) -> None:
        """Records an edit that landed just before a crash."""
        if checkpoint := unsettled_edit(self._recorder.events):
            self._settle(checkpoint)

    def _settle(self, checkpoint: Checkpoint) -> None:
        changes = changes_after(checkpoint, self.snapshots)
        # Counted even if the snapshots show nothing, as they leave out huge files.
        self.revision += 1
        if changes:
            self._recorder.emit(FilesChanged(changes, "edit"))


def unsettled_edit(events: Sequence[Event]) -> Checkpoint | None:
    last = next((e for e in reversed(events) if isinstance(e, Checkpoint | FilesChanged | ToolResult)), None)
    return last if isinstance(last, Checkpoint) else None


def changes_after(checkpoint: Checkpoint, snapshots: Snapshots) -> tuple[FileChange, ...]:
    changes = snapshots.changes(checkpoint.snapshot, snapshots.take(checkpoint.paths))
    return tuple(change for change in changes if change.path in checkpoint.paths)


def current_task(events: Sequence[Event]) -> Sequence[Event]:
    """The events from the user's last message on. One that steers the work starts no new task."""
    for index in range(len(events) - 1, -1, -1):
        if isinstance(event := events[index], UserMessage) and not event.steering:
            return events[index:]
    return events


def changes_in(events: Sequence[Event]) -> list[FileChange]:
    return [change for event in events if isinstance(event, FilesChanged) for change in event.changes]


def task_changes(events: Sequence[Event]) -> tuple[FileChange, ...]:
    return net_changes(changes_in(current_task(events)))
