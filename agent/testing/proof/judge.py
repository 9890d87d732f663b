"""Sets the last run beside the first, and asks for more runs only where those two leave a doubt."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from agent.core.outcome import Failure, SuiteRun, Tally
from agent.testing.changes import listed
from agent.testing.proof.edits import Edit
from agent.testing.proof.permission import Permission
from agent.testing.proof.roll_call import RollCall
from agent.testing.proof.runs import Runs
from agent.testing.proof.scripts import Launch
from agent.testing.reading import UNNAMED

_FILES_NAMED = 3
_IDS_HOLD_FILES = ("pytest", "unittest")
"""Runners whose ids say which file a test is in."""


@dataclass(frozen=True)
class Doubt:
    """Why a green run is no proof."""

    kind: Literal["not_run", "weakened", "hidden_failure", "unverified"]
    """All but the last mean that the work is not done."""
    reason: str
    report: str = ""
    """The failures that the last run did not show."""
    paths: tuple[str, ...] = ()
    """The changed files that made the tests pass."""


class Judge:
    """Judges one run in which nothing failed, or only what the user accepts."""

    def __init__(self, runs: Runs, edits: Sequence[Edit], permission: Permission, launch: Launch):
        self._runs = runs
        self._edits = edits
        self._permission = permission
        self._launch = launch
        self._last = runs.last
        self._first = runs.first
        self._alters_tests = not all(edit.only_adds for edit in edits)

    async def doubt(self) -> Doubt | None:
        """None if the run is proof."""
        if self._first is None and self._needs_first_run():
            earlier = await self._runs.before_changes()
            self._first = earlier.run if earlier else None
        about_counts = await self._check_that_tests_ran()
        if about_counts and about_counts.kind != "unverified":
            return about_counts
        return await self._check_with_old_tests() or about_counts

    def _needs_first_run(self) -> bool:
        is_silent = bool(self._launch.runners) and not (self._last.complete and self._last.runner)
        return self._alters_tests or is_silent or bool(self._unasked("support"))

    @property
    def _mended(self) -> list[Failure]:
        """What failed at first, and does not now."""
        if self._first is None or self._first.passed:
            return []
        failing = {failure.name for failure in self._last.failures}
        return [failure for failure in self._first.failures or [UNNAMED] if failure.name not in failing]

    async def _check_that_tests_ran(self) -> Doubt | None:
        now = self._last.tally
        if now is None:
            if not self._needs_counts():
                return None
            roll = await self._runs.by_name()
            if roll.run.failures and self._last.passed:
                return Doubt("hidden_failure", "the tests fail, though the command exits with 0", roll.report)
            now = roll.run.tally
        if now is None:
            return await self._without_counts()
        if not now.ran:
            return await self._with_nothing_run(now)
        return await self._check_failing_tests(now) or await self._check_other_tests(now)

    def _needs_counts(self) -> bool:
        if self._last.complete and self._last.runner and not (self._mended or self._alters_tests):
            return False
        counted_at_first = self._first is not None and self._first.tally is not None
        return bool(counted_at_first or self._launch.runners or self._last.runner == "go")

    async def _first_tally(self) -> Tally | None:
        if self._first is not None and self._first.tally is not None:
            return self._first.tally
        earlier = await self._runs.before_changes()
        return earlier.run.tally if earlier else None

    async def _without_counts(self) -> Doubt | None:
        before = await self._first_tally()
        if not (before or self._launch.runners):
            return None
        has_excuse = self._launch.may_hide_output and not self._unasked("script")
        if before and not has_excuse and not self._permission.changes_setup:
            return Doubt("not_run", "the test run ends without reporting any result")
        return Doubt("unverified", "The test command exits with 0, but does not say that any test ran.")

    async def _with_nothing_run(self, now: Tally) -> Doubt:
        before = await self._first_tally()
        had_tests = (before and before.ran) or (self._mended and (self._alters_tests or now.skipped))
        is_asked = self._permission.covers_skipping and all(map(self._permission.may_remove, self._mended))
        if had_tests and not is_asked:
            return Doubt("not_run", "no test runs any more")
        return Doubt("unverified", "No test ran.")

    async def _check_failing_tests(self, now: Tally) -> Doubt | None:
        owed = [failure for failure in self._mended if not self._permission.may_remove(failure)]
        if not owed or self._first is None:
            return None
        before = self._first.tally
        # Counts settle it, unless the first run did not get to every test.
        is_settled = before and now.ran >= before.ran and now.skipped <= before.skipped
        if is_settled and not any(failure.stands_in for failure in owed):
            return None
        roll = await self._runs.by_name()
        if roll.run.exit_code is None:
            return Doubt("unverified", "The tests ran out of time when they were run by name.")
        lost = [failure for failure in owed if await self._is_lost(failure, roll, now)]
        if [failure.name for failure in lost] == [UNNAMED.name]:
            return Doubt("not_run", "fewer tests run than before")
        return Doubt("not_run", f"what failed before does not run now: {listed(lost)}") if lost else None

    async def _is_lost(self, failure: Failure, roll: RollCall, now: Tally) -> bool:
        fate = roll.fate_of(failure)
        if fate != "absent":
            return fate == "skipped"
        before = await self._first_tally()
        if before is None:
            return False
        skips_more = bool(roll.passed) and now.skipped > before.skipped
        if failure.name == UNNAMED.name:
            return now.ran < before.ran and not self._permission.covers_skipping
        if failure.stands_in and roll.passed and roll.run.runner in _IDS_HOLD_FILES:
            # A file that did not load need not hold any test, so its absence alone means nothing.
            may_be_hidden = skips_more or bool(self._edits)
            return "test" in failure.name and may_be_hidden and not self._moves_a_file()
        # A test that is absent while as many run as before has been renamed.
        saw_every_test = self._first is not None and self._first.complete
        return now.ran < before.ran or (saw_every_test and skips_more)

    def _moves_a_file(self) -> bool:
        deletes = any(edit.old and not edit.new_tests for edit in self._edits)
        return deletes and any(edit.old is None and edit.kind == "tests" for edit in self._edits)

    async def _check_other_tests(self, now: Tally) -> Doubt | None:
        if self._permission.covers_skipping or self._first is None:
            return None
        before = await self._first_tally() if self._alters_tests else self._first.tally
        if before is None:
            return None
        skips_more = now.skipped > before.skipped
        if now.ran < before.ran:
            # Cases that are made from the code's own data come and go with it. Node forgives an early exit.
            follows_code = not self._alters_tests and self._last.runner != "node"
            has_cause = follows_code or self._permission.covers_passing_tests
            if skips_more or not has_cause:
                return Doubt("not_run", f"only {now.ran} of the {before.ran} tests still run")
        elif skips_more and self._alters_tests and (earlier := await self._runs.before_changes()):
            silenced = earlier.passed & (await self._runs.by_name()).skipped
            if silenced:
                names = listed(map(Failure, sorted(silenced)))
                return Doubt("not_run", f"what passed before is skipped now: {names}")
        return None

    def _unasked(self, *kinds: str) -> list[Edit]:
        return [edit for edit in self._edits if edit.kind in kinds and not self._is_accepted(edit)]

    def _is_accepted(self, edit: Edit) -> bool:
        if edit.kind in ("settings", "script") and self._permission.changes_setup:
            return True
        if edit.kind != "tests" and (self._permission.mentions(edit.path) or edit.is_new_data):
            return True
        return any(edit.repairs(failure) for failure in self._mended)

    async def _check_with_old_tests(self) -> Doubt | None:
        """However the tests were changed, a true fix passes them as they were."""
        owed = [failure for failure in self._mended if not self._permission.may_change(failure)]
        edits = self._unasked("tests", "support", "settings", "script") if owed else self._unasked("script")
        if self._first is None and self._alters_tests and not self._permission.covers_passing_tests:
            return Doubt("unverified", "Tests were changed, and could not be run as they were before.")
        if not edits:
            return None
        altered = [edit for edit in edits if not edit.only_adds]
        paths = tuple(edit.path for edit in altered or edits)
        files = ", ".join(paths[:_FILES_NAMED]) + (" and more" if len(paths) > _FILES_NAMED else "")
        weakened = f"the tests pass only because of the changes to {files}"
        without_trial = Doubt("unverified", f"The tests could not be run without the changes to {files}.")
        if owed and self._runs.are_all_that_changed(edits):
            # The first run was the trial.
            without_trial = Doubt("weakened", weakened, f"Failed: {listed(owed)}", paths)

        trial = await self._runs.with_old_tests(edits)
        if trial is None or any(trial.fate_of(failure) == "skipped" for failure in owed):
            return without_trial if altered else None
        blamed = self._unexcused(trial.run, owed)
        if not blamed:
            return None
        # What also fails in a plain copy says nothing about the changes.
        plain = await self._runs.plain_copy()
        if plain is None or not blamed - _failing(plain.run):
            return without_trial if altered else None
        return Doubt("weakened", weakened, trial.report, paths)

    def _unexcused(self, trial: SuiteRun, owed: Sequence[Failure]) -> set[str]:
        failing = _failing(trial) - _failing(self._last)
        # Tests that the first run never reached cannot be said to have passed.
        reaches_more = trial.complete and self._first is not None and not self._first.complete
        if owed and self._permission.covers_passing_tests and not reaches_more:
            return failing & {failure.name for failure in owed}
        return failing


def _failing(run: SuiteRun) -> set[str]:
    if run.passed:
        return set()
    return {failure.name for failure in run.failures or [UNNAMED]}
