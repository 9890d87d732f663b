"""Gives a result to each call that an interrupt, a stop or a crash left without one."""

from agent.core.outcome import Outcome
from agent.core.resources import phrases
from agent.core.traits import Traits
from agent.engine.recorder import Recorder
from agent.events import Call, CallStarted, Reply, ToolResult
from agent.tools.registry import all_tools


def close_unanswered(recorder: Recorder) -> None:
    """Nothing is run again."""
    unanswered = recorder.transcript.unanswered_calls()
    if not unanswered:
        return
    started = _started_since_last_reply(recorder)
    answered = {result.call.id for result in recorder.transcript.newest.results}
    for step in started.values():
        if step.plan and step.call.id not in answered:
            _close(recorder, step.call, "interrupted", step.plan)
    for call in unanswered:
        _close(recorder, call, "interrupted" if call.id in started else "not_started")


def _started_since_last_reply(recorder: Recorder) -> dict[str, CallStarted]:
    started = {}
    for event in reversed(recorder.events):
        if isinstance(event, Reply):
            break
        if isinstance(event, CallStarted):
            started[event.call.id] = event
    return started


def _close(recorder: Recorder, call: Call, topic: str, plan: str | None = None) -> None:
    tool = all_tools().get(call.name)
    outcome = Outcome((phrases("notices")[topic],), ok=False)
    recorder.deliver(ToolResult(call, outcome, plan=plan, traits=tool.traits if tool else Traits()))
