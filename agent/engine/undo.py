"""Takes back what the agent changed in its latest task, and brings it back again."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Literal

from agent.core.outcome import FileMove
from agent.engine.changes import changes_in, current_task, left_out_files, records_in, uncertain_files
from agent.engine.lock import session_lock
from agent.engine.recorder import Recorder
from agent.engine.tracking.unfinished import find_unfinished, forget_unfinished, restore_on_record
from agent.events import Event, FilesChanged, SessionStarted
from agent.ledger.database import Database
from agent.ledger.journal import read_events
from agent.settings.schema import Settings
from agent.workspace.head import read_head, refuse_other_branch
from agent.workspace.snapshots import Restored, Snapshots
from agent.workspace.workspace import Workspace

Wish = Literal["toggle", "all", "redo"]
"""`toggle` undoes, or takes back an undo. `all` undoes uncertain changes too. `redo` never undoes."""

_MAY_BE_YOURS = "changed while the agent was at work, and may be yours"
_UNDO_ALL = f"{_MAY_BE_YOURS}. `agent undo --all` takes it back too"


def undo(recorder: Recorder, snapshots: Snapshots, wish: Wish = "toggle") -> tuple[Restored, bool]:
    """What was restored, and whether that brought the agent's changes back."""
    cut_short = find_unfinished(recorder, snapshots)
    # An undo that a crash cut short is finished now, and recorded as one.
    is_continued = cut_short and cut_short.cause == "undo" and wish != ("all" if cut_short.redo else "redo")
    if cut_short and not is_continued:
        recorder.emit(cut_short)
    forget_unfinished(recorder)

    records = _latest_work(recorder.journal)
    undos = _standing_undos(records)
    is_redo = wish == "redo" or (wish == "toggle" and bool(undos))
    record = FilesChanged((), "undo", head=read_head(snapshots.root), redo=is_redo)
    if cut_short and is_continued:
        is_redo = bool(cut_short.redo)
        record = replace(record, changes=cut_short.changes, redo=is_redo)

    if not is_redo:
        restored = _take_back(recorder, snapshots, records, record, with_uncertain=wish == "all")
        restored = _with_what_remains(restored, records, "" if wish == "all" else _UNDO_ALL)
    elif undos:
        restored = _take_back(recorder, snapshots, undos, record)
    else:
        restored = _take_back(recorder, snapshots, _since_restart(records), replace(record, cause="restart"))
    if restored.applied:
        paths = ", ".join(change.path for change in restored.applied)
        recorder.notify("redone" if is_redo else "undone", lasting=True, paths=paths)
    return restored, is_redo


def take_back_since(recorder: Recorder, snapshots: Snapshots, place: int, with_uncertain: bool) -> Restored:
    """Undoes all that the agent did from a place in the journal on. A redo brings it back."""
    if cut_short := find_unfinished(recorder, snapshots):
        recorder.emit(cut_short)
    forget_unfinished(recorder)
    records = [record for record in records_in(recorder.journal[place:]) if record.has_work]
    record = FilesChanged((), "undo", head=read_head(snapshots.root), redo=False)
    restored = _take_back(recorder, snapshots, records, record, with_uncertain)
    return _with_what_remains(restored, records, "" if with_uncertain else _MAY_BE_YOURS)


def undo_session(database: Database, session: str, wish: Wish = "toggle") -> tuple[Restored, bool]:
    """The same, for a session that is not open."""
    with session_lock(session):
        recorder, snapshots = open_journal(database, session)
        return undo(recorder, snapshots, wish)


def has_work(database: Database, session: str) -> bool:
    """Whether a session changed any file, or was killed while it may have been doing so."""
    with session_lock(session):
        recorder, snapshots = open_journal(database, session)
        if _latest_work(recorder.journal):
            return True
        cut_short = find_unfinished(recorder, snapshots)
    return cut_short is not None and cut_short.has_work


def open_journal(database: Database, session: str) -> tuple[Recorder, Snapshots]:
    """Enough of a session to restore its files, with no model and no settings."""
    events = read_events(database, session)
    assert isinstance(events[0], SessionStarted)
    root = Path(events[0].repository)
    recorder = Recorder(database, session, root, str, lambda _: None, events)
    return recorder, Workspace(root, Settings()).snapshots


def _latest_work(events: Sequence[Event]) -> list[FilesChanged]:
    """The records of the last task that changed a file, and the undos since. Questions are passed over."""
    for place in range(len(events) - 1, -1, -1):
        if any(record.has_work and record.cause != "undo" for record in records_in([events[place]])):
            task = [*current_task(events[:place]), *events[place:]]
            return [record for record in records_in(task) if record.has_work]
    return []


def _standing_undos(records: Sequence[FilesChanged]) -> list[FilesChanged]:
    """The undos that neither a redo nor more work has followed."""
    undos: list[FilesChanged] = []
    for record in records:
        # In release 0.1.0, every second undo was a redo.
        is_redo = bool(undos) if record.redo is None else record.redo
        undos = [*undos, record] if record.cause == "undo" and not is_redo else []
    return undos


def _since_restart(records: list[FilesChanged]) -> list[FilesChanged]:
    """Taking these back brings back the attempt that the last restart threw away."""
    restarts = [place for place, record in enumerate(records) if record.cause == "restart"]
    return records[restarts[-1] :] if restarts else []


def _take_back(
    recorder: Recorder,
    snapshots: Snapshots,
    records: Sequence[FilesChanged],
    record: FilesChanged,
    with_uncertain: bool = False,
) -> Restored:
    if records:
        refuse_other_branch(snapshots.root, records[0].head)
    planned = snapshots.plan_restore(changes_in(records, with_uncertain))
    return restore_on_record(recorder, snapshots, planned, _net_moves(records), record)


def _net_moves(records: Sequence[FilesChanged]) -> list[FileMove]:
    """Where each moved file was at first, and where it is now."""
    origins: dict[str, str] = {}
    for record in records:
        for move in record.moves:
            origins[move.destination] = origins.pop(move.source, move.source)
    return [FileMove(origin, place) for place, origin in origins.items() if origin != place]


def _with_what_remains(restored: Restored, records: Sequence[FilesChanged], doubt: str) -> Restored:
    """`doubt` is what to say of uncertain changes. It is empty if they were taken back too."""
    doubted = dict.fromkeys(uncertain_files(records), doubt) if doubt else {}
    return replace(restored, clashes=restored.clashes | doubted, left_out=tuple(left_out_files(records)))
