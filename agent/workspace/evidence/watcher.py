"""The process that runs a command and logs what it writes.

To the agent it looks like the command itself: the same process group, output and exit code. It is two
processes. The first only waits, and leads the group. The second starts the command in that group and then
leaves it, so that it can finish the log after the group has been killed.
"""

import fcntl
import json
import os
import select
import signal
import threading
from contextlib import suppress
from typing import NoReturn

from agent.workspace.evidence import log
from agent.workspace.evidence.intents import intents_of
from agent.workspace.evidence.seccomp import Listener, PausedCall, prctl
from agent.workspace.evidence.tally import Tally

_PR_SET_NAME = 15
_PR_SET_CHILD_SUBREAPER = 36
_CATCH_UP_MILLISECONDS = 20
_IGNORED_BY_PYTHON = (signal.SIGPIPE, signal.SIGXFSZ)
_CANNOT_RUN = 127


def main(folder: str) -> NoReturn:
    with open(f"{folder}/{log.JOB_FILE}", "rb") as file:
        job = log.Job(*json.load(file))
    log_file = os.open(f"{folder}/{log.LOG_FILE}", os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600)
    # The agent waits for this lock before it reads the log.
    fcntl.flock(log_file, fcntl.LOCK_EX)
    # A command's `pkill python` or `kill 0` is not meant for us.
    prctl(_PR_SET_NAME, b"farthing-watch")
    signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())

    if second := os.fork():
        os.close(log_file)
        os._exit(_exit_code(os.waitpid(second, 0)[1]))
    os._exit(_watch(job, folder, log_file))


def _watch(job: log.Job, folder: str, log_file: int) -> int:
    # Linux may let us read a process's memory only while it descends from us, so orphans must stay ours.
    prctl(_PR_SET_CHILD_SUBREAPER, 1)
    try:
        tally = Tally(job, folder, log_file)
        command = _Command(job.argv)
        listener = command.start()
    except OSError as error:
        os.write(log_file, log.line("failed", "", str(error.strerror)))
        _run_unwatched(job.argv)
    os.setpgid(0, 0)
    _let_go_of_output()

    waiting = select.poll()
    waiting.register(listener.descriptor, select.POLLIN)
    waiting.register(command.ended, select.POLLIN)
    while command.exit_code is None:
        ready = dict(waiting.poll(_CATCH_UP_MILLISECONDS))
        if ready.get(listener.descriptor, 0) & select.POLLIN:
            if call := listener.receive():
                _announce(call, tally, log_file)
                listener.release(call)
        else:
            with suppress(OSError):
                tally.catch_up()
    with suppress(OSError):
        tally.finish()
    os.close(log_file)
    if _has_children() and os.fork() == 0:
        _serve_survivors(listener)
    return command.exit_code


def _announce(call: PausedCall, tally: Tally, log_file: int) -> None:
    """Nothing that goes wrong here may stop the command. A write that is missed counts as uncertain."""
    try:
        for intent in intents_of(call):
            tally.announce(intent)
    except Exception:
        with suppress(OSError):
            os.write(log_file, log.line("missed", ""))


class _Command:
    """Starts the command from a thread, because a filter holds only for the thread that installs it."""

    def __init__(self, argv: list[str]):
        self._argv = argv
        self._started = threading.Event()
        self._listener: Listener | OSError = OSError()
        self.ended, self._announce_end = os.pipe()
        self.exit_code: int | None = None

    def start(self) -> Listener:
        threading.Thread(target=self._run, daemon=True).start()
        self._started.wait()
        if isinstance(self._listener, OSError):
            raise self._listener
        return self._listener

    def _run(self) -> None:
        try:
            self._listener = Listener()
            command = os.posix_spawnp(
                self._argv[0], self._argv, _environment(), setsigmask=(), setsigdef=_IGNORED_BY_PYTHON
            )
        except OSError as error:
            self._listener = error
            return
        finally:
            self._started.set()
        # This thread must last as long as the command: bubblewrap ends with the thread that started it.
        while self.exit_code is None:
            process, status = os.wait()
            if process == command:
                self.exit_code = _exit_code(status)
        os.close(self._announce_end)


def _run_unwatched(argv: list[str]) -> NoReturn:
    for number in _IGNORED_BY_PYTHON:
        signal.signal(number, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_SETMASK, ())
    try:
        os.execvpe(argv[0], argv, _environment())
    except OSError as error:
        os.write(2, f"{argv[0]}: {error.strerror}\n".encode())
    os._exit(_CANNOT_RUN)


def _environment() -> dict[bytes, bytes]:
    """As the agent passed it. Python may have added a locale to `os.environ`."""
    with open("/proc/self/environ", "rb") as file:
        entries = (entry.partition(b"=") for entry in file.read().split(b"\0"))
        return {name: value for name, _, value in entries if name}


def _let_go_of_output() -> None:
    nowhere = os.open(os.devnull, os.O_WRONLY)
    os.dup2(nowhere, 1)
    os.dup2(nowhere, 2)
    os.chdir("/")


def _has_children() -> bool:
    try:
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass
    except ChildProcessError:
        return False
    return True


def _serve_survivors(listener: Listener) -> NoReturn:
    """A daemon keeps its filter, and with nobody listening its writes would fail. We end when it does."""
    signal.pthread_sigmask(signal.SIG_SETMASK, ())
    waiting = select.poll()
    waiting.register(listener.descriptor, select.POLLIN)
    while waiting.poll()[0][1] & select.POLLIN:
        if call := listener.receive():
            listener.release(call)
    os._exit(0)


def _exit_code(status: int) -> int:
    """As a shell gives it."""
    code = os.waitstatus_to_exitcode(status)
    return 128 - code if code < 0 else code
