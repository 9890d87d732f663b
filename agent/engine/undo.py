"""Takes back what the agent changed since the user's last message."""

from pathlib import Path

from agent.engine.changes import current_task, record_unfinished
from agent.engine.lock import session_lock
from agent.engine.recorder import Recorder
from agent.events import FilesChanged, SessionStarted
from agent.ledger.database import Database
from agent.ledger.journal import read_events
from agent.settings.schema import Settings
from agent.workspace.snapshots import Restored, Snapshots
from agent.workspace.workspace import Workspace


def undo(recorder: Recorder, snapshots: Snapshots) -> tuple[Restored, bool]:
    """What was restored, and whether it took back an undo."""
    later = dict.fromkeys(record_unfinished(recorder, snapshots), "was changed after the crash")
    records = [event for event in current_task(recorder.events) if isinstance(event, FilesChanged)]
    undos = next((n for n, record in enumerate(reversed(records)) if record.cause != "undo"), len(records))
    taken_back = records[-1:] if undos else records
    restored = snapshots.restore([change for record in taken_back for change in record.changes])
    redone = undos % 2 == 1
    if restored.applied:
        recorder.emit(FilesChanged(restored.applied, "undo"))
        recorder.notify(
            "redone" if redone else "undone", lasting=True, paths=", ".join(c.path for c in restored.applied)
        )
    return Restored(restored.applied, later | restored.clashes), redone


def undo_session(database: Database, session: str) -> tuple[Restored, bool]:
    """The same, for a session that is not open."""
    with session_lock(session):
        events = read_events(database, session)
        assert isinstance(events[0], SessionStarted)
        root = Path(events[0].repository)
        recorder = Recorder(database, session, root, str, lambda _: None, events)
        return undo(recorder, Workspace(root, Settings()).snapshots)
