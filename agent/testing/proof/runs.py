"""The runs that a judgement may draw on. Each extra one is made when first asked for, and only once."""

from collections.abc import Sequence

from agent.core.outcome import FileChange, SuiteRun
from agent.testing.proof.edits import Edit, text_of
from agent.testing.proof.roll_call import RollCall
from agent.testing.proof.trial import Trials
from agent.workspace.snapshots import Snapshots


class Runs:
    """Holds for one state of the files: that on which `last` was run."""

    def __init__(
        self,
        first: SuiteRun | None,
        last: SuiteRun,
        changes: Sequence[FileChange],
        snapshots: Snapshots,
        trials: Trials,
    ):
        self.first = first
        """The run before any change, if there was one."""
        self.last = last
        self._changes = changes
        self._snapshots = snapshots
        self._trials = trials
        self._by_name: RollCall | None = None
        self._before_changes: RollCall | None = None
        self._tried_before_changes = False

    async def by_name(self) -> RollCall:
        if self._by_name is None:
            self._by_name = await self._trials.in_place()
        return self._by_name

    async def before_changes(self) -> RollCall | None:
        """The first run made up for, or made again by name."""
        if not self._changes:
            return await self.by_name()
        if not self._tried_before_changes:
            self._tried_before_changes = True
            files = {change.path: text_of(change.before, self._snapshots) for change in self._changes}
            self._before_changes = await self._trials.in_copy(files, "without any of the changes")
        return self._before_changes

    async def with_old_tests(self, edits: Sequence[Edit]) -> RollCall | None:
        files = {edit.path: edit.old for edit in edits}
        return await self._trials.in_copy(files, "with the tests as they were", keeps_code=True)

    async def plain_copy(self) -> RollCall | None:
        return await self._trials.in_copy({}, "to see that they work there", keeps_code=True)

    def are_all_that_changed(self, edits: Sequence[Edit]) -> bool:
        """Whether taking these back leaves the files just as they were at first."""
        put_back = {edit.path: edit.old for edit in edits}
        return all(
            change.path in put_back and put_back[change.path] == text_of(change.before, self._snapshots)
            for change in self._changes
        )
