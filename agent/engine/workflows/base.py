"""What the loop asks of a workflow."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

from agent.engine.budget import Budget
from agent.engine.requests import Requester
from agent.engine.runtime import Runtime
from agent.engine.workflows.verification import Check
from agent.events import Reply, Status, ToolResult


@dataclass(frozen=True)
class Stop:
    """Why the loop ended."""

    status: Status
    reason: str = ""
    answer: str = ""
    """For the user, where the workflow has one and the loop got none."""


class Workflow:
    """Opens, checks and ends one task. As it stands here, it takes the model's first answer as the end."""

    tool_groups: ClassVar[tuple[str, ...]]
    """What is mounted, unless the user or the policy chooses."""
    tools_can_be_chosen: ClassVar[bool] = True
    read_only: ClassVar[bool] = False
    is_delegated: ClassVar[bool] = False
    """It is a sub-agent's, so its end is not the end of the user's task."""
    can_plan: ClassVar[bool] = True
    """Whether plan mode may last into this workflow."""

    def __init__(self, runtime: Runtime):
        self.runtime = runtime
        self.last_check = Check("not_run")

    async def open(self) -> None:
        """Adds to the user's message whatever the model would otherwise have to ask for."""

    async def before_first_turn(self, requester: Requester, budget: Budget) -> Stop | None:
        """May do the task in a way of its own, with requests that are no part of the conversation."""
        return None

    async def after_calls(self) -> Stop | None:
        """May end the task before the model does."""
        return None

    async def after_answer(self) -> Stop | None:
        """The model says that it is done. With None the loop goes on, so the model must be told why."""
        return Stop("done")

    async def after_closing_words(self) -> Stop | None:
        """As `after_answer`, for an answer that came together with calls."""
        return await self.after_answer()

    def start_over(self, reply: Reply, results: Sequence[ToolResult], repeating: bool) -> bool:
        """May throw away the attempt so far. Says whether it did."""
        return False
