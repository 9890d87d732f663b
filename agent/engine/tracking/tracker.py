"""Follows each write, command and test run, and tells the journal, the suite and the user what changed."""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Collection, Iterator, Sequence
from contextlib import AbstractContextManager, asynccontextmanager, contextmanager
from dataclasses import replace
from pathlib import Path

from agent.core.outcome import FileChange, Outcome
from agent.core.resources import phrases
from agent.engine.changes import changes_in, current_task, listed, records_in
from agent.engine.recorder import Recorder
from agent.engine.tracking import unfinished
from agent.engine.tracking.expected import plainly_edited, runs_tests
from agent.events import Alert, Checkpoint, FilesChanged, Outdated
from agent.permissions.requests import Action
from agent.testing.suite import Suite
from agent.workspace.evidence.watch import Watch
from agent.workspace.head import read_head
from agent.workspace.ownership import Ownership, Witnesses, attribute
from agent.workspace.presence import Presence
from agent.workspace.seen import SeenFiles
from agent.workspace.snapshots import stretch_ends
from agent.workspace.snapshots.coverage import identity
from agent.workspace.snapshots.listing import lies_in
from agent.workspace.snapshots.states import Version, file_mode
from agent.workspace.workspace import Workspace, Write

_MEGABYTE = 1_000_000


