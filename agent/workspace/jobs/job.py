"""One command that runs in the background."""

import asyncio
import os
import signal
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from subprocess import PIPE, STDOUT, Popen

from agent.workspace.jobs.output import JobOutput
from agent.workspace.jobs.process_tree import listening_ports

_PACKAGE_FOLDER = Path(__file__).parents[3]
_START_KEEPER = (
    "import sys; sys.path.append(sys.argv[1]); "
    "from agent.workspace.jobs.keeper import main; main(sys.argv[2:])"
)
_CHUNK_BYTES = 2**16
_CHUNKS_IN_A_PIPE = 16
_LOOK_SECONDS = 0.05
_QUIET_SECONDS = 2
_LONGEST_STOP_SECONDS = 6


@dataclass(frozen=True)
class Launch:
    """How a job is started."""

    command: str
    """As it is shown."""
    argv: Sequence[str]
    folder: Path
    environment: Mapping[str, str]
    explain: Callable[[str], str]
    """Given the output of a failure, says what the sandbox had to do with it."""
    is_sealed: bool
    """It runs on the sandbox's loopback, which the user's browser cannot reach."""


class Job:
    """A command under its keeper. Building one starts it."""

    def __init__(self, number: int, launch: Launch, output: JobOutput, on_end: Callable[["Job"], None]):
        self.number = number
        self.command = launch.command
        self.explain = launch.explain
        self.is_sealed = launch.is_sealed
        self.output = output
        self.exit_code: int | None = None
        """None while it runs, and also if it was stopped: what it returns then says nothing of its work."""
        self.was_stopped = False
        self.end_is_reported = False
        """The model has been told that it no longer runs."""
        self._on_end = on_end
        self._last_output_time = time.monotonic()
        # -I and -S keep the repository's modules out, and make Python start quickly.
        keeper = [sys.executable, "-I", "-S", "-c", _START_KEEPER, str(_PACKAGE_FOLDER)]
        self._keeper = Popen(
            [*keeper, *launch.argv],
            cwd=launch.folder,
            env=launch.environment,
            stdin=PIPE,
            stdout=PIPE,
            stderr=STDOUT,
            start_new_session=True,
        )
        assert self._keeper.stdin and self._keeper.stdout
        self._lifeline = self._keeper.stdin
        self._pipe = self._keeper.stdout
        os.set_blocking(self._pipe.fileno(), False)
        self._loop = asyncio.get_running_loop()
        self._loop.add_reader(self._pipe, self._read)
        self._following = asyncio.create_task(self._follow())

    @property
    def is_running(self) -> bool:
        return not self._pipe.closed

    @property
    def has_failed(self) -> bool:
        return bool(self.exit_code)

    @property
    def status(self) -> str:
        if not self.is_running:
            return "stopped before it finished" if self.was_stopped else f"exit {self.exit_code}"
        ports = ", ".join(map(str, listening_ports(self._keeper.pid)))
        if not ports:
            return "running"
        return f"running on port {ports} in the sandbox" if self.is_sealed else f"running on port {ports}"

    async def settle(self, seconds: float) -> None:
        """Waits until it listens on a port, falls silent or ends."""
        deadline = time.monotonic() + seconds
        while self.is_running and time.monotonic() < min(deadline, self._last_output_time + _QUIET_SECONDS):
            is_listening = bool(await asyncio.to_thread(listening_ports, self._keeper.pid))
            # A server says that it is ready just after it is.
            await self.wait(2 * _LOOK_SECONDS)
            if is_listening:
                return

    async def wait(self, seconds: float) -> None:
        await asyncio.wait([self._following], timeout=seconds)

    async def stop(self) -> None:
        if self.is_running and self._keeper.poll() is None:
            self.was_stopped = True
            self._lifeline.close()
        await self.wait(_LONGEST_STOP_SECONDS)
        if self.is_running:
            self._kill_group()
            await self.wait(_LONGEST_STOP_SECONDS)

    async def _follow(self) -> None:
        try:
            # Not on a thread, of which each job would hold one for as long as it runs.
            while (code := self._keeper.poll()) is None:
                await asyncio.sleep(_LOOK_SECONDS)
            self._kill_group()
            for _ in range(_CHUNKS_IN_A_PIPE):
                self._read()
            self.output.finish()
            if not self.was_stopped:
                self.exit_code = 128 - code if code < 0 else code
        finally:
            self._loop.remove_reader(self._pipe)
            self._pipe.close()
            self._lifeline.close()
        self._on_end(self)

    def _read(self) -> None:
        with suppress(BlockingIOError):
            if data := os.read(self._pipe.fileno(), _CHUNK_BYTES):
                self.output.add(data)
                self._last_output_time = time.monotonic()
            else:
                self._loop.remove_reader(self._pipe)

    def _kill_group(self) -> None:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self._keeper.pid, signal.SIGKILL)
