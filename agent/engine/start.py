"""Opens a session, new or resumed."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, aclosing, asynccontextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from agent.core.errors import UsageError
from agent.engine.inputs.instructions import Instructions
from agent.engine.inputs.policies import choose_policy, named_policy
from agent.engine.inputs.prefix import choose_prefix
from agent.engine.inputs.skills import offer_skills
from agent.engine.lock import session_lock
from agent.engine.recorder import Recorder, Subscriber, new_session_id
from agent.engine.resuming import pin, recover, with_pinned
from agent.engine.runtime import Runtime
from agent.engine.session import Session
from agent.engine.workflows.kinds import WORKFLOWS
from agent.events import Alert, Configured, Event, Kind, Progress, SessionStarted
from agent.ledger.database import Database
from agent.ledger.in_flight import book_abandoned
from agent.ledger.journal import read_events
from agent.models.base import Model
from agent.models.connect import connect, warm_up
from agent.models.selection import choose_model
from agent.permissions.gate import Gate
from agent.permissions.plan_mode import was_planning
from agent.permissions.requests import Approver
from agent.settings.schema import Settings
from agent.testing.detect import detect_test_command
from agent.testing.suite import Suite
from agent.tools.mcp_servers.servers import Servers
from agent.tools.registry import check_tool_names
from agent.workspace.paths import find_root
from agent.workspace.workspace import Workspace


@dataclass(frozen=True)
class Launch:
    """What a front end asks for when it opens a session."""

    kind: Kind
    directory: Path
    """Where the user is. The repository is the git work tree around it."""
    settings: Settings
    resume: str | None = None
    """A session's whole id."""
    given: frozenset[str] | None = None
    """The settings that came from flags or variables. If that is not known, all that are not defaults."""


@asynccontextmanager
async def open_session(
    launch: Launch, database: Database, subscriber: Subscriber, approver: Approver | None = None
) -> AsyncIterator[Session]:
    """Raises UsageError before anything is recorded."""
    session_id = launch.resume or new_session_id()
    with session_lock(session_id):
        book_abandoned(database)
        opener = _Opener(launch, database, subscriber)
        async with aclosing(opener.servers), opener.cleanup:
            yield await opener.open(session_id, approver)


class _Opener:
    """Settles the settings, the tests, the model and the prefix, and only then writes to the journal."""

    def __init__(self, launch: Launch, database: Database, subscriber: Subscriber):
        self._launch = launch
        self._database = database
        self._subscriber = subscriber
        self._workflow = WORKFLOWS[launch.kind]
        root = find_root(launch.directory)
        self._history = _history(database, launch.resume, root) if launch.resume else []
        given = launch.given
        if given is None:
            given = frozenset(launch.settings.model_dump(exclude_defaults=True))
        self._settings, self._given = with_pinned(launch.settings, given, self._history)
        if launch.kind == "chat" and "flex" not in self._given:
            # In a file of settings, the slow tier is meant for runs that nobody waits for.
            self._settings = self._settings.model_copy(update={"flex": False})
        self._workspace = Workspace(root, self._settings)
        self.servers = Servers(self._settings, root, self._warn)
        self.cleanup = AsyncExitStack()
        self.cleanup.push_async_callback(self._workspace.shell.aclose)
        self._workspace.shell.jobs.tell_user = self._warn

    async def open(self, session_id: str, approver: Approver | None) -> Session:
        workspace = self._workspace
        suite = Suite(workspace, self._test_command(), self._settings.test_timeout, self._settings.pass_env)
        model, configured = await self._connect(has_tests=suite.command is not None)

        def observe(event: Event) -> None:
            self._subscriber(event)
            instructions.follow(event)

        recorder = Recorder(
            self._database, session_id, workspace.root, workspace.redact, observe, self._history
        )
        instructions = Instructions(recorder, workspace.paths, self._settings)
        gate = Gate(workspace.paths, self._settings, approver)
        runtime = Runtime(recorder, workspace, self._settings, suite, gate, self.servers)
        self.cleanup.push_async_callback(runtime.diagnostics.aclose)
        runtime.new_budget(configured.policy).check_priced(model.profile)
        session = Session(runtime, model)

        if self._history:
            recover(runtime)
        else:
            recorder.emit(SessionStarted(session_id, str(workspace.root), self._launch.kind))
        recorder.emit(pin(self._settings, self._given, workspace.redact))
        session.controls.configure(configured)
        if was_planning(recorder.events):
            gate.read_only = True
            session.controls.set_planning(self._workflow.can_plan)
        instructions.begin(self._launch.directory.resolve())
        if not self._workflow.read_only and workspace.shell.unconfined_reason:
            self._subscriber(
                Alert(f"Commands and tests run unconfined: {workspace.shell.unconfined_reason}.")
            )
        await self.cleanup.enter_async_context(runtime.with_hooks())
        return session

    def _test_command(self) -> str | None:
        if self._workflow.read_only:
            return None
        command = self._settings.test or detect_test_command(self._workspace.root)
        if command is None and self._settings.require_tests and self._launch.kind == "fix":
            raise UsageError("--require-tests is set, but no test command was found. Give one with --test.")
        return command

    async def _connect(self, has_tests: bool) -> tuple[Model, Configured]:
        """Whatever can be refused quickly is refused first: a model may take minutes to load."""
        settings = self._settings
        kind = self._launch.kind
        earlier = next((event for event in reversed(self._history) if isinstance(event, Configured)), None)
        choice = choose_model(settings)
        policy_name = named_policy(settings, self._workspace.root, self._launch.directory.resolve())
        policy = choose_policy(policy_name, settings, choice.name, earlier.policy if earlier else None)
        check_tool_names(settings.tools or policy.tools or ())
        if not self._workflow.read_only:
            self._workspace.shell.check()

        warm_up(choice.name, settings)
        if choice.note:
            self._warn(choice.note)
        model = await connect(choice.name, settings, lambda text: self._subscriber(Progress(text)))
        for warning in model.warnings:
            self._warn(warning)
        skills = self._workspace.redact(offer_skills(self._workspace.paths, self._warn))
        if earlier and (earlier.kind, earlier.policy) == (kind, policy) and not settings.tools:
            # The prefix is chosen once, so that the cache outlives changes to the repository and to Farthing.
            return model, replace(earlier, model=model.profile, reason="")
        return model, choose_prefix(kind, model.profile, policy, settings, has_tests, skills)

    def _warn(self, text: str) -> None:
        self._subscriber(Alert(self._workspace.redact(text)))


def _history(database: Database, session: str, root: Path) -> list[Event]:
    events = read_events(database, session)
    started = events[0]
    assert isinstance(started, SessionStarted)
    if started.parent:
        raise UsageError(f"{session} is a sub-agent's session. Resume its parent, {started.parent}.")
    if started.repository != str(root):
        raise UsageError(f"Session {session} belongs to {started.repository}. Resume it there, or pass -C.")
    return events
