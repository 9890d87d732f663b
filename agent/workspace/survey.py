"""Finds files by name in the whole project, ignored ones included."""

import os
import time
from collections import deque
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

MAX_SURVEYED_ENTRIES = 200_000
_NOT_SURVEYED = {".git", "node_modules", "site-packages", "__pycache__"}
# File times are coarse, so a folder that changed this recently could change again and keep its time.
_SETTLING_SECONDS = 2


class _Folder(NamedTuple):
    """What one reading of a folder found."""

    changed_at: float
    entries: int
    files: list[str]
    subfolders: list[str]


class Survey:
    """Looks for the files that `is_wanted` accepts. A second look reads only folders that have changed."""

    def __init__(self, root: Path, is_wanted: Callable[[str], bool]):
        self._root = root
        self._is_wanted = is_wanted
        self._known: dict[str, _Folder] = {}

    def names(self) -> list[str]:
        """Shallowest first."""
        names = []
        waiting = deque([""])
        entries_left = MAX_SURVEYED_ENTRIES
        while waiting and entries_left > 0:
            try:
                folder = self._read(waiting.popleft())
            except OSError:
                continue
            entries_left -= folder.entries
            names += folder.files
            waiting += folder.subfolders
        return names

    def _read(self, prefix: str) -> _Folder:
        path = f"{self._root}/{prefix}"
        changed_at = os.lstat(path).st_ctime
        known = self._known.get(prefix)
        if known and known.changed_at == changed_at:
            return known
        is_settled = changed_at < time.time() - _SETTLING_SECONDS
        entries = list(os.scandir(path))
        folder = _Folder(changed_at, len(entries), [], [])
        for entry in entries:
            if not entry.is_dir(follow_symlinks=False):
                if self._is_wanted(prefix + entry.name):
                    folder.files.append(prefix + entry.name)
            elif entry.name not in _NOT_SURVEYED:
                folder.subfolders.append(f"{prefix}{entry.name}/")
        if is_settled:
            self._known[prefix] = folder
        return folder
