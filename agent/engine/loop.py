"""The ReAct loop: the work on one message from the user, from the first request to the last."""

from collections import deque
from dataclasses import dataclass

from agent.engine.budget import Budget
from agent.engine.calls import CallRunner
from agent.engine.changes import changes_in, task_changes
from agent.engine.guards import NUDGE_AFTER, STOP_AFTER, LoopGuard, fall_back_if_due
from agent.engine.inputs.on_need import offer_tools
from agent.engine.requests import Requester
from agent.engine.runtime import Delegate, Runtime
from agent.engine.workflows.base import Stop, Workflow
from agent.events import ClosingWords, Observation, Reply, UserMessage

_MOST_REMINDERS = 2


@dataclass(frozen=True)
class Steering:
    """A message that the user sent while the agent was at work, with what it points at."""

    message: UserMessage
    observations: tuple[Observation, ...] = ()


class Loop:
    """Asks the model and runs its calls until the workflow or a guard says stop."""

    def __init__(
        self,
        runtime: Runtime,
        requester: Requester,
        workflow: Workflow,
        budget: Budget,
        delegate: Delegate | None = None,
    ):
        self.answer = ""
        """The model's last words to the user."""
        self.steering: deque[Steering] = deque()
        self._runtime = runtime
        self._recorder = runtime.recorder
        self._requester = requester
        self.workflow = workflow
        self._budget = budget
        self._calls = CallRunner(runtime, budget, delegate)
        self._guard = LoopGuard()
        self._reminders = 0
        self._warned_of_budget = False

    async def run(self) -> Stop:
        await self.workflow.open()
        stop = await self.workflow.before_first_turn(self._requester, self._budget)
        stop = await self._past_hooks(stop, stop.answer if stop else "")
        was_steered = await self._hear_steering()
        if stop and not was_steered:
            self.answer = stop.answer
            return stop
        while True:
            reply = await self._requester.next_reply(self._budget)
            if reply.calls:
                stop = await self._run_calls(reply)
            else:
                stop = await self._take_answer(reply)
            was_steered = await self._hear_steering()
            if stop and not was_steered:
                return stop
            self._warn_of_budget()
            fall_back_if_due(self._recorder, self._runtime.settings)

    async def _hear_steering(self) -> bool:
        """Says whether the model has a new message to read."""
        hooks = self._runtime.hooks
        has_heard = False
        while self.steering:
            steering = self.steering.popleft()
            notices = await hooks.on_steering(steering.message) if hooks else []
            if notices is None:
                continue
            has_heard = True
            for event in (steering.message, *notices):
                self._recorder.emit(event)
            offer_tools(self._runtime)
            for observation in steering.observations:
                self._recorder.deliver(observation)
        return has_heard

    async def _past_hooks(self, stop: Stop | None, answer: str) -> Stop | None:
        """However the workflow came to end the task, the user's hooks have the last word."""
        hooks = self._runtime.hooks
        if stop is None or hooks is None or self.workflow.is_delegated:
            return stop
        is_accepted = stop.status in ("done", "unverified")
        events_before = len(self._recorder.events)
        if await hooks.hold_back_end(answer, may_go_on=is_accepted):
            return None
        if is_accepted and changes_in(self._recorder.events[events_before:], with_uncertain=True):
            # A hook has changed files since they were checked.
            return await self.workflow.after_closing_words()
        return stop

    async def _run_calls(self, reply: Reply) -> Stop | None:
        self._reminders = 0
        start = len(self._recorder.journal)
        results = await self._calls.run(reply.calls)
        closing_words = results[-1].outcome.closing_words
        if await self._runtime.diagnostics.report(self._recorder.journal[start:]):
            # The model is to see the new errors before its work is judged.
            stop = None
        elif closing_words:
            stop = await self._take_closing_words(closing_words)
        else:
            stop = await self._past_hooks(await self.workflow.after_calls(), "")
        if stop:
            return stop
        self._guard.observe(results)
        if self.workflow.start_over(reply, results, repeating=self._guard.stale_steps > 0):
            self._guard = LoopGuard()
        if not self._runtime.policy.loop_guard:
            return None
        if self._guard.stale_steps >= STOP_AFTER:
            names = ", ".join(dict.fromkeys(result.call.name for result in results))
            return Stop("loop", f"The model kept repeating calls ({names}) with the same results.")
        if self._guard.stale_steps == NUDGE_AFTER:
            self._recorder.notify("loop")
        return None

    async def _take_closing_words(self, text: str) -> Stop | None:
        """They were written before the check, so nobody is shown them if it fails."""
        stop = await self._past_hooks(await self.workflow.after_closing_words(), text)
        if stop and stop.status in ("done", "unverified"):
            self.answer = text
            self._recorder.emit(ClosingWords(text))
        return stop

    async def _take_answer(self, reply: Reply) -> Stop | None:
        if self.workflow.start_over(reply, [], repeating=False):
            self._guard = LoopGuard()
            return None
        self.answer = reply.text.strip()
        if (reply.cut_short or not self.answer) and self._reminders < _MOST_REMINDERS:
            self._reminders += 1
            self._recorder.notify("cut_short" if reply.cut_short else "empty")
            return None
        if reply.cut_short:
            advice = "" if self.answer else " It thinks past that limit: raise it, or lower --effort."
            return Stop(
                "not_fixed", f"The model's replies keep hitting max_completion_tokens_per_turn.{advice}"
            )
        if not self.answer and not task_changes(self._recorder.events):
            return Stop("not_fixed", "The model gave no answer, and changed nothing.")
        return await self._past_hooks(await self.workflow.after_answer(), self.answer)

    def _warn_of_budget(self) -> None:
        if not self._warned_of_budget and self._budget.nearly_spent():
            self._warned_of_budget = True
            self._recorder.notify("budget")
