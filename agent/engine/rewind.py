"""Goes back to an earlier message: in the files, in the conversation, or in both."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from agent.context.rewinding import message_places
from agent.core.display import counted
from agent.core.errors import UsageError
from agent.engine.changes import changes_in, listed, records_in
from agent.engine.lock import session_lock
from agent.engine.recorder import Recorder, new_session_id
from agent.engine.resuming import record_outside_changes
from agent.engine.undo import open_journal, take_back_since
from agent.events import Event, Outdated, Rewound, UserMessage
from agent.ledger.database import Database
from agent.ledger.journal import append
from agent.ledger.lookup import repository_of
from agent.ledger.sessions import checked_name, start_fork
from agent.workspace.snapshots import Restored, Snapshots, net_changes

Reach = Literal["both", "conversation", "files"]
"""What a rewind takes back."""


@dataclass(frozen=True)
class RewindPoint:
    """The moment before one of the user's messages."""

    number: int
    """From 1, among the messages that still stand."""
    text: str
    files: tuple[str, ...]
    """Those that the agent has changed since."""

    @property
    def remark(self) -> str:
        return f"{counted(len(self.files), 'file') if self.files else 'no file'} changed since"


def rewind_points(recorder: Recorder) -> list[RewindPoint]:
    points = []
    for number, (place, message) in enumerate(_standing_messages(recorder), 1):
        records = records_in(recorder.journal[place:])
        files = [change.path for change in net_changes(changes_in(records))]
        files += [move.destination for record in records for move in record.moves]
        points.append(RewindPoint(number, message.text, tuple(dict.fromkeys(files))))
    return points


def rewind(
    recorder: Recorder, snapshots: Snapshots, number: int, reach: Reach, with_uncertain: bool = False
) -> Restored:
    """The files go first: if they are refused, as on another branch, the conversation stays as it is."""
    messages = _standing_messages(recorder)
    check_number(number, len(messages))
    place, _ = messages[number - 1]
    record_outside_changes(recorder, snapshots.root)
    restored = Restored((), {})
    if reach != "conversation":
        restored = take_back_since(recorder, snapshots, place, with_uncertain)
    if reach != "files":
        dropped = recorder.journal[place:]
        recorder.emit(Rewound(number))
        _tell_what_differs(recorder, dropped)
    elif restored.applied:
        recorder.notify("undone", lasting=True, paths=listed([change.path for change in restored.applied]))
    return restored


def check_number(number: int, count: int) -> None:
    if not count:
        raise UsageError("There is no message to go back to.")
    if not 1 <= number <= count:
        raise UsageError(f"There is no message {number}. The last is number {count}.")


def points_of_session(database: Database, session: str) -> list[RewindPoint]:
    recorder, _ = open_journal(database, session)
    return rewind_points(recorder)


def rewind_session(
    database: Database, session: str, number: int, reach: Reach, with_uncertain: bool = False
) -> Restored:
    """As `rewind`, for a session that is not open."""
    with session_lock(session):
        recorder, snapshots = open_journal(database, session)
        return rewind(recorder, snapshots, number, reach, with_uncertain)


def fork_session(database: Database, session: str, name: str | None = None) -> str:
    """Starts a session that shares this one's history so far, and returns its id."""
    named = None if name is None else checked_name(database, repository_of(database, session), name)
    fork = new_session_id()
    start_fork(database, session, fork)
    if named:
        append(database, fork, named)
    return fork


def _standing_messages(recorder: Recorder) -> list[tuple[int, UserMessage]]:
    """With their places in the whole journal: what a dropped stretch did to the files still counts."""
    # By identity, as the user may have sent the same words twice.
    standing = {id(recorder.events[place]) for place in message_places(recorder.events)}
    return [
        (place, event)
        for place, event in enumerate(recorder.journal)
        if isinstance(event, UserMessage) and id(event) in standing
    ]


def _tell_what_differs(recorder: Recorder, dropped: Sequence[Event]) -> None:
    """The model is back where it was, and must not take what it saw then for the files as they are."""
    kept = [change.path for change in net_changes(changes_in(dropped, with_uncertain=True))]
    by_others = {path for event in dropped if isinstance(event, Outdated) for path in event.paths}
    by_others.update(path for record in records_in(dropped) for path in record.others)
    state = recorder.transcript.state
    seen = state.files_read | state.files_changed
    stale = [path for path in seen if path in by_others or path in kept]
    if stale:
        recorder.emit(Outdated(tuple(stale)))
    if differing := list(dict.fromkeys([*stale, *kept])):
        recorder.notify("rewound", paths=listed(differing))
