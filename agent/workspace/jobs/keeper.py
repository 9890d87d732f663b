"""The process that runs one job, and leaves nothing of it behind.

It ends the job when its own input closes: because the agent closed it, or because the agent died, even by
kill -9. On Linux it adopts the job's orphans, so a daemon that leaves the process group ends too.
"""

import ctypes
import os
import select
import signal
import sys
import time
from contextlib import suppress
from typing import NoReturn

from agent.workspace.jobs.process_tree import descendants

GRACE_SECONDS = 2

_PR_SET_NAME = 15
_PR_SET_CHILD_SUBREAPER = 36
_IS_LINUX = sys.platform == "linux"
_REQUESTS_TO_END = (signal.SIGTERM, signal.SIGHUP, signal.SIGINT)
_IGNORED_BY_PYTHON = (signal.SIGPIPE, signal.SIGXFSZ)
_LOOK_SECONDS = 0.2
_CANNOT_RUN = 127


def main(argv: list[str]) -> NoReturn:
    if _IS_LINUX:
        prctl = ctypes.CDLL(None).prctl
        prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
        # A command's `pkill python` is not meant for us.
        prctl(_PR_SET_NAME, b"farthing-job", 0, 0, 0)
    signal.pthread_sigmask(signal.SIG_BLOCK, _REQUESTS_TO_END)
    no_input = [(os.POSIX_SPAWN_OPEN, 0, os.devnull, os.O_RDONLY, 0)]
    try:
        job = os.posix_spawnp(
            argv[0], argv, os.environ, file_actions=no_input, setsigmask=(), setsigdef=_IGNORED_BY_PYTHON
        )
    except OSError as error:
        print(f"{argv[0]}: {error.strerror}", flush=True)
        os._exit(_CANNOT_RUN)
    exit_code = _wait_for(job)
    _end_all()
    if exit_code is None:
        os.killpg(0, signal.SIGKILL)
    os._exit(exit_code or 0)


def _wait_for(job: int) -> int | None:
    """Its exit code as a shell gives it, or None if it is to be ended."""
    while True:
        process, status = os.waitpid(-1, os.WNOHANG)
        if process == job:
            code = os.waitstatus_to_exitcode(status)
            return 128 - code if code < 0 else code
        if process:
            continue
        input_closed, _, _ = select.select([0], [], [], _LOOK_SECONDS)
        if input_closed or signal.sigpending():
            return None


def _end_all() -> None:
    """Asks first, so that a server can put its files in order."""
    if not _IS_LINUX:
        os.killpg(0, signal.SIGTERM)
    for process, name in descendants(os.getpid()).items():
        # Bubblewrap would take everything inside it along at once.
        if name != "bwrap":
            _send(process, signal.SIGTERM)
    deadline = time.monotonic() + GRACE_SECONDS
    while _has_children() and time.monotonic() < deadline:
        time.sleep(0.01)
    deadline += GRACE_SECONDS
    while _IS_LINUX and _has_children() and time.monotonic() < deadline:
        for process in descendants(os.getpid()):
            _send(process, signal.SIGKILL)
        time.sleep(0.01)


def _send(process: int, number: signal.Signals) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.kill(process, number)


def _has_children() -> bool:
    try:
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass
    except ChildProcessError:
        return False
    return True
