"""What the user can change in a session between runs. Nothing here knows of a screen."""

from dataclasses import replace
from datetime import UTC, datetime

from agent.context.folding import forced_fold
from agent.context.transcript import Transcript
from agent.core.errors import UsageError
from agent.core.policy import Policy
from agent.core.resources import phrases
from agent.engine.budget import Budget
from agent.engine.inputs.on_need import with_needed_tools
from agent.engine.inputs.policies import choose_policy
from agent.engine.inputs.prefix import choose_prefix
from agent.engine.inputs.skills import offer_skills
from agent.engine.requests import Requester
from agent.engine.resuming import pin
from agent.engine.rewrites import Rewrite, price_rewrite
from agent.engine.runtime import Runtime
from agent.engine.workflows.kinds import WORKFLOWS
from agent.events import Alert, Configured, Folded, FoldReason, Observation, Pinned
from agent.ledger.lookup import last_request_time
from agent.models.base import Model
from agent.models.connect import connect, describe
from agent.models.routes import is_local
from agent.models.selection import choose_model
from agent.permissions.plan_mode import plan_notice, was_planning
from agent.settings.schema import Effort, Settings
from agent.tools.direct import run_for_user
from agent.workspace.workspace import Workspace


class Controls:
    """A session's model, policy, caps and plan mode, and the price of changing them."""

    def __init__(self, runtime: Runtime, requester: Requester):
        self.chosen: dict[str, object] = {}
        """The settings that the user has changed here."""
        self._runtime = runtime
        self._requester = requester
        self._recorder = runtime.recorder
        self._transcript = runtime.recorder.transcript

    @property
    def settings(self) -> Settings:
        return self._runtime.settings

    @property
    def pinned(self) -> frozenset[str]:
        """The settings that a resume of this session keeps."""
        latest = next(event for event in reversed(self._recorder.journal) if isinstance(event, Pinned))
        return frozenset(latest.settings)

    @property
    def planning(self) -> bool:
        return self._runtime.gate.read_only

    @property
    def budget(self) -> Budget:
        """What the next run may spend."""
        return self._runtime.new_budget(self._transcript.policy)

    def set_planning(self, on: bool) -> None:
        if on != self.planning:
            self._runtime.gate.read_only = on
            self._recorder.emit(plan_notice(on))

    def set_caps(self, max_cost: float | None, max_tokens: int | None) -> None:
        """For each run from now on. With None, the policy's own cap applies."""
        if max_cost and self._transcript.configured.model.prices is None:
            raise UsageError("The price of this model is unknown, so cap its tokens instead.")
        self._change_settings(max_cost=max_cost, max_tokens=max_tokens)

    def compact(self) -> None:
        self._recorder.emit(forced_fold(self._transcript, "requested"))

    def configure(self, configured: Configured) -> None:
        """Changing the model, the policy or the prefix is a recorded fold."""
        earlier = next((e for e in reversed(self._recorder.events) if isinstance(e, Configured)), None)
        if earlier is None or replace(earlier, reason=configured.reason) != configured:
            self._recorder.emit(configured)
            if earlier and self._transcript.steps and _identity(earlier) != _identity(configured):
                self._recorder.emit(forced_fold(self._transcript, "reconfigured"))
        if WORKFLOWS[configured.kind].read_only:
            self._runtime.gate.read_only = True

    def restate(self) -> None:
        """After a rewind, brings the conversation up to the present configuration.

        Plan mode is on if it is on now, or was on then.
        """
        journal = self._recorder.journal
        self.configure(next(event for event in reversed(journal) if isinstance(event, Configured)))
        was_on = was_planning(self._recorder.events)
        is_on = self.planning
        self._runtime.gate.read_only = was_on
        self.set_planning(was_on or is_on)

    async def switch_model(self, name: str, api_base: str | None) -> None:
        """Changes nothing if the model cannot be used."""
        settings = self.settings.model_copy(update={"model": name, "api_base": api_base})
        model = await connect(choose_model(settings).name, settings, self._runtime.show_progress)
        configured = self._transcript.configured
        if is_local(name) != is_local(configured.model.name) and not settings.policy:
            configured = self.under(choose_policy(None, settings, name))
        self.use_model(model, settings, configured)

    def use_model(self, model: Model, its_settings: Settings, configured: Configured) -> None:
        self._runtime.new_budget(configured.policy).check_priced(model.profile)
        self._change_settings(model=its_settings.model, api_base=its_settings.api_base)
        # Or a resume would send the history to the earlier model's address, or to the configured one.
        self._recorder.emit(pin(self.settings, {*self.pinned, "model", "api_base"}, self._recorder.redact))
        self._adopt(model, configured)

    async def set_effort(self, effort: Effort) -> None:
        """The history stays as it is, but providers keep a separate cache for each effort."""
        configured = self._transcript.configured
        if is_local(configured.model.name):
            raise UsageError("The embedded model has no levels of effort.")
        settings = self.settings.model_copy(update={"effort": effort})
        model = await connect(configured.model.name, settings, self._runtime.show_progress)
        self._change_settings(effort=effort)
        self._recorder.emit(pin(self.settings, {*self.pinned, "effort"}, self._recorder.redact))
        self._adopt(model, configured)

    def effort_rewrite(self, effort: Effort) -> Rewrite:
        """What a change of effort would cost."""
        now = self._transcript.configured
        sampling = describe(now.model.name, self.settings.model_copy(update={"effort": effort})).sampling
        after = replace(now, model=replace(now.model, sampling=sampling))
        return price_rewrite(self._transcript, self._transcript.request(), after)

    def switch_policy(self, name: str) -> None:
        configured = self.under(self.policy_named(name))
        self._runtime.new_budget(configured.policy).check_priced(configured.model)
        self._change_settings(policy=name, policy_by_directory={})
        self.configure(configured)

    def policy_named(self, name: str) -> Policy:
        return choose_policy(name, self.settings, self._transcript.configured.model.name)

    def under(self, policy: Policy) -> Configured:
        """The session's configuration as it would be under another policy."""
        now = self._transcript.configured
        has_tests = self._runtime.suite.command is not None
        skills = self._recorder.redact(offer_skills(self._runtime.workspace.paths))
        configured = choose_prefix(now.kind, now.model, policy, self.settings, has_tests, skills)
        return replace(with_needed_tools(self._runtime, configured), reason="requested")

    def rewrite(self, reason: FoldReason, after: Configured | None = None) -> Rewrite:
        """What a fold now would cost, together with a change of configuration."""
        transcript = self._transcript
        folded = transcript.render(*transcript.after(forced_fold(transcript, reason)))
        return price_rewrite(transcript, folded, after or transcript.configured)

    def resume_warnings(self) -> list[str]:
        """What it costs if the session has just been opened under another model, policy or prompt."""
        events = self._recorder.events
        opened_at = max(place for place, event in enumerate(events) if isinstance(event, Pinned))
        if not any(isinstance(event, Folded) for event in events[opened_at:]):
            return []
        earlier = Transcript(events[:opened_at])
        was = earlier.configured
        rewrite = price_rewrite(earlier, self._transcript.request(), self._transcript.configured)
        if self._cache_has_expired(was) or not rewrite.uncached:
            return []
        kind = "" if was.kind == self._transcript.configured.kind else f" as `agent {was.kind}`,"
        return [f"This session last ran{kind} on {was.model.name}, policy {was.policy.name}. {rewrite}"]

    async def run_own_command(self, command: str) -> None:
        """The user's own command: not asked about, confined or undone. The model reads it next time."""
        unconfined = Workspace(
            self._runtime.workspace.root, self.settings.model_copy(update={"sandbox": "off"})
        )
        unconfined.shell.jobs = self._runtime.workspace.shell.jobs
        outcome = await run_for_user(replace(self._runtime.tool_context(), workspace=unconfined), command)
        heading = phrases("notices")["user_command"].format(command=command)
        self._recorder.deliver(Observation("command", outcome.under(heading)))

    def _adopt(self, model: Model, configured: Configured) -> None:
        self._requester.model = model
        self.configure(replace(configured, model=model.profile, reason="requested"))
        for warning in model.warnings:
            self._recorder.emit(Alert(warning))

    def _cache_has_expired(self, configured: Configured) -> bool:
        last = last_request_time(self._recorder.database, self._recorder.session)
        lifetime = self._transcript.calibration.cache_seconds(configured.model)
        if last is None or not lifetime:
            return False
        return (datetime.now(UTC) - last).total_seconds() > lifetime

    def _change_settings(self, **values: object) -> None:
        self.chosen |= values
        self._runtime.settings = self.settings.model_copy(update=values)


def _identity(configured: Configured) -> tuple[object, ...]:
    model = configured.model
    return model.name, model.tool_calls, configured.policy.name, configured.system, configured.tools
