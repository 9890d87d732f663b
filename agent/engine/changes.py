"""Records which files each write and command changed, for the result, the check and undo."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager
from dataclasses import replace
from typing import Literal

from agent.core.outcome import FileChange, Outcome
from agent.core.resources import phrases
from agent.engine.recorder import Recorder
from agent.events import Alert, Checkpoint, Event, FilesChanged, UserMessage
from agent.testing.suite import Suite
from agent.workspace.crash_mark import CrashMark, touched_after
from agent.workspace.seen import SeenFiles
from agent.workspace.snapshots import Restored, Snapshots, net_changes
from agent.workspace.workspace import Workspace

_Cause = Literal["command", "tests"]


class ChangeTracker:
    """Takes a snapshot around each write and command, and tells the journal and the suite what changed."""

    def __init__(self, recorder: Recorder, workspace: Workspace, suite: Suite, seen: SeenFiles):
        self._recorder = recorder
        self._workspace = workspace
        self._suite = suite
        self._seen = seen

    @asynccontextmanager
    async def editing(self, paths: tuple[str, ...]) -> AsyncIterator[None]:
        checkpoint = await self._checkpoint(paths)
        with CrashMark(self._recorder.session).held():
            try:
                yield
            finally:
                # Counted even if the snapshots show nothing, as they leave out huge files.
                self._suite.files_changed()
                if changes := _changes_after(checkpoint, self._workspace.snapshots):
                    self._recorder.emit(FilesChanged(changes, "edit"))

    async def running(self, command: Callable[[], Awaitable[Outcome]], cause: _Cause = "command") -> Outcome:
        """The command's outcome, which is a failure if it changed protected files."""
        async with self.commanding(cause) as put_back:
            outcome = await command()
        if put_back:
            warning = phrases("notices")["protected"].format(paths=", ".join(put_back))
            outcome = replace(outcome, parts=(*outcome.parts, warning), ok=False)
        self._suite.accept(outcome)
        return outcome

    @asynccontextmanager
    async def commanding(self, cause: _Cause = "command") -> AsyncIterator[list[str]]:
        """Yields a list that ends up naming the protected files which had to be put back."""
        checkpoint = await self._checkpoint(())
        put_back: list[str] = []
        shell = self._workspace.shell
        root = self._workspace.root
        shell.last_sandbox = None
        with CrashMark(self._recorder.session).held():
            try:
                yield put_back
            finally:
                # Not on a thread: an interrupt must not lose the record of what a command did.
                changes = _changes_after(checkpoint, self._workspace.snapshots)
                if sandbox := shell.last_sandbox:
                    # The command could not write these, so the user did.
                    changes = tuple(c for c in changes if not sandbox.kept_read_only(root / c.path))
                forbidden = [change for change in changes if self._workspace.paths.is_protected(change.path)]
                if forbidden:
                    put_back += (
                        change.path for change in self._workspace.snapshots.restore(forbidden).applied
                    )
                if kept := tuple(change for change in changes if change.path not in put_back):
                    self._record(kept, cause)

    def take_back(self, changes: Sequence[FileChange]) -> Restored:
        """Puts files back as part of the work, as a restart does."""
        restored = self._workspace.snapshots.restore(changes)
        if restored.applied:
            self._record(restored.applied, "command")
        return restored

    def _record(self, changes: tuple[FileChange, ...], cause: _Cause) -> None:
        if cause == "command":
            self._suite.files_changed()
        for change in changes:
            self._seen.forget(change.path)
        self._recorder.emit(FilesChanged(changes, cause))

    def recover(self) -> None:
        if later := record_unfinished(self._recorder, self._workspace.snapshots):
            self._recorder.emit(Alert(f"Changed after the crash, so not for undo: {', '.join(later):.300}"))

    async def _checkpoint(self, paths: tuple[str, ...]) -> Checkpoint:
        """With no paths, any file may change."""
        checkpoint = Checkpoint(await asyncio.to_thread(self._workspace.snapshots.take, paths), paths)
        self._recorder.emit(checkpoint)
        return checkpoint


def record_unfinished(recorder: Recorder, snapshots: Snapshots) -> list[str]:
    """Records what a call did before a crash. Returns the files changed since, perhaps by the user."""
    mark, later = CrashMark(recorder.session), []
    last = next((e for e in reversed(recorder.events) if isinstance(e, Checkpoint | FilesChanged)), None)
    moment = mark.crashed_at()
    if moment is not None and isinstance(last, Checkpoint) and snapshots.holds(last.snapshot):
        changes = _changes_after(last, snapshots)
        later = [change.path for change in changes if touched_after(snapshots.root / change.path, moment)]
        if landed := tuple(change for change in changes if change.path not in later):
            recorder.emit(FilesChanged(landed, "edit" if last.paths else "command"))
    mark.clear()
    return later


def _changes_after(checkpoint: Checkpoint, snapshots: Snapshots) -> tuple[FileChange, ...]:
    changes = snapshots.changes(checkpoint.snapshot, snapshots.take(checkpoint.paths))
    return tuple(change for change in changes if not checkpoint.paths or change.path in checkpoint.paths)


def current_task(events: Sequence[Event]) -> Sequence[Event]:
    """The events from the user's last message on. One that steers the work starts no new task."""
    for index in range(len(events) - 1, -1, -1):
        if isinstance(event := events[index], UserMessage) and not event.steering:
            return events[index:]
    return events


def changes_in(events: Sequence[Event]) -> list[FileChange]:
    records = (event for event in events if isinstance(event, FilesChanged) and event.cause != "tests")
    return [change for record in records for change in record.changes]


def task_changes(events: Sequence[Event]) -> tuple[FileChange, ...]:
    return net_changes(changes_in(current_task(events)))
