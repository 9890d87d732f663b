"""What can be replayed: trace files, and sessions in the ledger."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from agent.core.accounting import Prices
from agent.core.errors import UsageError
from agent.core.policy import Policy
from agent.events import Configured, SessionStarted
from agent.ledger.database import Database
from agent.ledger.journal import Outputs, read_events
from agent.ledger.lookup import find_session
from agent.replay.score import Turn
from agent.replay.sessions import recorded_turns, session_turns
from agent.replay.trace_file import read_trace, trace_files
from agent.replay.traces import trace_turns


@dataclass(frozen=True)
class Recording:
    """A session or a trace, ready to be replayed."""

    id: str
    group: str
    turns: Callable[[Policy | None], Iterator[Turn]]
    """Under a policy, or with None as recorded."""
    policy: Policy | None = None
    """The policy that it ran under, if it is one of ours."""


def find_recordings(names: list[str], root: Path, prices: Prices) -> list[Callable[[], Recording]]:
    """One loader for each, so that only one is in memory at a time. No names: the latest session."""
    if not names:
        return [partial(_session, root, None)]
    loaders: list[Callable[[], Recording]] = []
    for name in names:
        if Path(name).exists():
            loaders += (partial(_trace, file, prices) for file in trace_files(Path(name)))
        elif name.isalnum():
            loaders.append(partial(_session, root, name))
        else:
            raise UsageError(f"No file or folder {name}.")
    return loaders


def _trace(file: Path, prices: Prices) -> Recording:
    trace = read_trace(file)
    return Recording(trace.id, trace.group, lambda policy: trace_turns(trace, policy, prices))


def _session(root: Path, prefix: str | None) -> Recording:
    with Database() as database:
        session = find_session(database, root, prefix)
        events = read_events(database, session)
    started = events[0]
    configured = next((e for e in events if isinstance(e, Configured)), None)
    assert isinstance(started, SessionStarted)
    if configured is None:
        raise UsageError(f"Session {session} made no request.")

    def turns(policy: Policy | None) -> Iterator[Turn]:
        if policy is None:
            yield from recorded_turns(events)
            return
        with Database() as database:
            yield from session_turns(events, policy, Outputs(database, started.repository).load)

    return Recording(session, "sessions", turns, configured.policy)
