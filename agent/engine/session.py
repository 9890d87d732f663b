"""A session as front ends see it: give it a message, steer it, look at it, undo it."""

import asyncio
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TextIO

from agent.context.folding import check_room
from agent.core.errors import FarthingError, UsageError
from agent.core.findings import Severity
from agent.engine.budget import Budget
from agent.engine.changes import changes_in, current_task
from agent.engine.committing import CommitProposal, commit_session, commit_task, propose_commit
from agent.engine.controls import Controls
from agent.engine.delegation import Explorers
from agent.engine.escalation import Escalation
from agent.engine.export import export
from agent.engine.inputs.mentions import Attached, attach
from agent.engine.inputs.on_need import offer_tools
from agent.engine.inputs.skills import expand_skill
from agent.engine.loop import Loop, Steering
from agent.engine.report import report
from agent.engine.requests import Requester
from agent.engine.resuming import notice_outside_changes
from agent.engine.rewind import Reach, RewindPoint, check_number, fork_session, rewind, rewind_points
from agent.engine.runtime import Runtime
from agent.engine.stopping import stop_for
from agent.engine.unanswered import close_unanswered
from agent.engine.undo import undo
from agent.engine.workflows.base import Stop
from agent.engine.workflows.kinds import workflow_for
from agent.engine.workflows.opening import add_log
from agent.events import Event, Result, Reviewed, UserMessage
from agent.ledger.prune import discard_if_unused
from agent.ledger.sessions import checked_name
from agent.ledger.summary import Summary, summarise
from agent.models.base import Model
from agent.workspace.snapshots import Restored

MAX_TASK_CHARACTERS = 400_000


