"""Asks Linux to pause chosen system calls until we have looked at them. See seccomp_unotify(2).

Every call is allowed to go on. This observes a command; it does not confine one.
"""

import ctypes
import errno
import fcntl
import os
import struct
from contextlib import suppress
from typing import NamedTuple


class Machine(NamedTuple):
    """How one kind of processor numbers the system calls that change files."""

    architecture: int
    seccomp: int
    calls: dict[int, str]


MACHINES = {
    "x86_64": Machine(
        architecture=0xC000003E,
        seccomp=317,
        calls={
            2: "open",
            76: "truncate",
            82: "rename",
            85: "creat",
            86: "link",
            87: "unlink",
            88: "symlink",
            90: "chmod",
            91: "fchmod",
            257: "openat",
            263: "unlinkat",
            264: "renameat",
            265: "linkat",
            266: "symlinkat",
            268: "fchmodat",
            316: "renameat2",
            437: "openat2",
            452: "fchmodat2",
        },
    ),
    "aarch64": Machine(
        architecture=0xC00000B7,
        seccomp=277,
        calls={
            35: "unlinkat",
            36: "symlinkat",
            37: "linkat",
            38: "renameat",
            45: "truncate",
            52: "fchmod",
            53: "fchmodat",
            56: "openat",
            276: "renameat2",
            437: "openat2",
            452: "fchmodat2",
        },
    ),
}
WRITING_FLAGS = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC

# Which argument holds the flags. Opening a file to read it is far more common, and is never paused.
_FLAGS_ARGUMENT = {"open": 1, "openat": 2}

# Instructions of the filter's language, and the offsets in the `seccomp_data` that it reads.
_LOAD = 0x20
_JUMP_IF_EQUAL = 0x15
_JUMP_IF_ANY_BIT = 0x45
_RETURN = 0x06
_NUMBER_OFFSET = 0
_ARCHITECTURE_OFFSET = 4
_ARGUMENTS_OFFSET = 16
_ALLOW = 0x7FFF0000
_PAUSE = 0x7FC00000

_SET_MODE_FILTER = 1
_KEEP_SPECULATION = 1 << 2  # Otherwise kernels before 5.16 slow the whole command down.
_NEW_LISTENER = 1 << 3
_IGNORE_SIGNALS_ONCE_RECEIVED = 1 << 5  # Since Linux 5.19.
_PR_SET_NO_NEW_PRIVS = 38

_RECEIVE = 0xC0502100
_SEND = 0xC0182101
_SET_LISTENER_FLAGS = 0x40082104
_WAKE_ON_THE_SAME_CPU = 1  # Since Linux 6.6.
_CONTINUE = 1
_NOTIFICATION = struct.Struct("=QIIiIQ6Q")
_RESPONSE = struct.Struct("=QqiI")

libc = ctypes.CDLL(None, use_errno=True)


class PausedCall(NamedTuple):
    """A system call that waits for `Listener.release`."""

    ticket: int
    thread: int
    name: str
    arguments: tuple[int, ...]


class Listener:
    """Receives the paused calls of the thread that made it, and of every process which that thread starts."""

    def __init__(self) -> None:
        self._machine = MACHINES[os.uname().machine]
        self.descriptor = _install(self._machine)
        with suppress(OSError):
            fcntl.ioctl(self.descriptor, _SET_LISTENER_FLAGS, _WAKE_ON_THE_SAME_CPU)

    def receive(self) -> PausedCall | None:
        """None if the caller was killed or interrupted in the meantime."""
        buffer = bytearray(_NOTIFICATION.size)
        try:
            fcntl.ioctl(self.descriptor, _RECEIVE, buffer)
        except OSError:
            return None
        ticket, thread, _flags, number, _architecture, _address, *arguments = _NOTIFICATION.unpack(buffer)
        return PausedCall(ticket, thread, self._machine.calls[number], tuple(arguments))

    def release(self, call: PausedCall) -> None:
        with suppress(OSError):
            fcntl.ioctl(self.descriptor, _SEND, bytearray(_RESPONSE.pack(call.ticket, 0, 0, _CONTINUE)))


def prctl(option: int, value: int | bytes) -> None:
    argument = ctypes.c_ulong(value) if isinstance(value, int) else value
    zero = ctypes.c_ulong(0)
    libc.prctl(option, argument, zero, zero, zero)


def _install(machine: Machine) -> int:
    instructions = _filter(machine)
    code = ctypes.create_string_buffer(b"".join(instructions))
    program = struct.pack("@HP", len(instructions), ctypes.addressof(code))
    flags = _NEW_LISTENER | _KEEP_SPECULATION | _IGNORE_SIGNALS_ONCE_RECEIVED

    def attempt() -> int:
        numbers = map(ctypes.c_long, (machine.seccomp, _SET_MODE_FILTER, flags))
        return int(libc.syscall(*numbers, program))

    descriptor = attempt()
    if descriptor < 0 and ctypes.get_errno() == errno.EINVAL:
        flags &= ~_IGNORE_SIGNALS_ONCE_RECEIVED
        descriptor = attempt()
    if descriptor < 0 and ctypes.get_errno() == errno.EACCES:
        # An ordinary user may filter only processes that can gain no privileges, as through sudo.
        prctl(_PR_SET_NO_NEW_PRIVS, 1)
        descriptor = attempt()
    if descriptor < 0:
        raise OSError(ctypes.get_errno(), f"seccomp: {os.strerror(ctypes.get_errno())}")
    return descriptor


def _filter(machine: Machine) -> list[bytes]:
    program = [
        _instruction(_LOAD, _ARCHITECTURE_OFFSET),
        _instruction(_JUMP_IF_EQUAL, machine.architecture, skip_if_true=1),
        _instruction(_RETURN, _ALLOW),
        _instruction(_LOAD, _NUMBER_OFFSET),
    ]
    for number, name in machine.calls.items():
        verdict = [_instruction(_RETURN, _PAUSE)]
        if name in _FLAGS_ARGUMENT:
            verdict = [
                _instruction(_LOAD, _ARGUMENTS_OFFSET + 8 * _FLAGS_ARGUMENT[name]),
                _instruction(_JUMP_IF_ANY_BIT, WRITING_FLAGS, skip_if_false=1),
                _instruction(_RETURN, _PAUSE),
                _instruction(_RETURN, _ALLOW),
            ]
        program.append(_instruction(_JUMP_IF_EQUAL, number, skip_if_false=len(verdict)))
        program += verdict
    return [*program, _instruction(_RETURN, _ALLOW)]


def _instruction(operation: int, value: int, skip_if_true: int = 0, skip_if_false: int = 0) -> bytes:
    return struct.pack("=HBBI", operation, skip_if_true, skip_if_false, value)
