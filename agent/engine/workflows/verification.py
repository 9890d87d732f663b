"""The model's word is not proof: when it stops, the formatter, the linter and the tests have theirs."""

import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from agent.core.outcome import Failure, Outcome, SuiteRun
from agent.core.resources import phrases
from agent.engine.changes import ChangeTracker, task_changes
from agent.engine.recorder import Recorder
from agent.events import Alert, Event, Observation, Progress, Result
from agent.testing.logs.compact import compact_command
from agent.tools.base import ToolContext
from agent.tools.run_test import run_test
from agent.workspace.shell import Finished


@dataclass(frozen=True)
class Verdict:
    tests: Literal["passed", "failed", "known_failures", "not_run"]
    problem: str = ""
    """For people; empty when the work is accepted."""
    evidence: Outcome | None = None
    """For the model, and the journal."""


class Verifier:
    def __init__(self, recorder: Recorder, context: ToolContext, tracker: ChangeTracker):
        self._recorder, self._context, self._tracker = recorder, context, tracker

    async def check(self, tested: tuple[int, Outcome] | None) -> Verdict:
        """`tested` is the last run of the whole suite, which stands if nothing has changed since."""
        if complaint := await self._tidy():
            return complaint
        if self._context.test_command is None:
            return Verdict("not_run")
        if tested and tested[0] == self._tracker.revision:
            outcome = tested[1]
        else:
            self._recorder.emit(Progress(f"Running {self._context.test_command}"))
            outcome = await self._tracker.running(lambda: run_test(self._context), "tests")
        assert outcome.tests
        if outcome.ok:
            return Verdict("passed", evidence=outcome)
        if self._context.settings.known_failures and self._only_known(outcome.tests):
            return Verdict("known_failures", evidence=outcome)
        cause = outcome.tests.summary or outcome.text.partition("\n")[0]
        return Verdict("failed", f"The tests fail: {cause}", outcome)

    def _only_known(self, after: SuiteRun) -> bool:
        """A run that did not reach its end may hide anything, so both must be complete."""
        before = _baseline(self._recorder.events)
        if not (before and before.complete and after.complete):
            return False
        task = self._recorder.transcript.state.open_request
        known = {failure.name for failure in before.failures if not names(task, failure)}
        return all(failure.name in known for failure in after.failures)

    async def _tidy(self) -> Verdict | None:
        settings = self._context.settings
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
                report = compact_command(finished.output, self._context.policy.result_tokens)
                text = phrases("notices")["lint_failed"].format(command=settings.lint, report=report)
                return Verdict("not_run", f"{settings.lint} fails", Outcome((text,), False, finished.output))
        return None

    async def _run_on_changes(self, command: str) -> Finished | None:
        changes = task_changes(self._recorder.events)
        paths = [change.path for change in changes if change.after]
        if not paths:
            return None
        files = shlex.join(f"./{path}" if path.startswith("-") else path for path in paths)
        line = command.replace("{files}", files) if "{files}" in command else f"{command} {files}"
        self._recorder.emit(Progress(f"Running {line}"))
        return await self._context.shell.run(line, self._context.settings.test_timeout)


def _baseline(events: Sequence[Event]) -> SuiteRun | None:
    """The first test run since work was last accepted: what an unfinished task broke is no known failure."""
    first = None
    for event in reversed(events):
        if isinstance(event, Result) and event.exit_code == 0 and first:
            break
        if isinstance(event, Observation) and event.source == "opening":
            first = event.outcome.tests
    return first


def handback(evidence: Outcome, already_seen: bool) -> Outcome:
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
