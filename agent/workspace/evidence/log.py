"""The files through which the agent and the watcher talk. Both lie in a folder made for one command."""

import json
import os
from typing import Literal, NamedTuple

JOB_FILE = "job"
LOG_FILE = "log"

Kind = Literal["found", "left", "shared", "missed", "failed"]
"""What a line of the log says about a file.

found:  how it was just before the command first touched it: ABSENT, OLD, RECENT or the name of a copy
left:   its signature after a write by the command
shared: someone else wrote it too, or that cannot be ruled out
missed: a call could not be read, so the command may have written files that the log does not name
failed: the log proves nothing, for the reason given
"""
ABSENT = "absent"
OLD = "old"
"""Not changed since the snapshot that was taken before the command."""
RECENT = "recent"
"""Changed since that snapshot, and too large to copy."""

# Snapshots seldom hold these, and an install can fill them with more folders than one user may watch.
_UNWATCHED = {".git", "node_modules", "__pycache__", ".venv"}


class Job(NamedTuple):
    """What the watcher is to run. It is passed in a file, where `pkill -f` does not find the command."""

    argv: list[str]
    root: str
    snapshot_time: int
    """When the snapshot before the command was begun, in nanoseconds."""
    largest_copy: int


def is_watched(name: str) -> bool:
    return _UNWATCHED.isdisjoint(name.split("/"))


def line(kind: Kind, name: str, value: str = "") -> bytes:
    return json.dumps([kind, name, value]).encode() + b"\n"


def signature(path: str) -> str:
    """Changes with every write to a file."""
    try:
        found = os.lstat(path)
    except OSError:
        return ABSENT
    return f"{found.st_ino} {found.st_size} {found.st_mtime_ns} {found.st_ctime_ns}"
