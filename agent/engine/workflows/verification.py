"""The model's word is not proof: when it stops, the formatter, the linter and the tests have theirs."""

import asyncio
from dataclasses import dataclass, replace
from typing import Literal

from agent.code.syntax.languages import language_of
from agent.core.outcome import Outcome, SuiteRun
from agent.core.resources import phrases
from agent.engine.runtime import Runtime
from agent.engine.workflows.checking import Checker
from agent.engine.workflows.opening import unrelated_to_task
from agent.engine.workflows.tidying import format_changes, lint_changes
from agent.engine.workflows.work import Work, run_before_unaccepted_work, work_to_judge
from agent.events import Observation
from agent.testing.changes import listed
from agent.testing.names import is_named_in
from agent.testing.proof.judge import Doubt, Judge
from agent.testing.proof.permission import read_permission
from agent.testing.proof.runs import Runs
from agent.testing.proof.trial import Trials
from agent.testing.withheld import advice


@dataclass(frozen=True)
class Check:
    """What the formatter, the linter and the tests said of the work."""

    tests: Literal["passed", "failed", "known_failures", "not_run"]
    problem: str = ""
    """For people; empty when the work is accepted."""
    handback: Outcome | None = None
    """For the model. None where it could do nothing about the problem."""
    unverified: str = ""
    """Why accepted work has no proof."""
    blamed_files: tuple[str, ...] = ()
    """Changes to tests without which they would fail."""


