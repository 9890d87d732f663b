"""The model's word is not proof: when it stops, the formatter, the linter and the tests have theirs."""

import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from agent.core.outcome import Failure, Outcome, SuiteRun
from agent.core.resources import phrases
from agent.engine.changes import task_changes
from agent.engine.runtime import Runtime
from agent.events import Alert, Event, Observation, Progress, Result
from agent.testing.logs.compact import compact_command
from agent.workspace.shell import Finished


@dataclass(frozen=True)
class Check:
    """What the formatter, the linter and the tests said of the work."""

    tests: Literal["passed", "failed", "known_failures", "not_run"]
    problem: str = ""
    """For people; empty when the work is accepted."""
    evidence: Outcome | None = None
    """For the model, and the journal."""
    is_news: bool = True
    """False if the evidence is a run that the journal holds already."""


class Verifier:
    """Checks the work, and records what it found."""

    def __init__(self, runtime: Runtime):
        self._runtime = runtime
        self._recorder = runtime.recorder
        self._suite = runtime.suite
        self._tracker = runtime.tracker

    async def check(self, hand_back: bool) -> Check:
        """If the work fails, `hand_back` tells the model why."""
        check = await self._tidy() or await self._test()
        self._suite.mark_checked()
        if check.evidence is None:
            return check
        if hand_back and check.problem:
            already_seen = not check.is_news and self._recorder.transcript.state.failure is not None
            self._recorder.deliver(Observation("check", _handback(check.evidence, already_seen)))
        elif check.is_news:
            self._recorder.deliver(Observation("check", check.evidence), show=False)
        return check

    async def _test(self) -> Check:
        if self._suite.command is None:
            return Check("not_run")
        await self._suite.look_at_disk()
        is_news = self._suite.current is None
        outcome = self._suite.current or await self._runtime.run_tests()
        assert outcome.tests
        if outcome.ok:
            return Check("passed", "", outcome, is_news)
        if self._runtime.settings.known_failures and self._only_known(outcome.tests):
            return Check("known_failures", "", outcome, is_news)
        cause = outcome.tests.summary or outcome.text.partition("\n")[0]
        return Check("failed", f"The tests fail: {cause}", outcome, is_news)

    def _only_known(self, after: SuiteRun) -> bool:
        """A run that did not reach its end may hide anything, so both must be complete."""
        before = _baseline(self._recorder.events)
        if not (before and before.complete and after.complete):
            return False
        task = self._recorder.transcript.state.open_request
        known = {failure.name for failure in before.failures if not names(task, failure)}
        return all(failure.name in known for failure in after.failures)

    async def _tidy(self) -> Check | None:
        settings = self._runtime.settings
        if settings.format:
            async with self._tracker.commanding():
                finished = await self._run_on_changes(settings.format)
            if finished and finished.exit_code != 0:
                self._recorder.emit(
                    Alert(f"{settings.format} failed: {compact_command(finished.output, 100)}")
                )
        if settings.lint:
            async with self._tracker.commanding():
                finished = await self._run_on_changes(settings.lint)
            if finished and finished.exit_code != 0:
                report = compact_command(finished.output, self._runtime.policy.result_tokens)
                text = phrases("notices")["lint_failed"].format(command=settings.lint, report=report)
                return Check("not_run", f"{settings.lint} fails", Outcome((text,), False, finished.output))
        return None

    async def _run_on_changes(self, command: str) -> Finished | None:
        changes = task_changes(self._recorder.events)
        paths = [change.path for change in changes if change.after]
        if not paths:
            return None
        files = shlex.join(f"./{path}" if path.startswith("-") else path for path in paths)
        line = command.replace("{files}", files) if "{files}" in command else f"{command} {files}"
        self._recorder.emit(Progress(f"Running {line}"))
        return await self._runtime.workspace.shell.run(line, self._runtime.settings.test_timeout)


def _baseline(events: Sequence[Event]) -> SuiteRun | None:
    """The first test run since work was last accepted: what an unfinished task broke is no known failure."""
    first = None
    for event in reversed(events):
        if isinstance(event, Result) and event.exit_code == 0 and first:
            break
        if isinstance(event, Observation) and event.source == "opening":
            first = event.outcome.tests
    return first


def _handback(evidence: Outcome, already_seen: bool) -> Outcome:
    """What to tell a model that stopped too soon."""
    if evidence.tests is None:
        return evidence
    text = phrases("notices")["nothing_changed" if already_seen else "tests_failed"].format(
        report=evidence.text
    )
    return replace(evidence, parts=(text,), tests=None if already_seen else evidence.tests)


def names(task: str, failure: Failure) -> bool:
    """Whether the task mentions this test: by its own name, or by its file or class taken as a whole."""
    parts = re.split(r"::| > | \u203a ", failure.name.partition("[")[0])
    spellings = {*parts, parts[0].rpartition("/")[2], parts[-1].partition(" (")[0].rpartition(".")[2]}
    # A plain word, such as the module name "tests", is no mention.
    telling = (s for s in spellings if s == failure.name or re.search(r"[\W_\d]|.[A-Z]", s))
    return any(re.search(rf"(?<!\w){re.escape(s)}(?!\w|::)", task) for s in telling if s)
