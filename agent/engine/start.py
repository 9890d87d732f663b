"""Opens a session, new or resumed."""

from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager
from dataclasses import dataclass
from pathlib import Path

from agent.core.errors import UsageError
from agent.engine import planning
from agent.engine.inputs.instructions import Instructions
from agent.engine.inputs.policies import choose_policy, named_policy
from agent.engine.inputs.prefix import choose_tools, configure, extras
from agent.engine.inputs.skills import offer_skills
from agent.engine.lock import session_lock
from agent.engine.recorder import Recorder, Subscriber, new_session_id
from agent.engine.resuming import pin, with_pinned
from agent.engine.session import Session
from agent.engine.workbench import Workbench, open_workspace
from agent.events import Alert, Configured, Event, Kind, Progress, SessionStarted
from agent.ledger.database import Database
from agent.ledger.journal import read_events
from agent.models.connect import connect, warm_up
from agent.models.selection import choose_model
from agent.permissions.gate import Approver
from agent.settings.schema import Settings
from agent.testing.detect import detect_test_command
from agent.tools.base import ToolContext
from agent.tools.mcp_servers.servers import Servers
from agent.workspace.paths import find_root


@dataclass(frozen=True)
class Launch:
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
        session = await _open(launch, session_id, database, subscriber, approver)
        context = session.bench.context
        context.servers = Servers(
            context.settings,
            context.paths.root,
            lambda text: subscriber(Alert(session.recorder.redact(text))),
        )
        async with aclosing(context.servers):
            yield session


async def _open(
    launch: Launch, session_id: str, database: Database, subscriber: Subscriber, approver: Approver | None
) -> Session:
    settings, root = launch.settings, find_root(launch.directory)
    history = _history(database, launch.resume, root) if launch.resume else []
    earlier = next((event for event in reversed(history) if isinstance(event, Configured)), None)
    given = set(settings.model_dump(exclude_defaults=True) if launch.given is None else launch.given)
    settings, given = with_pinned(settings, given, history)

    choice = choose_model(settings)
    name = named_policy(settings, root, launch.directory.resolve())
    policy = choose_policy(name, settings, choice.name, earlier.policy if earlier else None)
    test = None if launch.kind == "ask" else settings.test or detect_test_command(root)
    if test is None and settings.require_tests and launch.kind == "fix":
        raise UsageError("--require-tests is set, but no test command was found. Give one with --test.")
    tools = choose_tools(launch.kind, policy, settings, has_tests=test is not None)
    paths, shell = open_workspace(root, settings)
    if launch.kind != "ask":
        shell.check()

    warm_up(choice.name)
    if choice.note:
        subscriber(Alert(choice.note))
    model = await connect(choice.name, settings, lambda text: subscriber(Progress(text)))
    skills = shell.redactor.redact(offer_skills(paths, lambda text: subscriber(Alert(text))))
    configured = configure(launch.kind, model.profile, policy, tools, extras(tools, settings, skills))
    if earlier and (earlier.kind, earlier.policy) == (launch.kind, policy) and not settings.tools:
        # The prefix is chosen once, so that the cache outlives changes to the repository and to Farthing.
        configured = Configured(model.profile, policy, earlier.system, earlier.tools, launch.kind)

    def observe(event: Event) -> None:
        subscriber(event)
        instructions.follow(event)

    recorder = Recorder(database, session_id, root, shell.redactor.redact, observe, history)
    instructions = Instructions(recorder, paths)
    context = ToolContext(paths, shell, settings, policy, recorder.load_output, test_command=test)
    session = Session(Workbench(recorder, context, model, approver))
    session.new_budget(policy).check_priced(model.profile)
    if history:
        session.recover()
    else:
        recorder.emit(SessionStarted(session_id, str(root), launch.kind))
    recorder.emit(pin(settings, given, recorder.redact))
    session.configure(configured)
    planning.restore(session.bench)
    instructions.begin(launch.directory.resolve())
    if launch.kind != "ask" and shell.unconfined_reason:
        subscriber(Alert(f"Commands and tests run unconfined: {shell.unconfined_reason}."))
    return session


def _history(database: Database, session: str, root: Path) -> list[Event]:
    events = read_events(database, session)
    started = events[0]
    assert isinstance(started, SessionStarted)
    if started.parent:
        raise UsageError(f"{session} is a sub-agent's session. Resume its parent, {started.parent}.")
    if started.repository != str(root):
        raise UsageError(f"Session {session} belongs to {started.repository}. Resume it there, or pass -C.")
    return events
