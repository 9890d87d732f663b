"""Starts a fix over. A small model copies its own mistakes for as long as it can see them."""

from dataclasses import replace

from agent.engine.changes import changes_in, current_task
from agent.engine.workbench import Workbench
from agent.events import FilesChanged, Folded, Notice, Observation, UserMessage


def start_over(bench: Workbench) -> bool:
    """Puts the files back and drops every step, unless that would lose progress or the user's words."""
    recorder, transcript = bench.recorder, bench.recorder.transcript
    task = current_task(recorder.events)
    first = next((e.outcome for e in task if isinstance(e, Observation) and e.source == "opening"), None)
    messages = sum(isinstance(event, UserMessage) for event in recorder.events)
    if first is None or first.tests is None or messages > 1 or transcript.layers:
        return False
    if (now := bench.context.last_tests) and now.complete and not now.filtered:
        before = {failure.name for failure in first.tests.failures}
        if {failure.name for failure in now.failures} < before:
            return False
    restored = bench.tracker.snapshots.restore(changes_in(task))
    if restored.applied:
        recorder.emit(FilesChanged(restored.applied, "command"))
        bench.tracker.revision += 1
    for change in restored.applied:
        bench.context.seen.forget(change.path)
    if restored.clashes:
        return False
    fold = Folded("restart", transcript.state.step, 0, (), transcript.request().tokens)
    recorder.emit(replace(fold, tokens_after=transcript.render(*transcript.after(fold)).tokens))
    # It joins the first message, which every later attempt keeps.
    topic = "restart" if transcript.policy.open_with_failure else "restart_blind"
    if not any(isinstance(event, Notice) and event.topic == topic for event in task):
        recorder.notify(topic)
    bench.context.last_tests, bench.calls.tested = first.tests, (bench.tracker.revision, first)
    return True
