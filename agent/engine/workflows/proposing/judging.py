"""Says what a run of the tests means for a candidate."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import PurePath

from agent.core.outcome import Failure, SuiteRun
from agent.engine.workflows.proposing.cases import short_message
from agent.events import Verdict

_UNKNOWN_NAME = re.compile(
    r"is not defined|undefined: |cannot find (?:value|function|symbol|name)", re.IGNORECASE
)
# Addresses, temporary paths, clock times and durations.
_DIFFERS_BY_RUN = re.compile(r"0x[\da-f]+|/tmp/[^\s'\"]*|\d+:\d\d[\d:.]*|[\d.]+ ?m?s\b")


@dataclass(frozen=True)
class Finding:
    """A verdict on one candidate."""

    verdict: Verdict
    detail: str = ""
    """For people."""
    lesson: str = ""
    """For the model, if it has gone wrong in a new way that it might correct."""
    is_near: bool = False
    """The miss looks easy to mend: the test that the model was shown passes, or a name is unknown."""
    gets_further: bool = False
    """It breaks nothing, and the test that the model was shown fails at a later line."""


def failing(run: SuiteRun) -> set[str]:
    return {failure.name for failure in run.failures}


def judge(
    run: SuiteRun, before: SuiteRun, wanted: set[str], target: Failure, changed: Collection[str] = ()
) -> Finding:
    """`wanted` are the failures that the task is about, and `target` is the one that the model was shown."""
    if run.exit_code is None:
        return Finding("failed", "The tests ran out of time.")
    breaks_nothing = run.passed or (run.complete and not run.filtered and failing(run) <= failing(before))
    if breaks_nothing and _runs_fewer_tests(run, before):
        return Finding("refused", "Fewer tests run.")
    if breaks_nothing and not failing(run) & wanted:
        return Finding("passed", run.summary)
    if breaks_nothing and failing(run) & wanted < failing(before) & wanted:
        return Finding("improved", run.summary)
    lesson = _lesson(run, before, target)
    is_near = target.name not in failing(run) or bool(_UNKNOWN_NAME.search(lesson))
    gets_further = breaks_nothing and fails_later(run, target, changed)
    return Finding("failed", run.summary, lesson, is_near, gets_further)


def fails_later(run: SuiteRun, target: Failure, changed: Collection[str]) -> bool:
    """Whether the target now fails further down. Lines of the `changed` files have moved, so tell nothing."""
    now = _same_test(run, target)
    if not (now and now.locations and target.locations):
        return False
    here = now.locations[0]
    before = target.locations[0]
    has_moved = any(PurePath(path).name == PurePath(here.path).name for path in changed)
    return not has_moved and here.path == before.path and here.line > before.line


def _same_test(run: SuiteRun, target: Failure) -> Failure | None:
    return next((failure for failure in run.failures if failure.name == target.name), None)


def _runs_fewer_tests(run: SuiteRun, before: SuiteRun) -> bool:
    if before.tally is None or any(failure.stands_in for failure in before.failures):
        return False
    return run.tally is None or run.tally.ran < before.tally.ran


def _lesson(run: SuiteRun, before: SuiteRun, target: Failure) -> str:
    now = _same_test(run, target)
    if now is None:
        now = next((failure for failure in run.failures if failure.name not in failing(before)), None)
    elif _gist(now) == _gist(target):
        return ""
    return f"{now.name} fails:\n{short_message(now)}" if now else ""


def _gist(failure: Failure) -> str:
    return _DIFFERS_BY_RUN.sub("", short_message(failure))
