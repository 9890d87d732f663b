"""What the workflows that change code have in common: the work is checked before it is accepted."""

from typing import ClassVar

from agent.engine.runtime import Runtime
from agent.engine.workflows.base import Stop, Workflow
from agent.engine.workflows.verification import Verifier


class EditingWorkflow(Workflow):
    """Hands failing work back to the model a few times, and then gives up."""

    tool_groups = ("read", "edit", "test", "shell", "plan", "note", "explore", "mcp", "web", "finish")
    accepts_unrelated_failures: ClassVar[bool] = False
    """Whether the work is done although tests fail that failed before and are about something else."""

    def __init__(self, runtime: Runtime):
        super().__init__(runtime)
        self.handbacks = 0
        self._verifier = Verifier(runtime, self.accepts_unrelated_failures)
        # The user may have changed files since the last run, so nothing from before it counts.
        runtime.suite.doubt()
        runtime.suite.mark_checked()

    async def after_closing_words(self) -> Stop | None:
        # With new edits they stand for a run of the tests, which a model may repeat as it needs.
        if self.runtime.suite.awaits_check:
            self.handbacks = 0
        return await self.after_answer()

    async def passes(self, hand_back: bool) -> bool:
        """Checks the work. If it fails, `hand_back` tells the model why."""
        self.last_check = await self._verifier.check(hand_back)
        return not self.last_check.problem

    async def judge_answer(self, most_handbacks: int) -> Stop | None:
        self.handbacks += 1
        may_try_again = self.handbacks <= most_handbacks
        if await self.passes(hand_back=may_try_again):
            return self.accepted()
        if may_try_again and self.last_check.handback:
            return None
        return Stop("not_fixed", self.last_check.problem)

    def accepted(self) -> Stop:
        reason = self.last_check.unverified
        return Stop("unverified", reason) if reason else Stop("done")
