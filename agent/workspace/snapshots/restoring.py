"""Takes changes back, wherever that loses nothing that was written since."""

import errno
import os
import stat
from contextlib import suppress
from dataclasses import dataclass
from hashlib import sha1
from pathlib import Path

from agent.core.errors import UsageError
from agent.core.outcome import FileChange
from agent.workspace.atomic import write_atomically
from agent.workspace.snapshots.chains import FILE, LINK, PROGRAM
from agent.workspace.snapshots.recording import MAX_FILE_BYTES, plain_names
from agent.workspace.snapshots.store import Store

_SOMETHING_ELSE = "something that no snapshot holds"
_BATCH = 32


@dataclass(frozen=True)
class Restored:
    applied: tuple[FileChange, ...]
    """What was done. Restoring these in turn is redo."""
    clashes: dict[str, str]
    """Why each of these files is not back where it started."""


def restore(root: Path, store: Store, chains: dict[str, list[FileChange]]) -> Restored:
    applied: list[FileChange] = []
    clashes = {}
    # Removals come first, since they may clear the way: a file where a folder was, or the reverse.
    names = sorted(chains, key=lambda name: chains[name][0].before is not None)
    for start in range(0, len(names), _BATCH):
        batch = names[start : start + _BATCH]
        states = (state for name in batch for c in chains[name] for state in (c.before, c.after) if state)
        blobs = store.read(state.partition(" ")[2] for state in states)
        for name in batch:
            try:
                change, clash = _restore_file(root, chains[name], blobs)
            except OSError as error:
                # Once something is done, the caller must hear of it, or it could not be redone.
                if error.errno in (errno.ENOSPC, errno.EDQUOT) and not applied:
                    raise UsageError(f"Cannot restore {name}: {error.strerror}.") from None
                change, clash = None, f"cannot be written: {error.strerror}"
            if change:
                applied.append(change)
            if clash:
                clashes[name] = clash
    return Restored(tuple(applied), clashes)


def _restore_file(
    root: Path, chain: list[FileChange], blobs: dict[str, bytes]
) -> tuple[FileChange | None, str]:
    name = chain[0].path
    if not plain_names(root, [name]):
        return None, "lies behind a symbolic link, or outside the repository"
    current = target = _state(root / name)
    for change in reversed(chain):
        if target not in (change.before, change.after):
            break
        target = change.before
    whole = target == chain[0].before
    if target == current:
        return None, "" if whole else "was changed after the agent changed it"
    # What is there now must be in the store too, or this could not be taken back.
    if any(state and state.partition(" ")[2] not in blobs for state in (current, target)):
        return None, "its snapshot is missing"
    if target is None:
        _remove(root, root / name)
    else:
        mode, _, blob = target.partition(" ")
        _put(root / name, mode, blobs[blob])
    clash = "" if whole else "was edited between the agent's changes; only those since were taken back"
    return FileChange(name, current, target), clash


def _state(path: Path) -> str | None:
    try:
        found = path.lstat()
    except (FileNotFoundError, NotADirectoryError):
        return None
    if stat.S_ISDIR(found.st_mode):
        return _SOMETHING_ELSE if any(path.iterdir()) else None
    if stat.S_ISLNK(found.st_mode):
        mode, data = LINK, os.readlink(os.fsencode(path))  # noqa: PTH115 - a Path would tidy the text
    elif stat.S_ISREG(found.st_mode) and found.st_size <= MAX_FILE_BYTES:
        mode, data = PROGRAM if found.st_mode & stat.S_IXUSR else FILE, path.read_bytes()
    else:
        return _SOMETHING_ELSE
    blob = sha1(b"blob %d\0%b" % (len(data), data), usedforsecurity=False)
    return f"{mode} {blob.hexdigest()}"


def _remove(root: Path, path: Path) -> None:
    path.unlink()
    with suppress(OSError):
        for folder in path.parents:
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