class Session:
    """The only door to the engine for the TUI, editors, the Python API and the bench."""

    def __init__(self, runtime: Runtime, model: Model):
        self._runtime = runtime
        self._recorder = runtime.recorder
        self._requester = Requester(runtime.recorder, model, runtime.settings)
        self._explorers = Explorers(runtime, self._requester)
        self._loop: Loop | None = None
        self.id = runtime.recorder.session
        self.root = runtime.workspace.root
        self.jobs = runtime.workspace.shell.jobs
        self.transcript = runtime.recorder.transcript
        """The conversation as the model sees it. It is for reading only."""
        self.controls = Controls(runtime, self._requester)

    @property
    def events(self) -> Sequence[Event]:
        """The conversation as it stands."""
        return self._recorder.events

    @property
    def journal(self) -> Sequence[Event]:
        """With the stretches that a rewind dropped."""
        return self._recorder.journal

    async def run(
        self, text: str | None, log: TextIO | None = None, attached: Attached | None = None
    ) -> Result:
        """Works on a message, or with None goes on with the last one. Cancel it to interrupt."""
        attached = attached or Attached()
        message = None if text is None else self._message(text, tuple(attached.images))
        if message is None and not self.transcript.state.requests:
            raise UsageError("This session has no task to go on with. Give one.")
        started = time.monotonic()
        budget = self._runtime.new_budget(self.transcript.policy)
        escalation = Escalation(self._runtime, self.controls, budget)
        loop = self._new_loop(budget)
        try:
            escalation.begin()
            await self._receive(message, log, attached)
            stop = await self._work(loop)
            if escalation.is_due(stop):
                close_unanswered(self._recorder)
                await escalation.hand_over(stop)
                loop = self._new_loop(budget)
                stop = await self._work(loop)
            if stop.status in ("done", "unverified") and self._runtime.settings.commit:
                commit_task(self._runtime)
        except (asyncio.CancelledError, FarthingError) as error:
            stop = stop_for(error)
        finally:
            self._loop = None
        close_unanswered(self._recorder)
        if self.transcript.configured.kind != "chat":
            # Nobody is there to use them, and the result must be the last word.
            with suppress(asyncio.CancelledError):
                await self.jobs.aclose()
        result = report(self._runtime, stop, loop.answer, loop.workflow.last_check, budget)
        result = replace(result, seconds=time.monotonic() - started)
        self._recorder.emit(result)
        return result

    async def review(
        self, base: str | None = None, focus: str = "", failing: Severity | None = None
    ) -> tuple[Reviewed, Result]:
        """Reviews the uncommitted changes, or all since `base`. Cancel it to interrupt.

        The status is `not_fixed` if a finding is as severe as `failing`.
        """
        # Imported here, as most sessions review nothing and should not wait for it.
        from agent.engine.reviewing import Reviewer

        return await Reviewer(self._runtime, self._requester.model).review(base, focus, failing)

    def _new_loop(self, budget: Budget) -> Loop:
        workflow = workflow_for(self.transcript.configured.kind, self.transcript.policy)(self._runtime)
        loop = Loop(self._runtime, self._requester, workflow, budget, partial(self._explorers.ask, budget))
        if self._loop:
            loop.steering.extend(self._loop.steering)
        self._loop = loop
        return loop

    async def _work(self, loop: Loop) -> Stop:
        try:
            return await loop.run()
        except FarthingError as error:
            return stop_for(error)

    def steer(self, text: str, attached: Attached | None = None) -> None:
        """Queues a message for the next step of the current run."""
        if self._loop is None:
            raise UsageError("Nothing is running that could be steered.")
        message = replace(self._message(text), steering=True)
        self._loop.steering.append(Steering(message, tuple(attached.observations) if attached else ()))

    def attach(self, text: str) -> Attached:
        """Looks up the files, symbols and images that a message names. It is safe on a thread."""
        return attach(self._runtime.tool_context(), self.transcript.configured.model, text)

    def undo(self) -> tuple[Restored, bool]:
        """What was restored, and whether that took back an undo."""
        return undo(self._recorder, self._runtime.workspace.snapshots)

    def rewind_points(self) -> list[RewindPoint]:
        return rewind_points(self._recorder)

    def rewind_point(self, number: str) -> RewindPoint:
        """The point that the user means by these digits."""
        if not (number.isdecimal() and len(number) < 10):
            raise UsageError("Give the number of a message. /rewind alone lists them.")
        points = self.rewind_points()
        check_number(int(number), len(points))
        return points[int(number) - 1]

    def rewind(self, number: int, reach: Reach) -> Restored:
        """Goes back to before a message. The model, the policy and the guards stay as they are now."""
        restored = rewind(self._recorder, self._runtime.workspace.snapshots, number, reach)
        if reach != "files":
            self._runtime.seen.start_again(self.transcript.state.outdated)
            self.controls.restate()
        return restored

    def fork(self, name: str | None = None) -> str:
        """The id of a new session with this one's history, to be opened as any other."""
        return fork_session(self._recorder.database, self.id, name)

    def rename(self, name: str) -> None:
        self._recorder.emit(checked_name(self._recorder.database, self.root, name, self.id))

    def propose_commit(self) -> CommitProposal:
        return propose_commit(self._runtime)

    def commit(self, message: str) -> None:
        """The agent's changes that are not yet committed, and none of the user's."""
        commit_session(self._runtime, message)

    def diff(self) -> str:
        """Of all the session's changes."""
        return self._runtime.workspace.snapshots.diff(changes_in(self.journal))

    def task_diff(self) -> str:
        """Of the changes since the user's last message."""
        return self._runtime.workspace.snapshots.diff(changes_in(current_task(self.events)))

    def task_line_counts(self) -> dict[str, tuple[int, int]]:
        """Lines added and removed since the user's last message, by file."""
        return self._runtime.workspace.snapshots.line_counts(changes_in(current_task(self.events)))

    def load_output(self, handle: str) -> str | None:
        return self._recorder.load_output(handle)

    def summary(self) -> Summary:
        return summarise(self._recorder.database, self.id)

    def export(self, path: Path) -> None:
        export(self.events, path)

    def discard_if_unused(self) -> bool:
        """For a conversation that is being left. Says whether the session was removed."""
        return discard_if_unused(self._recorder.database, self.id)

    def _message(self, text: str, images: tuple[str, ...] = ()) -> UserMessage:
        check_task(text)
        text = self._recorder.redact(expand_skill(text, self.root))
        return UserMessage(text.encode(errors="replace").decode(), images=images)

    async def _receive(self, message: UserMessage | None, log: TextIO | None, attached: Attached) -> None:
        notice_outside_changes(self._runtime)
        hooks = self._runtime.hooks
        if hooks:
            await hooks.begin_run()
        if message:
            check_room(self.transcript, message.text)
            notices = await hooks.on_message(message) if hooks else []
            for event in (message, *notices):
                self._recorder.emit(event)
            offer_tools(self._runtime)
        elif self.transcript.request().messages[-1].role == "assistant":
            self._recorder.notify("resume")
        for observation in attached.observations:
            self._recorder.deliver(observation)
        if log:
            await add_log(self._runtime, log)


def check_task(text: str) -> None:
    if not text.strip():
        raise UsageError("The task is empty.")
    if len(text) > MAX_TASK_CHARACTERS:
        raise UsageError(f"The task is over {MAX_TASK_CHARACTERS:,} characters. Pass a long log with --log.")