class ChangeTracker:
    """A tool's writes are ours, a test run's never are, and a command's are as far as evidence shows."""

    def __init__(self, recorder: Recorder, workspace: Workspace, suite: Suite, seen: SeenFiles):
        self._recorder = recorder
        self._workspace = workspace
        self._snapshots = workspace.snapshots
        self._suite = suite
        self._seen = seen
        self._presence = Presence(self._snapshots.folder / "agents", unfinished.agent_name(recorder))

    def editing(self) -> AbstractContextManager[None]:
        """For a tool that writes."""
        return self._workspace.observing_writes(self._writing)

    async def running(self, action: Action, work: Callable[[], Awaitable[Outcome]]) -> Outcome:
        """The outcome of a command or a test run, which is a failure if it changed protected files."""
        if runs_tests(action, self._suite.command):
            following = self.testing()
        else:
            following = self.commanding(plainly_edited(action, self._workspace.paths))
        async with following as put_back:
            outcome = await work()
        if put_back:
            warning = phrases("notices")["protected"].format(paths=", ".join(put_back))
            outcome = replace(outcome, parts=(*outcome.parts, warning), ok=False)
        self._suite.accept(outcome)
        return outcome

    @asynccontextmanager
    async def commanding(self, expected: Collection[str] = ()) -> AsyncIterator[list[str]]:
        """Yields a list that ends up naming the protected files which had to be put back.

        `expected` are the files and folders that the command is run in order to change.
        """
        self.recover()
        put_back: list[str] = []
        with self._at_work(), self._noticing_outdated():
            began = time.time_ns()
            snapshot = await asyncio.to_thread(self._snapshots.take)
            head = read_head(self._workspace.root)
            self._recorder.emit(Checkpoint(snapshot, (), head=head))
            watch = self._new_watch(began)
            try:
                with self._workspace.shell.watched_by(watch):
                    yield put_back
            finally:
                # Not on a thread: an interrupt must not lose the record of what a command did.
                witnesses = self._witnesses(watch, set(expected))
                ownership = attribute(self._snapshots, self._snapshots.since(snapshot), witnesses)
                put_back += self._put_back_protected(ownership)
                self._record_command(unfinished.command_record(ownership, head), witnesses.evidence.doubt)
                unfinished.forget_unfinished(self._recorder)

    @asynccontextmanager
    async def testing(self) -> AsyncIterator[list[str]]:
        """The same for a test run. Only protected files are looked at, as nothing else is put back."""
        self.recover()
        put_back: list[str] = []
        paths = self._workspace.paths
        with self._at_work(), self._noticing_outdated():
            if not paths.protects_anything:
                yield put_back
                return
            began = time.time_ns()
            snapshot = await asyncio.to_thread(self._snapshots.take, paths.is_protected)
            watch = self._new_watch(began, unfinished.evidence_folder(self._recorder).with_suffix(".tests"))
            try:
                with self._workspace.shell.watched_by(watch):
                    yield put_back
            finally:
                witnesses = self._witnesses(watch, set())
                difference = self._snapshots.since(snapshot, paths.is_protected)
                put_back += self._put_back_protected(attribute(self._snapshots, difference, witnesses))
                watch.discard()

    @asynccontextmanager
    async def reworking(self, names: Collection[str]) -> AsyncIterator[None]:
        """For a hook. What it does to these files is part of the work, and a log that it keeps is not."""
        is_named = set(names).__contains__
        with self._at_work(), self._noticing_outdated():
            began = time.time_ns()
            snapshot = await asyncio.to_thread(self._snapshots.take, is_named)
            head = read_head(self._workspace.root)
            watch = self._new_watch(began, unfinished.evidence_folder(self._recorder).with_suffix(".hook"))
            try:
                with self._workspace.shell.watched_by(watch):
                    yield
            finally:
                witnesses = self._witnesses(watch, set(names))
                found = attribute(self._snapshots, self._snapshots.since(snapshot, is_named), witnesses)
                ours = [change for change in found.ours if is_named(change.path)]
                uncertain = [change for change in found.uncertain if is_named(change.path)]
                record = unfinished.command_record(Ownership(ours, uncertain), head)
                self._record_command(record, witnesses.evidence.doubt)
                watch.discard()

    def take_back_task(self) -> bool:
        """Puts back all of the task's files for a restart, or none if that is not possible."""
        records = records_in(current_task(self._recorder.events))
        head = read_head(self._workspace.root)
        if any(record.uncertain or record.left_out or record.moves for record in records):
            return False
        planned = self._snapshots.plan_restore(changes_in(records))
        if planned.clashes or any(record.head != head for record in records):
            return False
        record = FilesChanged((), "restart", head=head)
        restored = unfinished.restore_on_record(self._recorder, self._snapshots, planned, (), record)
        self._note_own_changes(restored.applied)
        return not restored.clashes

    def recover(self) -> None:
        """Records what a call did before a crash."""
        if record := unfinished.find_unfinished(self._recorder, self._snapshots):
            self._record_command(record, "they may have been saved after the crash")
        unfinished.forget_unfinished(self._recorder)

    @contextmanager
    def _writing(self, writes: Sequence[Write]) -> Iterator[None]:
        self.recover()
        self._snapshots.include(write.name for write in writes)
        changes = tuple(map(self._keep, writes))
        record = FilesChanged(changes, "edit", head=read_head(self._workspace.root))
        self._suite.files_changed(changes)
        with self._at_work():
            with unfinished.announcing(self._recorder, self._workspace.root, record):
                yield
            self._recorder.emit(record)

    def _keep(self, write: Write) -> FileChange:
        mode = file_mode(self._workspace.root / write.name)
        before = None if write.before is None else self._snapshots.keep(Version(mode, write.before))
        after = None if write.after is None else self._snapshots.keep(Version(mode, write.after))
        return FileChange(write.name, before, after)

    def _new_watch(self, began: int, folder: Path | None = None) -> Watch:
        watch = Watch(folder or unfinished.evidence_folder(self._recorder), self._workspace.root)
        watch.begin(began)
        return watch

    def _witnesses(self, watch: Watch, expected: set[str]) -> Witnesses:
        root = self._workspace.root
        sandbox = self._workspace.shell.last_sandbox
        works_alone = self._workspace.settings.command_changes == "ours"
        works_alone = works_alone and not self._workspace.shell.had_company
        return Witnesses(
            watch.evidence(),
            could_not_write=lambda name: sandbox is not None and sandbox.kept_read_only(root / name),
            is_expected=lambda name: works_alone or lies_in(name, expected),
        )

    def _put_back_protected(self, ownership: Ownership) -> list[str]:
        """Takes them out of `ownership`. A version that may be the user's is set aside for them first."""
        is_protected = self._workspace.paths.is_protected
        doubted = [change for change in ownership.uncertain if is_protected(change.path)]
        for change in doubted:
            if change.after:
                copy = self._snapshots.set_aside(change.path, change.after)
                self._warn(f"{change.path} is protected, so it is put back. If the change was yours: {copy}")
        forbidden = [change for change in ownership.ours if is_protected(change.path)]
        names = [change.path for change in self._snapshots.restore(forbidden + doubted).applied]
        ownership.ours = [change for change in ownership.ours if change.path not in names]
        ownership.uncertain = [change for change in ownership.uncertain if change.path not in names]
        return names

    def _record_command(self, record: FilesChanged, doubt: str) -> None:
        # Writes that were announced need their record even if none landed.
        if record.cause == "command" and not (record.has_work or record.others):
            return
        self._snapshots.renew(record.changes + record.uncertain)
        self._recorder.emit(record)
        self._note_own_changes(record.changes)
        if record.has_work:
            self._suite.files_changed(record.uncertain)
        if record.others:
            who = "a background job or someone else" if self._workspace.shell.had_company else "someone else"
            self._warn(f"Changed by {who} meanwhile, and left alone: {listed(record.others)}")
        if record.uncertain:
            names = listed([change.path for change in record.uncertain])
            self._warn(f"Not known to be the agent's changes ({doubt}), so not undone or committed: {names}")
        if record.left_out:
            self._warn(
                f"Too large, too many or secret, so not undone or committed: {listed(record.left_out)}"
            )

    def _note_own_changes(self, changes: Sequence[FileChange]) -> None:
        if changes:
            self._suite.files_changed(changes)
        for change in changes:
            self._seen.forget(change.path)

    @contextmanager
    def _noticing_outdated(self) -> Iterator[None]:
        """What the model has read and someone else then changes must not be overwritten unread."""
        state = self._recorder.transcript.state
        root = self._workspace.root
        known = {*state.code.files, *state.files_read, *state.files_changed}
        identities = {name: identity(f"{root}/{name}") for name in sorted(known)}
        start = len(self._recorder.events)
        yield
        ours = {change.path for change in changes_in(self._recorder.events[start:])}
        changed = [name for name in identities if identity(f"{root}/{name}") != identities[name]]
        if outdated := tuple(name for name in changed if name not in ours):
            self._recorder.emit(Outdated(outdated))
        for name in outdated:
            if name not in self._seen:
                self._seen.record(name, b"")

    @contextmanager
    def _at_work(self) -> Iterator[None]:
        with self._presence.at_work():
            yield
        self._tidy_store()
        for name in self._presence.newcomers():
            self._warn(f"Another agent ({name}) is working in this repository. Its changes are left alone.")

    def _tidy_store(self) -> None:
        def needed() -> list[FileChange]:
            records = records_in(current_task(self._recorder.events))
            abandoned = [change for r in records if r.cause == "restart" for change in r.changes]
            with_uncertain = changes_in(records, with_uncertain=True)
            return abandoned + stretch_ends(changes_in(records)) + stretch_ends(with_uncertain)

        self._snapshots.tidy(self._workspace.settings.undo_store_mb * _MEGABYTE, needed)

    def _warn(self, text: str) -> None:
        self._recorder.emit(Alert(text))
