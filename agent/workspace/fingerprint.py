"""Tells whether files have changed on disk, without reading any of them."""

import os
import stat
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True, repr=False)
class Fingerprint:
    """The files of a repository at one moment. Two are equal if nothing was written in between."""

    marks: dict[str, int]
    """For each file, a number that any write to it changes, even one that leaves the same bytes."""

    def changed_since(self, earlier: "Fingerprint") -> list[str]:
        return sorted({name for name, _ in self.marks.items() ^ earlier.marks.items()})


def take_fingerprint(root: Path, list_repository: Callable[[str], list[str]]) -> Fingerprint:
    """`list_repository` names the files of the repository in a folder, given as "" or "folder/"."""
    descriptor = os.open(root, os.O_RDONLY)

    def marks(prefix: str) -> Iterator[tuple[str, int]]:
        for inner_name in list_repository(prefix):
            name = prefix + inner_name
            try:
                found = os.lstat(name, dir_fd=descriptor)
            except OSError:
                continue
            if not stat.S_ISDIR(found.st_mode):
                yield name, hash((found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns))
            elif (root / name / ".git").exists():
                yield from marks(name.removesuffix("/") + "/")

    try:
        return Fingerprint(dict(marks("")))
    finally:
        os.close(descriptor)
