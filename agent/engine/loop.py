"""The ReAct loop: the work on one message from the user, from the first request to the verdict."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from agent.core.errors import ToolError
from agent.engine.budget import Budget
from agent.engine.changes import task_changes
from agent.engine.guards import NUDGE_AFTER, STOP_AFTER, LoopGuard
from agent.engine.workbench import Workbench
from agent.engine.workflows.restart import start_over
from agent.engine.workflows.verification import Verdict, handback
from agent.events import Call, Observation, Reply, Status, ToolResult, UserMessage

_MOST_REMINDERS = 2


@dataclass(frozen=True)
class Ending:
    status: Status
    reason: str = ""


class Loop:
    def __init__(
        self,
        bench: Workbench,
        budget: Budget,
        steering: deque[UserMessage] | None = None,
        after_step: Callable[[], None] = lambda: None,
    ):
        self.answer = ""
        self.verdict = Verdict("not_run")
        self.until_green = False
        """Test after every change, and end as soon as the tests pass."""
        self._bench, self._recorder, self._budget = bench, bench.recorder, budget
        self._steering = deque() if steering is None else steering
        self._after_step = after_step
        self._guard = LoopGuard()
        self._checked_revision = bench.tracker.revision
        self._handbacks = self._reminders = self._restarts = 0
        self._patches: list[dict[str, Any]] = []
        self._tried = self._warned_of_budget = False

    async def run(self) -> Ending:
        while True:
            while self._steering:
                self._recorder.emit(self._steering.popleft())
            reply = await self._bench.requester.next_reply(self._budget)
            if reply.calls:
                ending = await self._after_calls(await self._bench.calls.run(reply.calls, self._budget))
            else:
                ending = await self._after_answer(reply)
            if ending and not self._steering:
                return ending
            self._warn_of_budget()
            self._after_step()

    async def _after_calls(self, results: list[ToolResult]) -> Ending | None:
        self._reminders, self._tried = 0, True
        changed = self._bench.tracker.revision != self._checked_revision
        if self.until_green and changed and await self._check(hand_back=True):
            return Ending("done")
        self._guard.observe(results)
        repeated = any(not result.outcome.ok and result.call.arguments in self._patches for result in results)
        self._patches += (result.call.arguments for result in results if "old" in result.call.arguments)
        if (repeated or self._guard.stale_steps) and self._start_over():
            return None
        if self._bench.context.policy.loop_guard:
            if self._guard.stale_steps >= STOP_AFTER:
                names = ", ".join(dict.fromkeys(result.call.name for result in results))
                return Ending("loop", f"The model kept repeating calls ({names}) with the same results.")
            if self._guard.stale_steps == NUDGE_AFTER:
                self._recorder.notify("loop")
        return None

    async def _after_answer(self, reply: Reply) -> Ending | None:
        # A first answer may be the right diagnosis, short of the call. That is worth a reminder.
        if (self._tried or reply.cut_short) and self._start_over():
            return None
        self._tried, self.answer = True, reply.text.strip()
        if (reply.cut_short or not self.answer) and self._reminders < _MOST_REMINDERS:
            self._reminders += 1
            self._recorder.notify("cut_short" if reply.cut_short else "empty")
            return None
        if not self.answer and not task_changes(self._recorder.events):
            return Ending("not_fixed", "The model gave no answer, and changed nothing.")
        if reply.cut_short:
            return Ending("not_fixed", "The model's replies keep hitting max_completion_tokens_per_turn.")
        if not await self._needs_check():
            return Ending("done")
        allowed = self._bench.context.policy.max_handbacks
        if self._recorder.transcript.configured.kind == "chat":
            # The user is there to say whether a failure matters.
            allowed = min(allowed, 1)
        self._handbacks += 1
        if await self._check(hand_back=self._handbacks <= allowed):
            return Ending("unverified" if self.verdict.tests == "not_run" else "done")
        return None if self._handbacks <= allowed else Ending("not_fixed", self.verdict.problem)

    def _start_over(self) -> bool:
        """For a model that gives up or repeats itself while the tests are known to be red."""
        allowed = self._bench.context.policy.max_restarts
        red = self._bench.calls.tested is not None and not self._bench.calls.tested[1].ok
        if not (self.until_green and red and self._restarts < allowed and start_over(self._bench)):
            return False
        self._restarts += 1
        self._tried, self._handbacks = False, 0
        self._guard, self._patches, self._checked_revision = LoopGuard(), [], self._bench.tracker.revision
        return True

    async def _needs_check(self) -> bool:
        kind, bench = self._recorder.transcript.configured.kind, self._bench
        if kind != "chat":
            return kind == "fix"
        if bench.tracker.revision == self._checked_revision:
            return bool(self.verdict.problem)
        try:
            if command := bench.context.test_command:
                await bench.gate.admit(Call("check", "run_test", {}), "execute", command)
        except ToolError:
            return False
        return True

    async def _check(self, hand_back: bool) -> bool:
        """Whether the work passes. If it does not, `hand_back` tells the model why."""
        calls = self._bench.calls
        self.verdict = await self._bench.verifier.check(calls.tested)
        self._checked_revision = self._bench.tracker.revision
        evidence, passed = self.verdict.evidence, not self.verdict.problem
        if evidence:
            old_news = calls.tested is not None and calls.tested[1] is evidence
            if evidence.tests:
                calls.tested = (self._checked_revision, evidence)
            if hand_back and not passed:
                seen = old_news and self._recorder.transcript.state.failure is not None
                self._recorder.deliver(Observation("check", handback(evidence, seen)))
            elif not old_news:
                self._recorder.deliver(Observation("check", evidence), show=False)
        return passed

    def _warn_of_budget(self) -> None:
        if not self._warned_of_budget and self._budget.nearly_spent():
            self._warned_of_budget = True
            self._recorder.notify("budget")
