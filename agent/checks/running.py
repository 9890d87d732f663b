"""Runs a check. If it fails, a copy of the project with the changes taken back shows what is new."""

import asyncio
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

from agent.checks.named import NamedCheck
from agent.checks.problems import Problem, new_problems, read_problems
from agent.core.clipping import clip
from agent.core.errors import ToolError, UsageError
from agent.core.outcome import FileChange
from agent.testing.logs.lines import relative_to, without_escapes
from agent.testing.proof.edits import text_of
from agent.testing.proof.trial import Files, for_copy, installs_packages, put_files
from agent.workspace.workspace import Workspace

# Nobody asked for a detected check, so nobody should wait long for it.
_MOST_DETECTED_SECONDS = 120
_CANNOT_START = (126, 127)


@dataclass(frozen=True)
class Verdict:
    """What a check says of a change."""

    kind: Literal["clean", "old", "new", "unsure", "broken"]
    """It passes; it failed as much before; it has new problems; it fails, and we cannot tell since when;
    or it could not be run."""
    problems: tuple[Problem, ...] = ()
    """Those of that kind. Output in a form that we cannot read has none."""
    output: str = ""
    reason: str = ""
    """Why it is broken."""


@dataclass(frozen=True)
class _Run:
    """One run of a check."""

    passed: bool = False
    problems: tuple[Problem, ...] = ()
    output: str = ""
    breakdown: str = ""
    """Why it came to no verdict."""

    def is_worse_than(self, before: "_Run") -> bool:
        if self.passed:
            return False
        if self.problems:
            return bool(new_problems(self.problems, before.problems))
        # A check that stops naming its problems has most likely crashed.
        return before.passed or bool(before.problems)


class CheckRunner:
    """Judges the changes of one task."""

    def __init__(self, workspace: Workspace, announce: Callable[[str], None]):
        self._workspace = workspace
        self._announce = announce
        self._before: dict[NamedCheck, _Run] = {}
        """Kept, so that a project with old problems is not copied for every look at it."""

    async def judge(self, check: NamedCheck, paths: Sequence[str], changes: Sequence[FileChange]) -> Verdict:
        """`paths` are those of the changed files that the check has a say on."""
        try:
            now = await self._run_now(check, paths)
        except (OSError, ToolError) as error:
            return Verdict("broken", reason=str(error))
        if now.breakdown:
            return Verdict("broken", output=now.output, reason=now.breakdown)
        if now.passed:
            return Verdict("clean")
        if check in self._before and not now.is_worse_than(self._before[check]):
            return Verdict("old", now.problems, now.output)
        try:
            return await self._compare(check, paths, changes, now)
        except (OSError, ToolError, UsageError):
            return Verdict("unsure", now.problems, now.output)

    async def _run_now(self, check: NamedCheck, paths: Sequence[str]) -> _Run:
        self._announce(f"Checking {check.title}")
        if not check.needs_copy:
            return await self._run(self._workspace, check, paths)
        async with self._workspace.copied() as copy:
            return await self._run(copy, check, paths)

    async def _compare(
        self, check: NamedCheck, paths: Sequence[str], changes: Sequence[FileChange], now: _Run
    ) -> Verdict:
        unsure = Verdict("unsure", now.problems, now.output)
        if installs_packages(check.command):
            return unsure
        self._announce(f"Checking {check.title} in a copy, without the changes")
        snapshots = self._workspace.snapshots
        old: Files = {change.path: text_of(change.before, snapshots) for change in changes}
        async with self._workspace.copied() as copy:
            put_files(copy.root, old)
            before = await self._run(copy, check, paths)
            if before.breakdown:
                return unsure
            if now.problems and not now.is_worse_than(before):
                self._before[check] = before
                return Verdict("old", now.problems, now.output)
            # A copy lacks git's files and the caches, so it must show that it can tell the two states apart.
            put_files(copy.root, {change.path: text_of(change.after, snapshots) for change in changes})
            after = now if check.needs_copy else await self._run(copy, check, paths)
        if after.breakdown or after.passed or bool(after.problems) != bool(now.problems):
            return unsure
        if not after.is_worse_than(before):
            return unsure if now.problems else Verdict("old", (), now.output)
        return Verdict("new", tuple(new_problems(now.problems, before.problems)), now.output)

    async def _run(self, workspace: Workspace, check: NamedCheck, paths: Sequence[str]) -> _Run:
        root = workspace.root
        present = [path for path in paths if os.access(root / path, os.F_OK)]
        if check.takes_files and not present:
            return _Run(passed=True)
        line = check.line(present)
        if workspace is not self._workspace:
            line = for_copy(line, self._workspace.root, root, present)
        seconds = workspace.settings.test_timeout
        if check.is_detected:
            seconds = min(seconds, _MOST_DETECTED_SECONDS)
        finished = await workspace.shell.run(line, seconds)

        output = "\n".join(filter(None, (finished.hint, relative_to(root, finished.output))))
        if finished.exit_code == 0:
            return _Run(passed=True)
        if finished.exit_code is None:
            return _Run(output=output, breakdown=f"it took over {seconds:g} seconds")
        if finished.exit_code in _CANNOT_START:
            last_line = without_escapes(output).strip().rpartition("\n")[2]
            return _Run(output=output, breakdown=clip(last_line, 200) or "its program is missing")
        problems = await asyncio.to_thread(read_problems, finished.output, root, check.folder)
        if check.takes_files and problems:
            # A type checker follows imports, and so reaches old problems that it did not reach before.
            elsewhere = {problem.path for problem in problems} - set(present)
            unchanged = {path for path in elsewhere if os.access(root / path, os.F_OK)}
            problems = [problem for problem in problems if problem.path not in unchanged]
            return _Run(not problems, tuple(problems), output)
        return _Run(False, tuple(problems), output)
