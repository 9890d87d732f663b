"""Builds journals the way the engine does, over files that live in memory."""

from agent.context.folding import next_fold
from agent.context.shaping import shape
from agent.context.transcript import Transcript
from agent.core.accounting import Prices
from agent.core.outcome import Code, FileEdit, Outcome, Splice
from agent.core.policy import load_policy
from agent.events import Call, Configured, ModelProfile, Reply, ToolResult, UserMessage

CACHING = Prices(input=1, output=5, cache_read=0.1, cache_write=1.25)
TASK = "Mend the thing,\n  and touch nothing else."


class Journal:
    def __init__(self, policy="default", model=None, **settings):
        self.events, self.transcript = [], Transcript()
        self.files = {name: [f"{name}_{n} = compute({n})" for n in range(200)] for name in "abc"}
        model = model or ModelProfile("m", prices=CACHING)
        self.emit(Configured(model, load_policy(policy, settings), "Be good.", ()))
        self.emit(UserMessage(TASK))

    def emit(self, event):
        self.events.append(event)
        self.transcript.apply(event)
        return event

    def fold_if_due(self, idle_seconds=0):
        fold = next_fold(self.transcript, idle_seconds)
        return fold and self.emit(fold)

    def step(self, *outcomes, **reply):
        number = self.transcript.state.step + 1
        calls = tuple(Call(f"c{number}_{n}", "tool", {}) for n in range(len(outcomes)))
        self.emit(Reply(number, reply.pop("text", ""), calls, **reply))
        return [
            self.emit(shape(self.transcript, ToolResult(*pair))) for pair in zip(calls, outcomes, strict=True)
        ]

    def read(self, name, start, count):
        start = min(start, len(self.files[name]))
        lines = self.files[name][start - 1 : start - 1 + count]
        return Outcome((Code(name, start, "".join(line + "\n" for line in lines)),))

    def edit(self, name, start, removed, added):
        lines = self.files[name]
        start = min(start, len(lines))
        new = [f"{name}_new_{len(self.events)}_{n} = {len(lines)}" for n in range(added)]
        lines[start - 1 : start - 1 + removed] = new
        splice = Splice(start, removed, "".join(line + "\n" for line in new))
        return Outcome(("Patched.",), edits=(FileEdit(name, (splice,)),))

    def noise(self, lines):
        return Outcome(("\n".join(f"log line {len(self.events)} {n}" for n in range(lines)),))

    def text(self):
        return "\n".join(message.text for message in self.transcript.request().messages)
