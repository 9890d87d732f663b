"""Writes a session's events without a model, for bills that must have exact or odd figures."""

from dataclasses import replace
from itertools import count

from agent.context.folding import forced_fold
from agent.context.shaping import shape
from agent.context.transcript import Transcript
from agent.core.accounting import Prices, Usage, sum_known
from agent.core.outcome import Code, Outcome, SuiteRun
from agent.core.policy import Policy
from agent.events import (
    Billed,
    Call,
    CallStarted,
    Configured,
    ModelProfile,
    Observation,
    Reply,
    Result,
    SessionStarted,
    ToolResult,
    UserMessage,
)
from agent.ledger.journal import append
from agent.tools.registry import all_tools

PRICES = Prices(input=3.0, output=15.0, cache_read=0.3, cache_write=3.75)
REFUSED = ("patch_file", {"path": "a.py"}, Outcome(("Error",), ok=False))
RED = ("run_test", {}, Outcome(("1 failed",), ok=False, tests=SuiteRun("pytest", 1)))


def source(path, lines):
    return Code(path, 1, "".join(f"{path[0]}_value_{n} = compute({n})\n" for n in range(lines)))


def read(path, lines=20):
    return "read_file_lines", {"path": path}, Outcome((source(path, lines),))


class Story:
    def __init__(self, name="s1", task="Fix it", repository="/repo", parent=None, policy=None, **model):
        self.name, self.events, self.transcript = name, [], Transcript()
        self.model = ModelProfile(**{"name": "m", "prices": PRICES, **model})
        self._sent, self._ids = None, count()
        self.emit(SessionStarted(name, str(repository), "explore" if parent else "fix", parent))
        self.emit(Configured(self.model, policy or Policy(), "You fix code.", ()))
        self.emit(UserMessage(task))

    @property
    def bills(self):
        return [event for event in self.events if isinstance(event, Billed)]

    def emit(self, event):
        self.events.append(event)
        self.transcript.apply(event)
        return self

    def bill(self, usage=None, purpose="step"):
        """By default the provider counts as we do, and its cache never misses."""
        request, prices = self.transcript.request(), self.model.prices
        reusable, self._sent = request.shared_tokens(self._sent), request
        usage = usage or Usage(request.tokens, 10, reusable)
        cost, turn = prices and prices.cost(usage), len(self.bills) + 1
        return self.emit(Billed(turn, self.model.name, usage, cost, request.split, prices, reusable, purpose))

    def step(self, *work, usage=None, plan=False):
        """Each item of `work` is a tool's name, its arguments and its outcome."""
        calls = [Call(f"c{next(self._ids)}", name, arguments) for name, arguments, _ in work]
        wrapper = Call(f"c{next(self._ids)}", "run_plan", {}) if plan and calls else None
        self.bill(usage).emit(Reply(len(self.bills), "Next.", (wrapper,) if wrapper else tuple(calls)))
        for call, (_, _, outcome) in zip(calls, work, strict=True):
            within = wrapper and wrapper.id
            traits = all_tools()[call.name].traits
            self.emit(CallStarted(call, traits.effect, within, traits))
            self.emit(shape(self.transcript, ToolResult(call, outcome, plan=within, traits=traits)))
        return self.emit(ToolResult(wrapper, Outcome(()))) if wrapper else self

    def observe(self, text):
        return self.emit(shape(self.transcript, Observation("check", Outcome((text,)))))

    def fold(self):
        return self.emit(forced_fold(self.transcript, "requested"))

    def switch(self, **model):
        self.model = replace(self.model, **model)
        return self.emit(replace(self.transcript.configured, model=self.model))

    def end(self, status="done"):
        usage = sum((bill.usage for bill in self.bills), Usage())
        cost = sum_known(bill.cost for bill in self.bills)
        calls = sum(isinstance(event, CallStarted) for event in self.events)
        return self.emit(Result(status, self.name, usage, cost, tool_calls=calls, seconds=2.5))

    def save(self, database):
        for event in self.events:
            append(database, self.name, event)
        return self
