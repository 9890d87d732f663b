"""Takes changes back, wherever that loses nothing that was written since."""

import errno
import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from agent.core.errors import UsageError
from agent.core.outcome import FileChange, FileMove
from agent.workspace.atomic import write_atomically
from agent.workspace.snapshots.chains import by_path
from agent.workspace.snapshots.recording import plain_names
from agent.workspace.snapshots.states import LINK, PROGRAM, blob_of, mode_of, state_on_disk
from agent.workspace.snapshots.store import Store

_FILES_READ_AT_ONCE = 32
_CHANGED_SINCE = "was changed after the agent changed it"
_BEHIND_A_LINK = "lies behind a symbolic link, or outside the repository"
_NOT_STORED = "its snapshot is missing"


@dataclass(frozen=True)
class Restored:
    """The outcome of taking changes back, or a plan for it."""

    applied: tuple[FileChange, ...]
    """What was done. Restoring these in turn is redo."""
    clashes: dict[str, str]
    """Why each of these files is not back where it started."""
    moves: tuple[FileMove, ...] = ()
    left_out: tuple[str, ...] = ()
    """Files that the agent changed, and that no snapshot holds."""


def plan(root: Path, store: Store, changes: Iterable[FileChange]) -> Restored:
    """What taking back `changes` would do. They are in the order in which they happened."""
    steps = []
    clashes = {}
    chains = by_path(changes)
    reachable = plain_names(root, chains)
    for name, chain in chains.items():
        # A link that is in the way may itself be about to go, so this is checked again when the time comes.
        current = state_on_disk(root / name) if name in reachable else None
        target = _earliest_state(chain, current)
        # What is there now must be in the store too, or this could not be taken back.
        if target != current and not all(store.has(blob_of(state)) for state in (current, target) if state):
            clashes[name] = _NOT_STORED
            continue
        if target != current:
            steps.append(FileChange(name, current, target))
        if target == current != chain[0].before:
            clashes[name] = _CHANGED_SINCE
        elif target != chain[0].before:
            clashes[name] = "was edited between the agent's changes; only those since were taken back"
    # Removals come first, since they may clear the way: a file where a folder was, or the reverse.
    return Restored(tuple(sorted(steps, key=lambda step: step.after is not None)), clashes)


def _earliest_state(chain: list[FileChange], current: str | None) -> str | None:
    """How far back a file can go without losing what someone else did to it."""
    state = current
    for change in reversed(chain):
        if state not in (change.before, change.after):
            break
        state = change.before
    return state


def carry_out(root: Path, store: Store, planned: Restored, moves: Sequence[FileMove] = ()) -> Restored:
    """Follows a plan, and then takes back `moves`."""
    applied: list[FileChange] = []
    clashes = dict(planned.clashes)
    for start in range(0, len(planned.applied), _FILES_READ_AT_ONCE):
        steps = planned.applied[start : start + _FILES_READ_AT_ONCE]
        blobs = store.read(blob_of(step.after) for step in steps if step.after)
        for step in steps:
            try:
                clash = _restore_file(root, step, blobs)
            except OSError as error:
                # Once something is done, the caller must hear of it, or it could not be redone.
                if error.errno in (errno.ENOSPC, errno.EDQUOT) and not applied:
                    raise UsageError(f"Cannot restore {step.path}: {error.strerror}.") from None
                clash = f"cannot be written: {error.strerror}"
            if clash:
                clashes[step.path] = clash
            else:
                applied.append(step)

    moved_back = []
    for move in reversed(moves):
        if clash := _move_back(root, move):
            clashes[move.destination] = clash
        else:
            moved_back.append(FileMove(move.destination, move.source))
    return Restored(tuple(applied), clashes, tuple(moved_back))


def _restore_file(root: Path, step: FileChange, blobs: dict[str, bytes]) -> str:
    """Returns why the file was left alone, if it was."""
    path = root / step.path
    if not plain_names(root, [step.path]):
        return _BEHIND_A_LINK
    if state_on_disk(path) != step.before:
        return _CHANGED_SINCE
    if step.after is None:
        path.unlink()
        _remove_empty_folders(root, path)
    elif blob_of(step.after) in blobs:
        _put(path, mode_of(step.after), blobs[blob_of(step.after)])
    else:
        return _NOT_STORED
    return ""


def _move_back(root: Path, move: FileMove) -> str:
    """A rename loses nothing, so it does not matter whether the file was written since."""
    source = root / move.source
    destination = root / move.destination
    if len(plain_names(root, [move.source, move.destination])) < 2:
        return _BEHIND_A_LINK
    if os.path.lexists(source):
        return f"cannot go back to {move.source}, which exists" if os.path.lexists(destination) else ""
    try:
        source.parent.mkdir(parents=True, exist_ok=True)
        destination.rename(source)
    except OSError as error:
        return f"cannot go back to {move.source}: {error.strerror}"
    _remove_empty_folders(root, destination)
    return ""


def _remove_empty_folders(root: Path, removed: Path) -> None:
    with suppress(OSError):
        for folder in removed.parents:
            if folder in (root, Path.cwd()):
                break
            folder.rmdir()


def _put(path: Path, mode: str, data: bytes) -> None:
    if path.is_dir() and not path.is_symlink():
        path.rmdir()
    elif mode == LINK or path.is_symlink():
        path.unlink(missing_ok=True)
    if mode == LINK:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.symlink_to(os.fsdecode(data))
    else:
        write_atomically(path, data, executable=mode == PROGRAM)
