"""Runs the tests on candidates, in a copy of the workspace and within limits."""

import asyncio
from contextlib import suppress
from pathlib import PurePath

from agent.core.errors import ToolError
from agent.core.outcome import Failure, SuiteRun
from agent.engine.workflows.proposing.judging import failing, fails_later
from agent.engine.workflows.proposing.splicing import Texts
from agent.testing.filters import with_filter
from agent.testing.launching import run_once
from agent.testing.logs.compact import compact
from agent.testing.logs.lines import relative_to
from agent.testing.proof.trial import for_copy, put_files
from agent.testing.reading import read_run
from agent.tools.editing.raw_bytes import Replacement, replace_bytes
from agent.workspace.text import as_shown
from agent.workspace.workspace import Workspace

_REPORT_TOKENS = 300
_SLOW_SECONDS = 5
_WORTH_FILTERING_SECONDS = 1
# A candidate may loop for ever. It gets this many times as long as the tests took without it, and a margin.
_PATIENCE = 3
_MARGIN_SECONDS = 10
_MEMORY_KILOBYTES = 4 * 1024 * 1024


class Rehearsal:
    """One copy serves all candidates, one at a time, so that a build in it stays warm."""

    def __init__(self, original: Workspace, copy: Workspace, command: str):
        self._copy = copy
        self._command = command
        self._original_root = original.root
        self._timeout = original.settings.test_timeout
        self._usual_seconds = 0.0
        self._originals: dict[str, bytes] = {}
        self._on_disk: Texts = {}
        self._one_at_a_time = asyncio.Lock()

    @property
    def is_slow(self) -> bool:
        return self._usual_seconds > _SLOW_SECONDS

    async def run_unchanged(self) -> SuiteRun:
        """Shows whether the tests fail here as they do in the original, and how long they take."""
        run, self._usual_seconds = await self._run(self._command)
        self._timeout = min(self._timeout, _PATIENCE * self._usual_seconds + _MARGIN_SECONDS)
        return run

    async def run(self, texts: Texts, target: Failure) -> SuiteRun:
        """Unless the suite is quick, only the target runs for as long as that gets no further."""
        async with self._one_at_a_time:
            self._put(texts)
            if self._usual_seconds > _WORTH_FILTERING_SECONDS and not target.stands_in:
                with suppress(ToolError):  # Not every command takes a filter.
                    run, _ = await self._run(with_filter(self._command, target.name, self._copy.root))
                    is_stuck = target.name in failing(run) and not fails_later(run, target, texts)
                    if is_stuck or run.exit_code is None:
                        return run
            run, _ = await self._run(self._command)
            return run

    def _put(self, texts: Texts) -> None:
        for name in {*self._on_disk, *texts}:
            if self._on_disk.get(name) == texts.get(name):
                continue
            path = self._copy.root / name
            data = self._originals.setdefault(name, path.read_bytes())
            if name in texts:
                shown = as_shown(data)
                data = replace_bytes(data, shown, [Replacement(0, len(shown), texts[name])])
            put_files(self._copy.root, {name: data.decode(errors="surrogateescape")})
            # Python trusts its bytecode if the source has the same size, and the same time to the second.
            for compiled in (path.parent / "__pycache__").glob("*.pyc"):
                if compiled.name.startswith(f"{PurePath(name).stem}."):
                    compiled.unlink()
        self._on_disk = texts

    async def _run(self, command: str) -> tuple[SuiteRun, float]:
        root = self._copy.root
        limit = f"ulimit -d {_MEMORY_KILOBYTES} 2>/dev/null; "
        line = limit + for_copy(run_once(command, root), self._original_root, root, self._originals)
        finished = await self._copy.shell.run(line, self._timeout)
        report = await asyncio.to_thread(compact, relative_to(root, finished.output), _REPORT_TOKENS)
        return read_run(command, finished.exit_code, report, command != self._command), finished.seconds
