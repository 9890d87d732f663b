"""Runs a hook's command, with its input on stdin."""

import asyncio
import json
import os
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any

from agent.engine.hooks.verdict import BrokenHookError, Ran
from agent.settings.schema import Hook
from agent.workspace.environment import child_environment
from agent.workspace.process import run_process
from agent.workspace.workspace import Workspace

_KEPT_BYTES = 1_000_000
_USUAL_SECONDS = 600
# The user is waiting for these.
_SECONDS_BY_EVENT = {"UserPromptSubmit": 30, "SessionEnd": 5}


async def run_hook(hook: Hook, given: Mapping[str, Any], workspace: Workspace) -> Ran:
    """It is the user's own command, so it runs outside the sandbox."""
    root = workspace.root
    environment = child_environment(root, workspace.settings.pass_env)
    environment["CLAUDE_PROJECT_DIR"] = str(root)
    argv = [shutil.which("bash") or "/bin/sh", "-c", "--", hook.command]
    if not hook.background:
        argv = workspace.shell.watched(argv)
    seconds = hook.timeout or _SECONDS_BY_EVENT.get(hook.event, _USUAL_SECONDS)
    output = _Kept()
    errors = _Kept()
    try:
        # A file cannot fill up, as a pipe does when the hook does not read it.
        with tempfile.TemporaryFile() as file, _pipe_into(errors) as pipe:
            file.write(json.dumps(given, ensure_ascii=False).encode(errors="replace") + b"\n")
            file.seek(0)
            code = await run_process(argv, root, environment, seconds, output.add, file.fileno(), pipe)
    except (OSError, ValueError) as error:
        raise BrokenHookError(f"could not be started ({error})") from None
    return Ran(code, output.text, errors.text)


class _Kept:
    """The start of a stream."""

    def __init__(self) -> None:
        self._data = bytearray()

    def add(self, data: bytes) -> None:
        self._data += data[: _KEPT_BYTES - len(self._data)]

    @property
    def text(self) -> str:
        return self._data.decode("utf-8-sig", errors="replace").replace("\r\n", "\n")


@contextmanager
def _pipe_into(kept: _Kept) -> Iterator[int]:
    loop = asyncio.get_running_loop()
    reading, writing = os.pipe()

    def pump() -> None:
        with suppress(BlockingIOError):
            kept.add(os.read(reading, _KEPT_BYTES))

    os.set_blocking(reading, False)
    loop.add_reader(reading, pump)
    try:
        yield writing
        pump()
    finally:
        loop.remove_reader(reading)
        os.close(reading)
        os.close(writing)
