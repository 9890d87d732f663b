"""Starts a fix over. A small model copies its own mistakes for as long as it can see them."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from agent.core.hints import hint
from agent.core.outcome import SuiteRun
from agent.engine.changes import current_task
from agent.engine.recorder import Recorder
from agent.engine.runtime import Runtime
from agent.engine.workflows.opening import opening_run
from agent.events import Folded, Notice, Reply, ToolResult, UserMessage


class Restarter:
    """Watches an attempt, and throws it away if the model is stuck while the tests are red."""

    def __init__(self, runtime: Runtime):
        self._runtime = runtime
        self._recorder = runtime.recorder
        self._restarts = 0
        self._replies = 0
        self._edits_tried: list[dict[str, Any]] = []

    def restart_if_stuck(self, reply: Reply, results: Sequence[ToolResult], repeating: bool) -> bool:
        is_stuck = self._observe(reply, results) or repeating
        has_restarts_left = self._restarts < self._runtime.policy.max_restarts
        if not (is_stuck and has_restarts_left and self._runtime.suite.is_red and self._restart()):
            return False
        self._restarts += 1
        self._replies = 0
        self._edits_tried = []
        return True

    def _observe(self, reply: Reply, results: Sequence[ToolResult]) -> bool:
        """Whether this reply gives up, or sends a failed edit once more."""
        self._replies += 1
        if not reply.calls:
            # A first reply with no call often names the right cause, so it is handed back instead.
            return self._replies > 1 or reply.cut_short
        edits = [result for result in results if result.traits.activity == "edit"]
        failed = [edit.call.arguments for edit in edits if not edit.outcome.ok]
        is_repeat = any(arguments in self._edits_tried for arguments in failed)
        self._edits_tried += [edit.call.arguments for edit in edits]
        return is_repeat

    def _restart(self) -> bool:
        """Puts the files back and drops every step, unless that would lose progress or the user's words."""
        suite = self._runtime.suite
        task = current_task(self._recorder.events)
        first = opening_run(task)
        messages = [event for event in self._recorder.events if isinstance(event, UserMessage)]
        if first is None or first.tests is None or len(messages) > 1 or self._recorder.transcript.layers:
            return False
        if _made_progress(first.tests, suite.latest):
            return False
        if not self._runtime.tracker.take_back_task():
            return False
        drop_steps(self._recorder)
        # The notice joins the first message, which every later attempt keeps.
        topic = "restart" if self._runtime.policy.open_with_failure else "restart_blind"
        if not any(isinstance(event, Notice) and event.topic == topic for event in task):
            self._recorder.emit(Notice(topic, hint(topic).text))
        suite.accept(first)
        suite.mark_checked()
        return True


def drop_steps(recorder: Recorder) -> None:
    transcript = recorder.transcript
    fold = Folded("restart", transcript.state.step, 0, (), transcript.request().tokens)
    after = transcript.render(*transcript.after(fold))
    recorder.emit(replace(fold, tokens_after=after.tokens))


def _made_progress(first: SuiteRun, now: SuiteRun | None) -> bool:
    """Some tests are fixed, and none is newly broken."""
    if now is None or now.filtered or not now.complete:
        return False
    failed_first = {failure.name for failure in first.failures}
    failing_now = {failure.name for failure in now.failures}
    return failing_now < failed_first
