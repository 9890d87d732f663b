"""Runs the recorder that suits a failed test run."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from agent.core.errors import ToolError
from agent.testing.coverage import go, node, python
from agent.testing.coverage.base import Coverage, Job, Wanted, tests_only
from agent.workspace.shell import Shell

_RECORDERS = (go, node, python)


async def measure(
    shell: Shell, root: Path, command: str, wanted: Wanted, files: Sequence[str], seconds: float
) -> Coverage:
    """Whatever could be recorded within the time limit, which may be nothing."""
    narrowed = tests_only(command)
    if narrowed is None:
        return Coverage()
    failures = [failure for failure in wanted.failures if not failure.stands_in]
    with TemporaryDirectory(prefix="farthing-coverage-", ignore_cleanup_errors=True) as folder:
        job = Job(root, narrowed, replace(wanted, failures=failures), files, Path(folder), seconds)
        recorder = next((each for each in (_RECORDERS if failures else [python]) if each.applies(job)), None)
        if recorder is None:
            return Coverage()
        try:
            await shell.run(recorder.script(job), seconds, read_only=True)
            coverage: Coverage = await asyncio.to_thread(recorder.read, job)
        except (ToolError, OSError):
            return Coverage()
        return coverage
