"""Books a request whose process was killed while it waited for the reply. The provider may charge for it."""

import fcntl
import json
import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from agent.events import Billed
from agent.ledger.codec import decode, encode
from agent.ledger.database import Database, LedgerError
from agent.ledger.journal import append, read_events


@contextmanager
def in_flight(database: Database, session: str, estimate: Billed) -> Iterator[None]:
    """Keeps a locked note of the estimate. Only a kill leaves the note behind, and frees its lock."""
    path = _folder(database) / secrets.token_hex(8)
    try:
        path.parent.mkdir(exist_ok=True)
        note = path.open("xb", buffering=0)
        fcntl.flock(note, fcntl.LOCK_EX)
        note.write(json.dumps([session, encode(estimate)]).encode())
    except OSError as error:
        raise LedgerError(f"Cannot write to {path.parent}: {error.strerror}.") from None
    with note:
        try:
            yield
        finally:
            path.unlink(missing_ok=True)


def book_abandoned(database: Database) -> None:
    for path in _folder(database).glob("*"):
        # Such a note is still being written, is in use, or has just been booked by another process.
        with suppress(OSError, ValueError, LedgerError), path.open("rb") as note:
            fcntl.flock(note, fcntl.LOCK_EX | fcntl.LOCK_NB)
            session, data = json.load(note)
            sent = datetime.fromtimestamp(os.fstat(note.fileno()).st_mtime, UTC)
            path.unlink()
            _book(database, session, data, sent)


def _book(database: Database, session: str, data: str, sent: datetime) -> None:
    estimate = decode(Billed.type, data)
    assert isinstance(estimate, Billed)
    events = read_events(database, session)
    bills = [event for event in events if isinstance(event, Billed)]
    # The kill may have come just after the reply was booked.
    later_bills = bills[estimate.turn - 1 :]
    was_answered = any(bill.purpose != "lost" and bill.split == estimate.split for bill in later_bills)
    # The session may have been pruned since, and several of its requests may have been in flight.
    if events and not was_answered:
        append(database, session, replace(estimate, turn=len(bills) + 1), sent)


def _folder(database: Database) -> Path:
    return database.path.with_name(f"{database.path.name}-in-flight")