class Verifier:
    """Checks the work, and records what it found."""

    def __init__(self, runtime: Runtime, accepts_unrelated_failures: bool):
        self._runtime = runtime
        self._recorder = runtime.recorder
        self._suite = runtime.suite
        self._accepts_unrelated_failures = accepts_unrelated_failures
        self._runs: Runs | None = None
        self._checker = Checker(runtime)

    async def check(self, hand_back: bool) -> Check:
        """If the work fails, `hand_back` tells the model why."""
        check, new_evidence = await self._examine()
        self._suite.mark_checked()
        handback = check.handback if hand_back else None
        # A handback holds the run itself, unless that run was green.
        if new_evidence and (handback is None or new_evidence.ok):
            self._recorder.deliver(Observation("check", new_evidence), show=False)
        if handback:
            self._recorder.deliver(Observation("check", handback))
        # Checks can be slow, so they wait until nothing else is wrong.
        return check if check.problem else await self._with_named_checks(check, hand_back)

    async def _with_named_checks(self, accepted: Check, hand_back: bool) -> Check:
        findings = await self._checker.examine(hand_back)
        if findings.handback:
            self._recorder.deliver(Observation("checks", findings.handback), show=hand_back)
        if findings.problems:
            return Check(accepted.tests, "\n".join(findings.problems), findings.handback)
        if findings.not_run:
            return replace(accepted, unverified=f"Checks that were not run: {', '.join(findings.not_run)}.")
        return accepted

    async def _examine(self) -> tuple[Check, Outcome | None]:
        """The verdict, and any evidence for it that the journal does not hold yet."""
        await format_changes(self._runtime)
        if complaint := await lint_changes(self._runtime):
            return Check("not_run", f"{self._runtime.settings.lint} fails", complaint), complaint
        await self._runtime.aim_tests()
        if self._suite.command is None:
            return Check("not_run", unverified="No test command is set or was found."), None
        await self._suite.look_at_disk()
        known = self._suite.current
        outcome = known or await self._runtime.run_tests()
        # Someone may have saved code after the tests had read it.
        if outcome.ok and any(map(language_of, self._suite.written_during_run)):
            outcome = await self._runtime.run_tests()
        is_new = outcome is not known
        return await self._judge(outcome, is_new), outcome if is_new else None

    async def _judge(self, outcome: Outcome, is_new: bool) -> Check:
        run = outcome.tests
        assert run
        work = await asyncio.to_thread(work_to_judge, self._runtime)
        runs = self._runs_for(run, work)
        if outcome.ok:
            return await self._prove(Check("passed"), work, runs)
        if self._suite.is_beyond_whole and await _never_could_run(runs):
            return Check("not_run", unverified=f"`{run.command}` did not work before the change either.")
        if self._runtime.settings.known_failures and self._has_only_known_failures(run):
            if not work.changes:
                return Check("failed", f"No file was changed, and the tests still fail: {run.summary}")
            return await self._prove(Check("known_failures"), work, runs)
        if work.changes and not run.withheld and await self._has_only_unrelated_failures(runs):
            if self._accepts_unrelated_failures or self._suite.is_beyond_whole:
                return await self._prove(Check("known_failures"), work, runs)
            return Check("failed", _unrelated(run))
        return self._failed(outcome, is_new)

    def _runs_for(self, run: SuiteRun, work: Work) -> Runs:
        """Extra runs are kept for as long as the run that they were made to explain."""
        if self._runs is None or self._runs.last is not run:
            runtime = self._runtime
            trials = Trials(runtime.workspace, runtime.settings, run.command, runtime.show_progress)
            self._runs = Runs(work.first_run, run, work.changes, runtime.workspace.snapshots, trials)
        return self._runs

    async def _prove(self, accepted: Check, work: Work, runs: Runs) -> Check:
        doubt = await Judge(runs, work.edits, read_permission(work.request), work.launch).doubt()
        if doubt is None:
            return accepted
        if doubt.kind != "unverified":
            return _refused(doubt)
        if self._runtime.settings.require_tests:
            return Check("not_run", doubt.reason)
        return Check("not_run", unverified=doubt.reason)

    def _has_only_known_failures(self, now: SuiteRun) -> bool:
        before = run_before_unaccepted_work(self._runtime)
        task = self._recorder.transcript.state.open_request
        is_named = any(is_named_in(task, failure) for failure in now.failures)
        return not is_named and _failed_before(now, before)

    async def _has_only_unrelated_failures(self, runs: Runs) -> bool:
        now = runs.last
        before = run_before_unaccepted_work(self._runtime) if runs.first else None
        if not now.complete or (before and not _failed_before(now, before)):
            return False
        if len(await unrelated_to_task(self._runtime, now.failures)) < len(now.failures):
            return False
        if before is None and (made_up_for := await runs.before_changes()):
            before = made_up_for.run
        return _failed_before(now, before)

    def _failed(self, outcome: Outcome, is_new: bool) -> Check:
        run = outcome.tests
        assert run
        cause = run.summary or outcome.text.partition("\n")[0]
        problem = "\n".join(filter(None, (f"The tests fail: {cause}", advice(run.withheld))))
        words = phrases("notices")
        if is_new or self._recorder.transcript.state.failure is None:
            handback = replace(outcome, parts=(words["tests_failed"].format(report=outcome.text),))
        else:
            handback = replace(outcome, parts=(words["nothing_changed"],), tests=None)
        return Check("failed", problem, handback)


async def _never_could_run(runs: Runs) -> bool:
    """A package's tests may lack their runner or their dependencies, which is no fault of the work."""
    if not all(failure.stands_in for failure in runs.last.failures):
        return False
    before = await runs.before_changes()
    if before is None:
        return True
    return not before.run.passed and all(failure.stands_in for failure in before.run.failures)


def _failed_before(now: SuiteRun, before: SuiteRun | None) -> bool:
    """A run that did not reach its end may hide anything, so both must be complete."""
    if not (before and before.complete and now.complete and now.failures):
        return False
    return {failure.name for failure in now.failures} <= {failure.name for failure in before.failures}


def _unrelated(run: SuiteRun) -> str:
    return (
        f"Only tests that failed before, and seem unrelated to the task, still fail: {listed(run.failures)}. "
        "--known-failures accepts them."
    )


def _refused(doubt: Doubt) -> Check:
    text = phrases("notices")[doubt.kind].format(reason=doubt.reason, report=doubt.report)
    problem = f"{doubt.reason[0].upper()}{doubt.reason[1:]}."
    if doubt.kind == "weakened":
        problem += ' If they are meant to change, say so in the task, as in "update the tests".'
    return Check("failed", problem, Outcome((text,), ok=False), blamed_files=doubt.paths)
