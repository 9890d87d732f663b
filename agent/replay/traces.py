"""Turns another agent's calls into the events that our own tools would have produced."""

import sys
from collections.abc import Iterator

from agent.context.folding import next_fold
from agent.context.shaping import shape
from agent.context.transcript import Transcript
from agent.core.accounting import Prices
from agent.core.outcome import Code, FileEdit, Outcome, SuiteRun, split_lines
from agent.core.policy import Policy
from agent.core.tokens import fits
from agent.events import Call, Configured, ModelProfile, Reply, ToolResult, UserMessage
from agent.replay.score import Turn
from agent.replay.trace_file import Trace, TraceCall, TraceStep
from agent.testing.logs.compact import compact_command
from agent.testing.logs.framing import pointer


def trace_turns(trace: Trace, policy: Policy | None, prices: Prices) -> Iterator[Turn]:
    """One request for each step. With no policy, as recorded."""
    configured = Configured(ModelProfile("trace", prices=prices), policy or Policy(), trace.system or "", ())
    transcript = Transcript([configured, UserMessage(trace.task)])
    for number, step in enumerate(trace.steps, 1):
        fold = next_fold(transcript) if policy else None
        if fold:
            transcript.apply(fold)
        edits = [call.replaces for call in step.calls if call.replaces]
        yield Turn(transcript.request(), edits, folded=fold is not None)
        _take_step(transcript, number, step, as_recorded=policy is None)


def _take_step(transcript: Transcript, number: int, step: TraceStep, as_recorded: bool) -> None:
    calls = [Call(f"call_{number}_{n}", call.name, call.arguments) for n, call in enumerate(step.calls, 1)]
    transcript.apply(Reply(number, step.text or "", tuple(calls)))
    for call, traced in zip(calls, step.calls, strict=True):
        if as_recorded:
            transcript.apply(ToolResult(call, Outcome(()), shown=(traced.recorded,)))
        else:
            # The recorded agent cannot ask for the rest of a read, so a read is never cut.
            cap = sys.maxsize if traced.kind == "read" else None
            transcript.apply(shape(transcript, ToolResult(call, _outcome(traced, transcript.policy)), cap))


def _outcome(call: TraceCall, policy: Policy) -> Outcome:
    text = call.recorded if call.text is None else call.text
    ok = not call.failed
    if not policy.compact_tool_result:
        text = call.recorded
    if call.kind == "read" and ok and text.strip():
        lines = "".join(line + "\n" for line in split_lines(text))
        return Outcome((Code(call.path or "(output)", max(call.start_line or 1, 1), lines),))
    edits = (FileEdit(call.path, ()),) if call.kind == "edit" and call.path and ok else ()
    tests = SuiteRun("", int(not ok)) if call.kind == "test" else None
    cap = policy.search_tokens if call.kind in ("search", "list") else policy.result_tokens
    if fits(text, cap) or not policy.compact_tool_result:
        return Outcome((text,), ok, edits=edits, tests=tests)
    short = compact_command(text, cap)
    return Outcome((f"{short}\n{pointer(text)}",), ok, raw=text, edits=edits, tests=tests)
