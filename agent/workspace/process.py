"""Runs one program with no terminal, and leaves nothing of its process group behind."""

import asyncio
import os
import signal
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from subprocess import DEVNULL, PIPE, STDOUT, Popen

# Is told a process group, and kills it when its input closes: that is, when we die, even by kill -9.
_WATCHDOG = ("/bin/sh", "-c", 'read group || exit; read never; kill -s KILL -- "-$group"')
_CHUNK_BYTES = 2**16
_CHUNKS_IN_A_PIPE = 16


async def run_process(
    argv: Sequence[str],
    folder: Path,
    environment: Mapping[str, str],
    timeout: float,
    sink: Callable[[bytes], None],
    stdin: int = DEVNULL,
    stderr: int = STDOUT,
) -> int | None:
    """The exit code as a shell gives it, or None if time ran out. By default, both streams go to `sink`."""
    loop = asyncio.get_running_loop()
    with (
        Popen(
            _WATCHDOG, stdin=PIPE, stdout=DEVNULL, stderr=DEVNULL, env={}, start_new_session=True
        ) as watchdog,
        Popen(
            argv,
            cwd=folder,
            env=environment,
            stdin=stdin,
            stdout=PIPE,
            stderr=stderr,
            start_new_session=True,
        ) as process,
    ):
        assert watchdog.stdin and process.stdout
        output = process.stdout.fileno()

        def pump() -> bool:
            with suppress(BlockingIOError):
                if data := os.read(output, _CHUNK_BYTES):
                    sink(data)
                    return True
                loop.remove_reader(output)
            return False

        try:
            os.write(watchdog.stdin.fileno(), b"%d\n" % process.pid)
            os.set_blocking(output, False)
            loop.add_reader(output, pump)
            # Not the end of its output, which a child left in the background can hold open for ever.
            code = await asyncio.wait_for(asyncio.to_thread(process.wait), timeout)
        except TimeoutError:
            code = None
        finally:
            loop.remove_reader(output)
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)
            watchdog.kill()
        for _ in range(_CHUNKS_IN_A_PIPE):
            if not pump():
                break
    return 128 - code if code and code < 0 else code
