"""Hears of every write in chosen folders, whoever makes it. See inotify(7)."""

import ctypes
import os
import struct
from collections.abc import Iterator

from agent.workspace.evidence.seccomp import libc

MODIFIED = 0x2
CLOSED_AFTER_WRITING = 0x8
MOVED_AWAY = 0x40
MOVED_HERE = 0x80
CREATED = 0x100
DELETED = 0x200
OVERFLOWED = 0x4000

_WANTED = MODIFIED | CLOSED_AFTER_WRITING | MOVED_AWAY | MOVED_HERE | CREATED | DELETED
_HEADER = struct.Struct("=iIII")
_BUFFER_BYTES = 2**16


class FolderEvents:
    """A queue of what has happened in the watched folders."""

    def __init__(self) -> None:
        self._descriptor = int(libc.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC))
        if self._descriptor < 0:
            raise OSError(ctypes.get_errno(), f"inotify: {os.strerror(ctypes.get_errno())}")
        self._folders: dict[int, str] = {}

    def watch(self, folder: str, known_as: str = "") -> bool:
        """False if it cannot be watched. A folder that is about to be moved is `known_as` its new path."""
        watch = libc.inotify_add_watch(self._descriptor, os.fsencode(folder), _WANTED)
        if watch >= 0:
            self._folders[watch] = known_as or folder
        return bool(watch >= 0)

    def drain(self) -> Iterator[tuple[int, str]]:
        """Each waiting event with its path, oldest first."""
        while True:
            try:
                data = os.read(self._descriptor, _BUFFER_BYTES)
            except BlockingIOError:
                return
            offset = 0
            while offset < len(data):
                watch, event, _cookie, length = _HEADER.unpack_from(data, offset)
                offset += _HEADER.size + length
                name = os.fsdecode(data[offset - length : offset].rstrip(b"\0"))
                yield event, f"{self._folders.get(watch, '')}/{name}"
            if len(data) < _BUFFER_BYTES // 2:
                return
