"""Holds work that has passed its tests against the named checks.

A check that the user set must have no new problem. One that was only detected tells the model of each new
problem once, and the user of what remains.
"""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, field

from agent.checks.choosing import choose_checks
from agent.checks.named import NamedCheck
from agent.checks.problems import condense
from agent.checks.running import CheckRunner, Verdict
from agent.core.display import counted
from agent.core.errors import ToolError
from agent.core.outcome import FileChange, Outcome
from agent.core.resources import phrases
from agent.engine.runtime import Runtime
from agent.engine.workflows.work import unaccepted_changes
from agent.events import Alert, Observation
from agent.permissions.requests import RunCheck
from agent.testing.logs.compact import compact_command

_ALERT_TOKENS = 150
_MOST_ADVICE = 2


@dataclass
class Findings:
    """What the checks have against the work."""

    problems: list[str] = field(default_factory=list)
    """For people. With none, the work stands."""
    reports: list[str] = field(default_factory=list)
    """For the model."""
    outputs: list[str] = field(default_factory=list)
    not_run: list[str] = field(default_factory=list)
    """Checks that the user set, and that were not permitted."""

    @property
    def handback(self) -> Outcome | None:
        if not self.reports:
            return None
        return Outcome(tuple(self.reports), ok=False, raw="\n".join(self.outputs))


class Checker:
    """Runs the checks of one task."""

    def __init__(self, runtime: Runtime):
        self._runtime = runtime
        self._recorder = runtime.recorder
        self._runner = CheckRunner(runtime.workspace, runtime.show_progress)
        self._given_up: set[NamedCheck] = set()
        self._advised: set[tuple[NamedCheck, frozenset[str]]] = set()
        self._times_advised = 0

    async def examine(self, may_hand_back: bool) -> Findings:
        runtime = self._runtime
        findings = Findings()
        changes = unaccepted_changes(runtime)
        paths = [change.path for change in changes]
        chosen = await asyncio.to_thread(choose_checks, runtime.workspace.root, runtime.settings, paths)
        may_advise = may_hand_back and self._times_advised < _MOST_ADVICE
        for check, files in chosen.items():
            if check in self._given_up:
                continue
            verdict = await self._verdict(check, files, changes, findings)
            if verdict is None:
                continue
            if verdict.kind in ("clean", "old"):
                self._record_pass(check, verdict)
            elif check.is_detected:
                self._advise(check, verdict, findings, may_advise)
            else:
                self._object(check, verdict, findings)
        self._times_advised += bool(findings.reports)
        return findings

    async def _verdict(
        self, check: NamedCheck, files: list[str], changes: Sequence[FileChange], findings: Findings
    ) -> Verdict | None:
        """None if the check may not run."""
        try:
            await self._runtime.gate.admit(RunCheck(check.line(files)))
        except ToolError:
            if check.is_detected:
                self._give_up(check, "it was not permitted")
            else:
                findings.not_run.append(check.title)
            return None
        async with self._runtime.tracker.testing():
            return await self._runner.judge(check, files, changes)

    def _record_pass(self, check: NamedCheck, verdict: Verdict) -> None:
        if verdict.kind == "clean":
            text = "passes"
        elif verdict.problems:
            text = f"nothing new, {counted(len(verdict.problems), 'old problem')}"
        else:
            text = "nothing new can be seen"
            self._warn(f"The check {check.title} fails, but it did so before the change too.")
        outcome = Outcome((f"{check.title}: {text}",), raw=verdict.output or None)
        self._recorder.deliver(Observation("checks", outcome), show=False)

    def _object(self, check: NamedCheck, verdict: Verdict, findings: Findings) -> None:
        if verdict.kind == "broken":
            findings.problems.append(f"The check {check.title} could not be run: {verdict.reason}")
            return
        findings.problems.append(_complaint(check, verdict))
        topic = "check_failed" if verdict.kind == "new" else "check_unsure"
        report = _report(verdict, self._runtime.policy.result_tokens // 2)
        findings.reports.append(phrases("notices")[topic].format(check=check.title, report=report))
        findings.outputs.append(verdict.output)

    def _advise(self, check: NamedCheck, verdict: Verdict, findings: Findings, may_advise: bool) -> None:
        advice = (check, frozenset(problem.gist for problem in verdict.problems))
        if verdict.kind == "broken":
            self._give_up(check, verdict.reason)
        elif verdict.kind == "unsure":
            self._give_up(check, "it fails, and a copy of the project could not show since when")
        elif may_advise and advice not in self._advised:
            self._advised.add(advice)
            self._object(check, verdict, findings)
        else:
            self._warn(_complaint(check, verdict))

    def _give_up(self, check: NamedCheck, reason: str) -> None:
        self._given_up.add(check)
        self._warn(f"The detected check {check.title} is left out: {reason}.")

    def _warn(self, text: str) -> None:
        self._recorder.emit(Alert(text))


def _complaint(check: NamedCheck, verdict: Verdict) -> str:
    is_counted = verdict.kind == "new" and verdict.problems
    finding = f"finds {counted(len(verdict.problems), 'new problem')}" if is_counted else "fails"
    return f"The check {check.title} {finding}:\n{_report(verdict, _ALERT_TOKENS)}"


def _report(verdict: Verdict, cap: int) -> str:
    if verdict.problems:
        return condense(verdict.problems, cap)
    return compact_command(verdict.output, cap).strip()
