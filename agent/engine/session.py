"""A session as front ends see it: give it a message, steer it, reconfigure it."""

import asyncio
import time
from collections import deque
from dataclasses import replace
from functools import partial
from typing import TextIO

from agent.context.folding import DoesNotFitError, check_room, forced_fold
from agent.core.errors import FarthingError, ProviderError, UsageError
from agent.core.policy import Policy, load_policy
from agent.engine.budget import Budget, BudgetError
from agent.engine.changes import changes_in, current_task
from agent.engine.delegation import delegate
from agent.engine.guards import fallback_reason
from agent.engine.inputs.skills import expand_skill
from agent.engine.loop import Ending, Loop
from agent.engine.report import report
from agent.engine.resuming import notice_outside_changes
from agent.engine.workbench import Workbench
from agent.engine.workflows.opening import add_log, open_with_tests, protect_failing_tests
from agent.events import Alert, Configured, Observation, Progress, Result, UserMessage
from agent.ledger.lookup import cost_today
from agent.models.base import Model
from agent.models.connect import connect
from agent.workspace.commits import commit_changes
from agent.workspace.snapshots import net_changes

MAX_TASK_CHARACTERS = 400_000


class Session:
    def __init__(self, bench: Workbench):
        self.bench, self.recorder, self.transcript = bench, bench.recorder, bench.recorder.transcript
        self.id = bench.recorder.session
        self._steering: deque[UserMessage] = deque()
        self._explorer: Model | None = None

    async def run(
        self,
        text: str | None,
        log: TextIO | None = None,
        images: tuple[str, ...] = (),
        attachments: tuple[Observation, ...] = (),
    ) -> Result:
        """Works on a message, or with None goes on with the last one. Cancel it to interrupt."""
        message = None if text is None else self._message(text, images)
        if message is None and not self.transcript.state.requests:
            raise UsageError("This session has no task to go on with. Give one.")
        started, budget = time.monotonic(), self.new_budget(self.transcript.policy)
        self.bench.context.delegate = partial(self._delegate, budget)
        # The user may have changed files since the last run, so its test result no longer stands.
        self.bench.calls.tested = None
        loop = Loop(self.bench, budget, self._steering, self._fall_back_if_due)
        try:
            await self._open(loop, message, log, attachments)
            ending = await loop.run()
            if ending.status in ("done", "unverified") and self.bench.context.settings.commit:
                self._commit()
        except asyncio.CancelledError:
            ending = Ending("interrupted", "Interrupted.")
        except (BudgetError, DoesNotFitError) as error:
            ending = Ending("budget", str(error))
        except FarthingError as error:
            ending = Ending("provider_error" if isinstance(error, ProviderError) else "error", str(error))
        self._steering.clear()
        self.bench.calls.close_unanswered()
        result = report(self.bench, loop, ending, budget, time.monotonic() - started)
        self.recorder.emit(result)
        return result

    def steer(self, text: str) -> None:
        """Queues a message for the next step of the current run."""
        self._steering.append(replace(self._message(text), steering=True))

    def compact(self) -> None:
        self.recorder.emit(forced_fold(self.transcript, "requested"))

    def configure(self, configured: Configured) -> None:
        """Changing the model, the policy or the prefix is a recorded fold."""
        earlier = next((e for e in reversed(self.recorder.events) if isinstance(e, Configured)), None)
        if earlier is None or replace(earlier, reason=configured.reason) != configured:
            self.recorder.emit(configured)
            if earlier and self.transcript.steps and _identity(earlier) != _identity(configured):
                self.recorder.emit(forced_fold(self.transcript, "reconfigured"))
        self.bench.context.policy = self.transcript.policy
        self.bench.gate.read_only |= configured.kind == "ask"

    def recover(self) -> None:
        """Ties up what a crash left open."""
        self.bench.tracker.recover()
        notice_outside_changes(self.recorder, self.bench.context)
        self.bench.calls.close_unanswered()

    def new_budget(self, policy: Policy) -> Budget:
        return Budget(policy, self.bench.context.settings, partial(cost_today, self.recorder.database))

    def _message(self, text: str, images: tuple[str, ...] = ()) -> UserMessage:
        check_task(text)
        text = expand_skill(text, self.bench.context.paths.root)
        return UserMessage(self.recorder.redact(text).encode(errors="replace").decode(), images=images)

    async def _open(
        self,
        loop: Loop,
        message: UserMessage | None,
        log: TextIO | None,
        attachments: tuple[Observation, ...],
    ) -> None:
        context, policy = self.bench.context, self.transcript.policy
        notice_outside_changes(self.recorder, context)
        if message:
            check_room(self.transcript, message.text)
            self.recorder.emit(message)
        elif self.transcript.request().messages[-1].wire["role"] == "assistant":
            self.recorder.notify("resume")
        for attachment in attachments:
            self.recorder.deliver(attachment)
        if log:
            await add_log(self.recorder, context, log)
        if self.transcript.configured.kind != "fix" or not context.test_command:
            return
        task = current_task(self.recorder.events)
        first = next((e.outcome for e in task if isinstance(e, Observation) and e.source == "opening"), None)
        wanted = context.settings.first_test or context.settings.known_failures
        if first is None and wanted and not changes_in(task):
            request = self.transcript.state.open_request
            first = await open_with_tests(self.recorder, context, self.bench.tracker, request)
            self.bench.calls.tested = (self.bench.tracker.revision, first)
        if first and first.tests and not first.ok:
            loop.until_green = policy.stop_at_green and not context.settings.known_failures
            if policy.protect_failing_tests:
                protect_failing_tests(context, first.tests.failures)

    async def _delegate(self, budget: Budget, question: str) -> str:
        settings = self.bench.context.settings
        if settings.explore_model and self._explorer is None:
            model = await connect(settings.explore_model, settings, lambda t: self.recorder.emit(Progress(t)))
            budget.check_priced(model.profile)
            self._explorer = model
        return await delegate(self.bench, self._explorer or self.bench.requester.model, budget, question)

    def _fall_back_if_due(self) -> None:
        configured = self.transcript.configured
        if reason := fallback_reason(configured.policy, self.recorder.events):
            policy = configured.policy.loosened_to(load_policy(str(configured.policy.fallback)))
            policy = policy.with_settings(self.bench.context.settings.set | {"fallback": policy.fallback})
            self.recorder.emit(Alert(f"Falling back to the {policy.name} policy: {reason}."))
            # No fold: the prefix is the same, and the point is to drop less.
            self.recorder.emit(replace(configured, policy=policy, reason=f"fallback: {reason}"))
            self.bench.context.policy = self.transcript.policy

    def _commit(self) -> None:
        # Every change in order, so that an edit by the user between two of them can be told apart.
        if net_changes(changes := changes_in(current_task(self.recorder.events))):
            subject = self.transcript.state.open_request.strip().partition("\n")[0][:72] or "Apply changes"
            commit = commit_changes(self.bench.context.paths, self.bench.tracker.snapshots, changes, subject)
            self.recorder.emit(Progress(f"Committed {commit[:10]}"))


def check_task(text: str) -> None:
    if not text.strip():
        raise UsageError("The task is empty.")
    if len(text) > MAX_TASK_CHARACTERS:
        raise UsageError(f"The task is over {MAX_TASK_CHARACTERS:,} characters. Pass a long log with --log.")


def _identity(configured: Configured) -> tuple[object, ...]:
    model = configured.model
    return model.name, model.tool_calls, configured.policy.name, configured.system, configured.tools
