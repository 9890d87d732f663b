"""A file's state is its mode and the id of its content, as "mode blob". A missing file has None."""

import os
import stat
from hashlib import sha1
from pathlib import Path
from typing import NamedTuple

MAX_FILE_BYTES = 10_000_000
FILE = "100644"
PROGRAM = "100755"
LINK = "120000"
UNKEPT = "unkept file"
"""The state of what no snapshot can hold, such as a huge file or a named pipe."""


class Version(NamedTuple):
    """What a file holds at one moment."""

    mode: str
    data: bytes

    @property
    def state(self) -> str:
        return f"{self.mode} {sha1(self.as_object(), usedforsecurity=False).hexdigest()}"

    def as_object(self) -> bytes:
        return b"blob %d\0%b" % (len(self.data), self.data)


def mode_of(state: str) -> str:
    return state.partition(" ")[0]


def blob_of(state: str) -> str:
    return state.partition(" ")[2]


def file_mode(path: Path) -> str:
    """As in git, only the owner's right to execute counts."""
    return PROGRAM if path.exists() and path.stat().st_mode & stat.S_IXUSR else FILE


def version_on_disk(path: Path) -> Version | None:
    """None unless it is a symbolic link, or a file of a size that snapshots hold."""
    try:
        found = path.lstat()
        if stat.S_ISLNK(found.st_mode):
            return Version(LINK, os.readlink(os.fsencode(path)))  # noqa: PTH115 - a Path would tidy the text
        if stat.S_ISREG(found.st_mode) and found.st_size <= MAX_FILE_BYTES:
            return Version(file_mode(path), path.read_bytes())
    except OSError:
        return None
    return None


def state_on_disk(path: Path) -> str | None:
    """A folder counts as no file."""
    if version := version_on_disk(path):
        return version.state
    return UNKEPT if os.path.lexists(path) and not os.path.isdir(path) else None  # noqa: PTH112 - never raises
