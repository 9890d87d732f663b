"""`agent fix`: change the code until the tests pass, with nobody at the keyboard."""

from collections.abc import Sequence

from agent.code.ranking.suspects import Evidence
from agent.core.outcome import Outcome
from agent.engine.changes import changes_in, current_task
from agent.engine.runtime import Runtime
from agent.engine.workflows.base import Stop
from agent.engine.workflows.editing import EditingWorkflow
from agent.engine.workflows.opening import (
    open_with_tests,
    open_with_words,
    opening_run,
    protect_failing_tests,
)
from agent.engine.workflows.restart import Restarter
from agent.events import Alert, Reply, ToolResult
from agent.testing.withheld import advice


class Fix(EditingWorkflow):
    """Opens with the failing tests, and ends when the tests say so."""

    # To resume a session as a fix is to accept its plan.
    can_plan = False

    def __init__(self, runtime: Runtime):
        super().__init__(runtime)
        self._stops_at_green = False
        """Test after every change, and end as soon as the tests pass."""
        self._restarter = Restarter(runtime)
        self.evidence: Evidence | None = None
        """What the opening found out. A resumed task has none."""

    async def open(self) -> None:
        first = await self._first_run()
        if first is None:
            await open_with_words(self.runtime)
        if first is None or first.tests is None or first.ok:
            return
        if first.tests.withheld:
            self.runtime.recorder.emit(Alert(advice(first.tests.withheld)))
        policy = self.runtime.policy
        self._stops_at_green = policy.stop_at_green and not self.runtime.settings.known_failures
        if policy.protect_failing_tests:
            protect_failing_tests(self.runtime, first.tests.failures)

    async def after_calls(self) -> Stop | None:
        if self._stops_at_green and self.runtime.suite.awaits_check and await self.passes(hand_back=True):
            return self.accepted()
        return None

    async def after_answer(self) -> Stop | None:
        return await self.judge_answer(self.runtime.policy.max_handbacks)

    def start_over(self, reply: Reply, results: Sequence[ToolResult], repeating: bool) -> bool:
        if self._stops_at_green and self._restarter.restart_if_stuck(reply, results, repeating):
            self.handbacks = 0
            return True
        return False

    async def _first_run(self) -> Outcome | None:
        """The tests as they were before any change. A resumed task has them in its journal."""
        if self.runtime.suite.command is None:
            return None
        task = current_task(self.runtime.recorder.events)
        if recorded := opening_run(task):
            return recorded
        settings = self.runtime.settings
        is_wanted = settings.first_test or settings.known_failures
        if is_wanted and not changes_in(task):
            first, self.evidence = await open_with_tests(self.runtime)
            return first
        return None
