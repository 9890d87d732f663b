"""Writes down what is about to change, so that after a crash the journal can be told what landed."""

import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from agent.core.outcome import FileChange, FileMove, Head
from agent.engine.recorder import Recorder
from agent.events import Checkpoint, FilesChanged
from agent.settings.locations import state_folder
from agent.workspace.evidence.watch import Watch
from agent.workspace.ownership import Ownership, Witnesses, attribute
from agent.workspace.snapshots import Restored, Snapshots
from agent.workspace.snapshots.states import state_on_disk

_MOST_NAMES_RECORDED = 1000


def agent_name(recorder: Recorder) -> str:
    return recorder.session or f"process-{os.getpid()}"


def evidence_folder(recorder: Recorder) -> Path:
    """It exists for as long as a command's changes are not yet in the journal."""
    return state_folder() / "unfinished" / f"{agent_name(recorder)}.evidence"


def command_record(ownership: Ownership, head: Head | None) -> FilesChanged:
    return FilesChanged(
        tuple(ownership.ours),
        "command",
        uncertain=tuple(ownership.uncertain),
        others=tuple(ownership.others[:_MOST_NAMES_RECORDED]),
        moves=tuple(ownership.moves),
        left_out=tuple(ownership.left_out[:_MOST_NAMES_RECORDED]),
        head=head,
    )


@contextmanager
def announcing(recorder: Recorder, root: Path, intended: FilesChanged) -> Iterator[None]:
    """For writes that are known beforehand. If the block fails, those that landed are recorded."""
    recorder.emit(Checkpoint("", tuple(change.path for change in intended.changes), intended))
    try:
        yield
    except BaseException:
        recorder.emit(replace(intended, changes=_landed(root, intended.changes)))
        raise


def restore_on_record(
    recorder: Recorder,
    snapshots: Snapshots,
    planned: Restored,
    moves: Sequence[FileMove],
    record: FilesChanged,
) -> Restored:
    """Carries out a plan. `record` says why, and holds any changes of an earlier try that was cut short."""
    if not (planned.applied or moves or record.changes):
        return planned
    with announcing(recorder, snapshots.root, replace(record, changes=record.changes + planned.applied)):
        restored = snapshots.carry_out(planned, moves)
    restored = replace(restored, applied=record.changes + restored.applied)
    recorder.emit(replace(record, changes=restored.applied, moves=restored.moves))
    return restored


def find_unfinished(recorder: Recorder, snapshots: Snapshots) -> FilesChanged | None:
    """The record that a crash kept out of the journal. Once it is there, call `forget_unfinished`."""
    last = next((e for e in reversed(recorder.journal) if isinstance(e, Checkpoint | FilesChanged)), None)
    if not isinstance(last, Checkpoint):
        return None
    if last.intended:
        return _unfinished_writes(snapshots.root, last.intended)
    if not snapshots.holds(last.snapshot):
        return None
    folder = evidence_folder(recorder)
    if folder.exists():
        witnesses = Witnesses(Watch(folder, snapshots.root).evidence())
    elif _released_mark(recorder).exists():
        witnesses = _by_the_time_of_the_crash(recorder, snapshots.root, last)
    else:
        return None
    return command_record(attribute(snapshots, snapshots.since(last.snapshot), witnesses), last.head)


def forget_unfinished(recorder: Recorder) -> None:
    shutil.rmtree(evidence_folder(recorder), ignore_errors=True)
    _released_mark(recorder).unlink(missing_ok=True)


def _landed(root: Path, changes: Sequence[FileChange]) -> tuple[FileChange, ...]:
    return tuple(change for change in changes if state_on_disk(root / change.path) == change.after)


def _unfinished_writes(root: Path, intended: FilesChanged) -> FilesChanged:
    """A file that is in neither state was saved by someone since, with or without our change in it."""
    unsure = [c for c in intended.changes if state_on_disk(root / c.path) not in (c.before, c.after)]
    return replace(intended, changes=_landed(root, intended.changes), uncertain=tuple(unsure))


def _released_mark(recorder: Recorder) -> Path:
    """Release 0.1.0 gathered no evidence. It left this file, whose time is that of the crash."""
    return state_folder() / "unfinished" / agent_name(recorder)


def _by_the_time_of_the_crash(recorder: Recorder, root: Path, checkpoint: Checkpoint) -> Witnesses:
    crashed_at = _released_mark(recorder).stat().st_mtime_ns

    def was_written_before(name: str) -> bool:
        return not os.path.lexists(root / name) or (root / name).lstat().st_ctime_ns <= crashed_at

    return Witnesses(
        Watch(evidence_folder(recorder), root).evidence(),
        could_not_write=lambda name: bool(checkpoint.paths) and name not in checkpoint.paths,
        is_expected=was_written_before,
    )
