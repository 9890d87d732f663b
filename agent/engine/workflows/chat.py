"""A message in a conversation."""

from agent.core.errors import ToolError
from agent.engine.workflows.base import Stop
from agent.engine.workflows.editing import EditingWorkflow
from agent.engine.workflows.opening import open_with_words
from agent.permissions.requests import RunTests

# The user is there to say whether a failure matters.
_MOST_HANDBACKS = 1


class Chat(EditingWorkflow):
    """Checks the work only if files have changed, and only if the user lets the tests run."""

    accepts_unrelated_failures = True

    async def open(self) -> None:
        await open_with_words(self.runtime)

    async def after_answer(self) -> Stop | None:
        if not await self._needs_check():
            return Stop("done")
        return await self.judge_answer(min(self.runtime.policy.max_handbacks, _MOST_HANDBACKS))

    async def _needs_check(self) -> bool:
        suite = self.runtime.suite
        if not suite.awaits_check:
            return bool(self.last_check.problem)
        await self.runtime.aim_tests()
        if suite.command:
            try:
                await self.runtime.gate.admit(RunTests(suite.command))
            except ToolError:
                return False
        return True
