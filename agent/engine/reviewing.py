"""Reviews a change, part by part. Each part gets a sub-agent, so none carries another's code."""

import asyncio
import time
from dataclasses import dataclass, replace

from agent.code.git.change import Change, read_change
from agent.code.git.parts import Part, split_change
from agent.context.folding import check_room
from agent.core.display import counted
from agent.core.errors import FarthingError
from agent.core.findings import SEVERITIES, ReviewFinding, Severity
from agent.core.resources import phrases
from agent.engine.changes import listed
from agent.engine.delegation import sub_agent_runtime
from agent.engine.loop import Loop
from agent.engine.requests import Requester
from agent.engine.runtime import Runtime
from agent.engine.stopping import stop_for
from agent.engine.unanswered import close_unanswered
from agent.engine.workflows.base import Stop
from agent.engine.workflows.review import Review
from agent.events import Alert, Notice, Result, Reviewed, UserMessage
from agent.models.base import Model


@dataclass(frozen=True)
class _Job:
    """A change that is ready to be reviewed."""

    change: Change
    parts: list[Part]
    focus: str

    def message(self, number: int) -> str:
        words = phrases("review")
        part = self.parts[number - 1]
        lines = [words["task"].format(title=self.change.title)]
        if self.focus:
            lines.append(words["focus"].format(text=self.focus))
        if self.change.subjects:
            lines.append(words["commits"].format(subjects="; ".join(self.change.subjects)))
        if len(self.parts) > 1:
            everything = listed([file.path for file in self.change.files])
            lines.append(words["part"].format(number=number, count=len(self.parts), paths=everything))
        return "\n".join([*lines, *part.lines])


class Reviewer:
    """One review in a session, within one run's budget."""

    def __init__(self, runtime: Runtime, model: Model):
        self._runtime = runtime
        self._recorder = runtime.recorder
        self._model = model
        self._budget = runtime.new_budget(runtime.policy)
        self._findings: list[ReviewFinding] = []
        self._parts_done = 0

    async def review(self, base: str | None, focus: str, failing: Severity | None) -> tuple[Reviewed, Result]:
        """Raises UsageError before anything is spent. After a later failure, it says what it lacks."""
        started = time.monotonic()
        self._runtime.show_progress("Reading the change")
        job = await asyncio.to_thread(self._prepare, base, focus)
        if not job.parts:
            return self._report(job, Stop("done")), Result("done", None, cost=0.0)

        # In a conversation a review is no task: its result would pass for that of the user's last message.
        is_the_task = self._recorder.transcript.configured.kind == "review"
        if is_the_task:
            self._recorder.emit(UserMessage(self._storable(f"Review {job.change.title}. {focus}".strip())))
        try:
            stop = await self._review_parts(job)
        except (asyncio.CancelledError, FarthingError) as error:
            stop = stop_for(error)
        reviewed = self._report(job, stop)
        self._recorder.emit(reviewed)
        self._tell_the_conversation(reviewed)
        result = replace(self._result(reviewed, stop, failing), seconds=time.monotonic() - started)
        if is_the_task:
            self._recorder.emit(result)
        return reviewed, result

    def _prepare(self, base: str | None, focus: str) -> _Job:
        workspace = self._runtime.workspace
        change = read_change(workspace.paths, base)
        parts = split_change(workspace.paths, change, self._runtime.policy.read_tokens, workspace.redact)
        return _Job(change, parts, focus)

    async def _review_parts(self, job: _Job) -> Stop:
        for number, part in enumerate(job.parts, 1):
            which = f" (part {number} of {len(job.parts)})" if len(job.parts) > 1 else ""
            self._runtime.show_progress(f"Reviewing {listed(part.paths)}{which}")
            stop = await self._review_part(job, number)
            if stop.status != "done":
                # To a script, `not_fixed` says that there are findings.
                return replace(stop, status="provider_error") if stop.status == "not_fixed" else stop
            self._parts_done += 1
        return Stop("done")

    async def _review_part(self, job: _Job, number: int) -> Stop:
        runtime = sub_agent_runtime(self._runtime, "review", self._model)
        recorder = runtime.recorder
        for event in self._recorder.events:
            if isinstance(event, Notice) and event.topic == "instructions":
                recorder.emit(event)
        message = self._storable(job.message(number))
        check_room(recorder.transcript, message)
        recorder.emit(UserMessage(message))
        workflow = Review(runtime, {file.path for file in job.change.files if file.after is None})
        requester = Requester(recorder, self._model, runtime.settings)
        try:
            async with runtime.with_hooks():
                return await Loop(runtime, requester, workflow, self._budget).run()
        finally:
            close_unanswered(recorder)
            self._findings += workflow.findings
            # A server that cut the prompt, for one, has left some of the change unread.
            for event in recorder.events:
                if isinstance(event, Alert):
                    self._recorder.emit(event)

    def _report(self, job: _Job, stop: Stop) -> Reviewed:
        unfinished = [path for part in job.parts[self._parts_done :] for path in part.paths]
        not_reviewed = job.change.left_out | dict.fromkeys(unfinished, "the review stopped early")
        findings = sorted(
            dict.fromkeys(self._findings),
            key=lambda finding: (SEVERITIES.index(finding.severity), finding.path, finding.line),
        )
        return Reviewed(
            job.change.title,
            tuple(findings),
            tuple(file.path for file in job.change.files if file.path not in not_reviewed),
            not_reviewed,
            parts=len(job.parts),
            problem=self._recorder.redact(stop.reason),
        )

    def _tell_the_conversation(self, reviewed: Reviewed) -> None:
        """So that the user can go on with "fix the second". The diff stays out of the conversation."""
        if reviewed.findings:
            numbered = [f"{number}. {finding}" for number, finding in enumerate(reviewed.findings, 1)]
            self._recorder.notify("reviewed", title=reviewed.title, findings="\n".join(numbered))

    def _result(self, reviewed: Reviewed, stop: Stop, failing: Severity | None) -> Result:
        serious = [finding for finding in reviewed.findings if failing and finding.is_at_least(failing)]
        if serious and stop.status == "done":
            stop = Stop("not_fixed", f"{counted(len(serious), 'finding')} of severity {failing} or worse.")
        budget = self._budget
        return Result(
            stop.status,
            self._recorder.session,
            budget.usage,
            budget.cost,
            reason=self._recorder.redact(stop.reason),
            turns=budget.turns,
            tool_calls=budget.tool_calls,
        )

    def _storable(self, text: str) -> str:
        # File names that are not UTF-8 arrive as lone surrogates, which a request cannot carry.
        return self._recorder.redact(text).encode(errors="replace").decode()
