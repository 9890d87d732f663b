"""Hands a fix that a cheap model could not finish to a stronger one."""

from agent.core.outcome import split_lines
from agent.core.policy import Policy, load_policy
from agent.core.resources import phrases
from agent.core.tokens import take_lines
from agent.engine.budget import Budget
from agent.engine.changes import changes_in, current_task
from agent.engine.controls import Controls
from agent.engine.runtime import Runtime
from agent.engine.workflows.base import Stop
from agent.engine.workflows.opening import opening_run
from agent.engine.workflows.restart import drop_steps
from agent.events import Candidate, Notice, UserMessage
from agent.models.connect import connect, describe
from agent.settings.schema import Settings

_GAVE_OUT = ("not_fixed", "loop", "budget", "provider_error")
_ACCOUNT_TOKENS = 300


def stronger_settings(settings: Settings, first_model: str) -> Settings:
    """An address serves both models only if they have one provider."""
    name = settings.escalate_to or ""
    shares_provider = name.partition("/")[0] == first_model.partition("/")[0]
    api_base = settings.escalate_api_base or (settings.api_base if shares_provider else None)
    return settings.model_copy(update={"model": name, "api_base": api_base})


def stronger_policy(first: Policy) -> Policy:
    return load_policy(first.escalation_policy) if first.escalation_policy else first


class Escalation:
    """The plan for one run. Without a stronger model to turn to, it does nothing."""

    def __init__(self, runtime: Runtime, controls: Controls, budget: Budget):
        self._runtime = runtime
        self._recorder = runtime.recorder
        self._controls = controls
        self._budget = budget
        configured = self._recorder.transcript.configured
        self._name = runtime.settings.escalate_to or ""
        self._is_planned = configured.kind == "fix" and self._name not in ("", configured.model.name)
        self._settings = stronger_settings(runtime.settings, configured.model.name)

    def begin(self) -> None:
        """What is wrong with the plan should show before the first model has spent anything."""
        if self._is_planned:
            self._budget.check_priced(describe(self._name, self._settings))
            self._budget.first_model_tokens = self._settings.escalate_after_tokens

    def is_due(self, stop: Stop) -> bool:
        return self._is_planned and stop.status in _GAVE_OUT and not self._budget.has_reached_cap

    async def hand_over(self, stop: Stop) -> None:
        """The first model's work is taken back only once the second can be reached."""
        runtime = self._runtime
        runtime.show_progress(f"Handing over to {self._name}. {stop.reason}")
        model = await connect(self._name, self._settings, runtime.show_progress)
        self._is_planned = False
        words = phrases("proposing")
        tried = self._changes_tried()
        is_clean = self._take_back()
        policy = stronger_policy(self._recorder.transcript.configured.policy)
        self._controls.use_model(model, self._settings, self._controls.under(policy))
        self._budget.pass_on(policy)
        lines = [words["escalated" if is_clean else "escalated_as_it_is"]]
        if tried:
            lines.append(words["tried"].format(changes=tried))
        self._recorder.emit(Notice("escalated", self._recorder.redact("\n".join(lines)), lasting=True))

    def _take_back(self) -> bool:
        events = self._recorder.events
        task = current_task(events)
        if changes_in(task, with_uncertain=True) and not self._runtime.tracker.take_back_task():
            return False
        if first := opening_run(task):
            self._runtime.suite.accept(first)
        # A later message of the user's is among the steps, and must not go with them.
        if sum(isinstance(event, UserMessage) for event in events) == 1:
            drop_steps(self._recorder)
        return True

    def _changes_tried(self) -> str:
        task = current_task(self._recorder.events)
        diffs = [self._runtime.workspace.snapshots.diff(changes_in(task))]
        candidates = [event for event in task if isinstance(event, Candidate) and event.is_notable]
        diffs += [candidate.diff for candidate in candidates if candidate.verdict == "failed"]
        lines = (line for diff in diffs for line in split_lines(diff))
        changed = (line for line in lines if line.startswith(("+", "-")) and not line.startswith("--- "))
        return "\n".join(take_lines(changed, _ACCOUNT_TOKENS)).encode(errors="replace").decode()
