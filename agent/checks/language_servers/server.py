"""The life of one language server: started at the first edit, held to a time limit, given up if it fails."""

import asyncio
from collections.abc import Mapping, Sequence
from importlib import import_module
from typing import TYPE_CHECKING

from agent.checks.problems import Problem, new_problems, problem_at
from agent.core.clipping import clip
from agent.core.outcome import FileChange
from agent.workspace.text import as_shown
from agent.workspace.workspace import Workspace

if TYPE_CHECKING:
    from agent.checks.language_servers.client import Client

# The first answers wait for the server to read the project.
_MOST_LATE_IN_A_ROW = 3
_SECONDS_FOR_LAST_WORDS = 0.2


class ServerError(Exception):
    """Says why a server is of no more use, in words that follow its name."""


class LanguageServer:
    """Compares the errors in some files before and after their changes."""

    def __init__(self, command: str, workspace: Workspace):
        self._command = command
        self._workspace = workspace
        self._client: Client | None = None
        self._starting: asyncio.Task[None] | None = None
        self._times_late = 0

    def files_changed(self, changes: Sequence[FileChange]) -> None:
        """Servers leave it to their client to watch the disk."""
        if self._client and self._starting and self._starting.done() and changes:
            self._client.files_changed({each.path: (bool(each.before), bool(each.after)) for each in changes})

    async def new_errors(self, changes: Sequence[FileChange], seconds: float) -> list[Problem]:
        """With no answer in time there are none. Raises ServerError."""
        if self._client is None:
            module = await asyncio.to_thread(import_module, "agent.checks.language_servers.client")
            self._client = module.Client(self._workspace.root)
            self._starting = asyncio.create_task(self._start(self._client))
        client = self._client
        asking = asyncio.create_task(self._compare(client, changes))
        ending = asyncio.create_task(client.ended.wait())
        try:
            done, _ = await asyncio.wait([asking, ending], timeout=seconds, return_when="FIRST_COMPLETED")
        finally:
            asking.cancel()
            ending.cancel()
            await asyncio.gather(asking, ending, return_exceptions=True)

        self._times_late = 0 if done else self._times_late + 1
        if self._times_late == _MOST_LATE_IN_A_ROW:
            raise ServerError(f"gave no answer within {seconds:g} seconds, {self._times_late} times in a row")
        if not done:
            return []
        error = asking.exception() if asking in done else None
        if asking in done and error is None:
            return asking.result()
        await asyncio.sleep(_SECONDS_FOR_LAST_WORDS)
        if client.ended.is_set():
            last_line = client.last_words.strip().rpartition("\n")[2]
            raise ServerError(f"ended ({clip(last_line, 200) or 'without a word'})")
        raise ServerError(f"failed ({clip(str(error), 300)})")

    async def stop(self) -> None:
        """It starts again when it is next asked."""
        if self._client and self._starting:
            self._starting.cancel()
            await asyncio.gather(self._starting, return_exceptions=True)
            await self._client.end()
        self._client = None

    async def _start(self, client: "Client") -> None:
        async with self._workspace.shell.reader(self._command) as (argv, environment):
            await client.launch(argv, environment)
            await client.greet()

    async def _compare(self, client: "Client", changes: Sequence[FileChange]) -> list[Problem]:
        assert self._starting
        # A slow start goes on in the background, for the next edit.
        await asyncio.shield(self._starting)
        # A new file is shown as empty, so that the errors which it causes elsewhere are new too.
        old = {change.path: self._text(change.before) for change in changes}
        new = {change.path: self._text(change.after) for change in changes}
        try:
            before = await _problems(client, old)
            return new_problems(await _problems(client, new), before)
        finally:
            client.close_files()

    def _text(self, state: str | None) -> str:
        return as_shown(self._workspace.snapshots.content(state)) if state else ""


async def _problems(client: "Client", texts: Mapping[str, str]) -> list[Problem]:
    problems = []
    for path, complaints in (await client.errors_in(texts)).items():
        lines = texts[path].split("\n")
        # Later lines explain how the checker came to its verdict.
        problems += [problem_at(path, line, text.partition("\n")[0], lines) for line, text in complaints]
    return problems
