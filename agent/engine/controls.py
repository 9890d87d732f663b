"""What a conversation does to its session between runs. Nothing here knows of a screen."""

from dataclasses import dataclass, replace
from datetime import UTC, datetime

from agent.context.folding import forced_fold
from agent.context.messages import Request
from agent.context.transcript import Transcript
from agent.core.display import money
from agent.core.errors import UsageError
from agent.core.policy import Policy
from agent.core.resources import phrases
from agent.engine import planning
from agent.engine.inputs.policies import choose_policy
from agent.engine.inputs.prefix import choose_tools, configure, extras
from agent.engine.inputs.skills import offer_skills
from agent.engine.resuming import pin
from agent.engine.session import Session
from agent.events import Configured, Folded, FoldReason, Observation, Pinned, Progress
from agent.ledger.database import Database
from agent.ledger.lookup import last_request_time
from agent.models.connect import connect
from agent.models.routes import is_local
from agent.models.selection import choose_model
from agent.settings.schema import Settings
from agent.tools.run_command import MAX_TIMEOUT, run_command
from agent.workspace.shell import Shell


@dataclass(frozen=True)
class Rewrite:
    """The next request, if a change rewrites the history. In the provider's tokens."""

    tokens_before: int
    tokens_after: int
    uncached: int
    """Read anew, although the cache would have served the history as it stands."""
    extra_cost: float | None
    """Of those, above the price of a cache hit."""

    def __str__(self) -> str:
        price = f", {money(self.extra_cost)} more than from the cache" if self.extra_cost else ""
        text = f"This throws cached tokens away: the next request reads about {self.uncached:,} anew{price}."
        if self.tokens_after < self.tokens_before:
            text += f" The prompt shrinks from {self.tokens_before:,} to {self.tokens_after:,} tokens."
        return text


class Controls:
    def __init__(self, session: Session):
        self.session = session
        self.chosen: dict[str, object] = {}
        """The settings that the user has changed here."""
        self._bench, self._recorder, self._transcript = session.bench, session.recorder, session.transcript

    @property
    def settings(self) -> Settings:
        return self._bench.context.settings

    @property
    def pinned(self) -> frozenset[str]:
        """The settings that a resume of this session keeps."""
        return frozenset(next(e for e in reversed(self._recorder.events) if isinstance(e, Pinned)).settings)

    @property
    def planning(self) -> bool:
        return self._bench.gate.read_only

    def set_planning(self, on: bool) -> None:
        planning.switch(self._bench, on)

    def set_caps(self, max_cost: float | None, max_tokens: int | None) -> None:
        """For each run from now on. With None, the policy's own cap applies."""
        if max_cost and self._transcript.configured.model.prices is None:
            raise UsageError("The price of this model is unknown, so cap its tokens instead.")
        self._change_settings(max_cost=max_cost, max_tokens=max_tokens)

    async def switch_model(self, name: str, api_base: str | None) -> None:
        """Changes nothing if the model cannot be used."""
        settings = self.settings.model_copy(update={"model": name, "api_base": api_base})
        model = await connect(choose_model(settings).name, settings, self._report)
        configured = self._transcript.configured
        if is_local(name) != is_local(configured.model.name) and not settings.policy:
            configured = self.under(choose_policy(None, settings, name))
        self.session.new_budget(configured.policy).check_priced(model.profile)
        self._change_settings(model=name, api_base=api_base)
        self._bench.requester.model = model
        # Or a resume would send the history to the earlier model's address, or to the configured one.
        self._recorder.emit(pin(self.settings, {*self.pinned, "model", "api_base"}, self._recorder.redact))
        self.session.configure(replace(configured, model=model.profile, reason="requested"))

    def switch_policy(self, name: str) -> None:
        configured = self.under(self.policy_named(name))
        self.session.new_budget(configured.policy).check_priced(configured.model)
        self._change_settings(policy=name, policy_by_directory={})
        self.session.configure(configured)

    def policy_named(self, name: str) -> Policy:
        return choose_policy(name, self.settings, self._transcript.configured.model.name)

    def under(self, policy: Policy) -> Configured:
        """The session's configuration as it would be under another policy."""
        now, context = self._transcript.configured, self._bench.context
        tools = choose_tools(now.kind, policy, self.settings, has_tests=context.test_command is not None)
        added = extras(tools, self.settings, self._recorder.redact(offer_skills(context.paths)))
        return replace(configure(now.kind, now.model, policy, tools, added), reason="requested")

    def rewrite(self, reason: FoldReason, after: Configured | None = None) -> Rewrite:
        """What a fold now would cost, together with a change of configuration."""
        transcript = self._transcript
        folded = transcript.render(*transcript.after(forced_fold(transcript, reason)))
        return _rewrite(transcript, folded, after or transcript.configured)

    def resume_warnings(self) -> list[str]:
        """What it costs if the session has just been opened under another model, policy or prompt."""
        events = self._recorder.events
        opened = max(place for place, event in enumerate(events) if isinstance(event, Pinned))
        if not any(isinstance(event, Folded) for event in events[opened:]):
            return []
        earlier = Transcript(events[:opened])
        was, last = earlier.configured, last_request_time(self._recorder.database, self.session.id)
        lifetime = was.model.cache_seconds
        expired = last and lifetime and (datetime.now(UTC) - last).total_seconds() > lifetime
        rewrite = _rewrite(earlier, self._transcript.request(), self._transcript.configured)
        if expired or not rewrite.uncached:
            return []
        kind = "" if was.kind == self._transcript.configured.kind else f" as `agent {was.kind}`,"
        return [f"This session last ran{kind} on {was.model.name}, policy {was.policy.name}. {rewrite}"]

    async def run_command(self, command: str) -> None:
        """The user's own command: not asked about, confined or undone. The model reads it next time."""
        context = self._bench.context
        shell = Shell(context.paths, self.settings.model_copy(update={"sandbox": "off"}))
        outcome = await run_command(replace(context, shell=shell), command, MAX_TIMEOUT)
        heading = phrases("notices")["user_command"].format(command=command)
        self._recorder.deliver(Observation("command", replace(outcome, parts=(heading, *outcome.parts))))

    def _change_settings(self, **values: object) -> None:
        self.chosen |= values
        self._bench.context.settings = self.settings.model_copy(update=values)

    def _report(self, text: str) -> None:
        self._recorder.emit(Progress(text))


def _rewrite(transcript: Transcript, request: Request, after: Configured) -> Rewrite:
    """If `request`, under `after`, is sent in place of the transcript's own."""
    before, now = transcript.request(), transcript.configured
    same_prefix = (now.model.name, now.system, now.tools) == (after.model.name, after.system, after.tools)
    kept = request.shared_tokens(before) if same_prefix else 0
    theirs = transcript.experience.provider_tokens
    size = theirs(request.tokens)
    uncached = round(size * (1 - kept / max(request.tokens, 1))) if transcript.state.step else 0
    rates = after.model.prices and after.model.prices.at(size)
    extra = uncached * (max(rates.cache_write, rates.input) - rates.cache_read) / 1e6 if rates else None
    return Rewrite(theirs(before.tokens), size, uncached, extra)


def discard_if_unused(database: Database, session: str) -> bool:
    """Opening a conversation and leaving must not displace the latest session, which undo and resume use."""
    used = "SELECT 1 FROM events WHERE session = ? AND type IN ('user', 'observation') LIMIT 1"
    if database.query(used, (session,)):
        return False
    with database.transaction() as connection:
        connection.execute("DELETE FROM events WHERE session = ?", (session,))
        connection.execute("DELETE FROM sessions WHERE id = ?", (session,))
    return True
