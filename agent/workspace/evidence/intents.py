"""Reads from a paused system call what it is about to do, and to which file."""

import ctypes
import os
import sys
from typing import Literal, NamedTuple

from agent.workspace.evidence.seccomp import WRITING_FLAGS, PausedCall

Action = Literal["open", "truncate", "chmod", "link", "remove", "move"]

_CURRENT_FOLDER = -100
_MAX_PATH_BYTES = 4096
_RENAME_NOREPLACE = 1
_RENAME_EXCHANGE = 2
# These lead somewhere else in each process, so they must be read as the caller would read them.
_OWN_FILES = {
    "/proc/self/": "/proc/{}/",
    "/proc/thread-self/": "/proc/{}/",
    "/dev/fd/": "/proc/{}/fd/",
    "/dev/stdout": "/proc/{}/fd/1",
    "/dev/stderr": "/proc/{}/fd/2",
}


class Intent(NamedTuple):
    """Something that a command is about to do to a file. Paths are absolute, with links resolved."""

    action: Action
    path: str
    destination: str = ""
    """Of a move."""


def intents_of(call: PausedCall) -> list[Intent]:
    """Leaves out calls that are bound to fail. Raises OSError if the caller cannot be inspected."""
    caller = _Caller(call.thread)
    first, second, third, fourth, fifth, _ = call.arguments
    match call.name:
        case "open":
            return _opening(caller.target(first), second)
        case "creat":
            return _opening(caller.target(first), os.O_CREAT)
        case "openat":
            return _opening(caller.target(second, first), third)
        case "openat2":
            flags = int.from_bytes(caller.read(third, 8), sys.byteorder)
            return _opening(caller.target(second, first), flags) if flags & WRITING_FLAGS else []
        case "rename":
            return _moving(caller.entry(first), caller.entry(second), 0)
        case "renameat":
            return _moving(caller.entry(second, first), caller.entry(fourth, third), 0)
        case "renameat2":
            return _moving(caller.entry(second, first), caller.entry(fourth, third), fifth)
    intent = _plain_intent(call, caller)
    should_exist = intent.action != "link"
    return [intent] if os.path.lexists(intent.path) == should_exist else []


def _plain_intent(call: PausedCall, caller: "_Caller") -> Intent:
    first, second, third, fourth, _, _ = call.arguments
    match call.name:
        case "truncate":
            return Intent("truncate", caller.target(first))
        case "chmod":
            return Intent("chmod", caller.target(first))
        case "fchmod":
            return Intent("chmod", caller.open_file(first))
        case "fchmodat" | "fchmodat2":
            return Intent("chmod", caller.target(second, first))
        case "unlink":
            return Intent("remove", caller.entry(first))
        case "unlinkat":
            return Intent("remove", caller.entry(second, first))
        case "link" | "symlink":
            return Intent("link", caller.entry(second))
        case "symlinkat":
            return Intent("link", caller.entry(third, second))
        case _:
            return Intent("link", caller.entry(fourth, third))


def _opening(path: str, flags: int) -> list[Intent]:
    if os.path.lexists(path):
        will_open = not flags & os.O_EXCL and os.access(path, os.W_OK)
    else:
        will_open = bool(flags & os.O_CREAT) and os.access(os.path.dirname(path), os.W_OK)
    if not will_open:
        return []
    return [Intent("open", path)]


def _moving(source: str, destination: str, flags: int) -> list[Intent]:
    if source == destination or not os.path.lexists(source):
        return []
    if flags & _RENAME_EXCHANGE:
        return [Intent("move", source, destination), Intent("move", destination, source)]
    if os.path.lexists(destination):
        if flags & _RENAME_NOREPLACE or is_folder(source) != is_folder(destination):
            return []
        if is_folder(destination) and os.listdir(destination):
            return []
    return [Intent("move", source, destination)]


def is_folder(path: str) -> bool:
    return os.path.isdir(path) and not os.path.islink(path)


class _Caller:
    """The thread that made a call, seen through /proc."""

    def __init__(self, thread: int):
        self._thread = thread

    def read(self, address: int, size: int) -> bytes:
        memory = os.open(f"/proc/{self._thread}/mem", os.O_RDONLY)
        try:
            return os.pread(memory, size, address)
        finally:
            os.close(memory)

    def open_file(self, descriptor: int) -> str:
        number = ctypes.c_int(descriptor).value
        link = "cwd" if number == _CURRENT_FOLDER else f"fd/{number}"
        return os.readlink(f"/proc/{self._thread}/{link}")

    def target(self, address: int, folder: int = _CURRENT_FOLDER) -> str:
        """The file that a path argument leads to."""
        return os.path.realpath(self._path(address, folder))

    def entry(self, address: int, folder: int = _CURRENT_FOLDER) -> str:
        """The same for calls that act on a symbolic link itself."""
        parent, name = os.path.split(self._path(address, folder).rstrip("/"))
        return os.path.join(os.path.realpath(parent), name)

    def _path(self, address: int, folder: int) -> str:
        path = os.fsdecode(self.read(address, _MAX_PATH_BYTES).partition(b"\0")[0])
        if not path.startswith("/"):
            return os.path.join(self.open_file(folder), path)
        for prefix, replacement in _OWN_FILES.items():
            if path.startswith(prefix):
                return replacement.format(self._thread) + path.removeprefix(prefix)
        return path
