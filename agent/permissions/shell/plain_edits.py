"""Recognises the `mv`, `rm` and `mkdir` that do nothing which a file tool could not, and undo can reverse."""

import os
import re
import subprocess
from collections.abc import Iterator, Sequence
from pathlib import Path

from agent.core.errors import ToolError
from agent.permissions.shell.parse import Command
from agent.workspace.paths import Paths, is_within
from agent.workspace.snapshots import MAX_FILE_BYTES

_OPTIONS = {
    "mv": re.compile(r"-[fnv]+|--force|--verbose"),
    "rm": re.compile(r"-[dfrRv]+|--force|--recursive|--verbose"),
    "mkdir": re.compile(r"-[pv]+|--parents|--verbose"),
}
_MAX_FILES = 5000


class _NotPlainError(Exception):
    """The command may do more than a file tool could, or something that undo cannot reverse."""


def count_plain_edits(commands: Sequence[Command], paths: Paths) -> int:
    """How many of the first commands are plain edits. Any other may change the disk unforeseeably."""
    arrivals: list[Path] = []
    for count, command in enumerate(commands):
        try:
            _check(command, paths, arrivals)
        except (_NotPlainError, ToolError, OSError):
            return count
    return len(commands)


def _check(command: Command, paths: Paths, arrivals: list[Path]) -> None:
    operands = [_writable(operand, paths) for operand in _operands(command)]
    program = command.words[0]
    touched = list(operands)
    sources = {"mv": operands[:-1], "rm": operands, "mkdir": []}[program]
    for source in sources:
        # What an earlier move brings here is not on the disk yet to be checked.
        holds_an_arrival = any(source in arrival.parents for arrival in arrivals)
        if source == paths.root or is_within(source, arrivals) or holds_an_arrival:
            raise _NotPlainError
        contents = list(_tree(source))
        touched += contents
        if program == "mv":
            for place in _landing_places(source, operands[-1]):
                arrivals.append(place)
                touched += (place / path.relative_to(source) for path in contents)
    names = [paths.name(_writable(str(path), paths)) for path in touched if path != paths.root]
    if any(map(_is_too_large, touched)) or _any_ignored(names, paths.root):
        raise _NotPlainError


def _operands(command: Command) -> list[str]:
    if not command.literal or command.assignments or not command.words or command.words[0] not in _OPTIONS:
        raise _NotPlainError
    program, *words = command.words
    split = words.index("--") if "--" in words else len(words)
    operands = [word for word in words[:split] if not _OPTIONS[program].fullmatch(word)]
    if any(word.startswith("-") for word in operands):
        raise _NotPlainError
    return operands + words[split + 1 :]


def _writable(spelling: str, paths: Paths) -> Path:
    """These programs act on a symlink where the file tools follow it, so none may be involved."""
    path = paths.for_writing(spelling)
    if ".." in Path(spelling).parts or path != paths.root / spelling:
        raise _NotPlainError
    return path


def _landing_places(source: Path, destination: Path) -> list[Path]:
    """A destination that does not exist may have been made a folder by the time the move runs."""
    inside = destination / source.name
    return [inside] if destination.is_dir() else [inside, destination]


def _tree(top: Path) -> Iterator[Path]:
    """Python's bytecode is passed over: it is ignored and in every package, but no loss."""
    yield top
    count = 0
    for folder, folders, files in os.walk(top):
        folders[:] = [name for name in folders if name != "__pycache__"]
        count += len(folders) + len(files)
        if count > _MAX_FILES:
            raise _NotPlainError
        yield from (Path(folder, name) for name in (*folders, *files))


def _is_too_large(path: Path) -> bool:
    """For a snapshot."""
    return path.is_file() and path.stat().st_size > MAX_FILE_BYTES


def _any_ignored(names: list[str], root: Path) -> bool:
    """Ignored files are in no snapshot, so undo could not bring them back."""
    if not (root / ".git").exists():
        folders = {Path(), *(folder for name in names for folder in Path(name).parents)}
        return any((root / folder / ".gitignore").exists() for folder in folders)
    listing = b"".join(os.fsencode(f"./{name}\0") for name in names)
    check = ["git", "-c", "core.fsmonitor=false", "check-ignore", "--stdin", "-z"]
    none_ignored = 1
    return subprocess.run(check, cwd=root, input=listing, capture_output=True).returncode != none_ignored
