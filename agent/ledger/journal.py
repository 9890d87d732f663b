"""Appends a session's events and outputs to the database, and reads them back."""

import zlib
from datetime import UTC, datetime
from pathlib import Path

from agent.events import Event, Named, SessionStarted
from agent.ledger.codec import decode, encode
from agent.ledger.database import Database, LedgerError


def timestamp(moment: datetime | None = None) -> str:
    """UTC, in a form that sorts as text and that SQLite's date functions read."""
    moment = moment or datetime.now(UTC)
    return moment.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")


def append(database: Database, session: str, event: Event, moment: datetime | None = None) -> None:
    """`moment` is when it happened, if that was not now."""
    now = timestamp(moment)
    with database.transaction() as connection:
        if isinstance(event, SessionStarted):
            connection.execute(
                "INSERT INTO sessions VALUES (?, ?, ?, ?, ?, ?)",
                (session, event.parent, event.repository, event.kind, now, now),
            )
        # Naming an old session must not make it the latest, which --continue goes on with.
        if not isinstance(event, Named):
            connection.execute("UPDATE sessions SET updated = max(updated, ?) WHERE id = ?", (now, session))
        connection.execute(
            "INSERT INTO events (session, type, time, data) VALUES (?, ?, ?, ?)",
            (session, event.type, now, encode(event)),
        )


def read_events(database: Database, session: str) -> list[Event]:
    return [event for event, _ in read_timed_events(database, session)]


def read_timed_events(database: Database, session: str) -> list[tuple[Event, datetime]]:
    """A fork's events come after those that it shares with the session that it came from."""
    own = _read_own_events(database, session)
    started = own[0][0] if own else None
    if isinstance(started, SessionStarted) and started.forked_from:
        return read_timed_events(database, started.forked_from)[: started.inherited] + own
    return own


def _read_own_events(database: Database, session: str) -> list[tuple[Event, datetime]]:
    rows = database.stream("SELECT type, data, time FROM events WHERE session = ? ORDER BY id", (session,))
    try:
        return [(decode(row["type"], row["data"]), datetime.fromisoformat(row["time"])) for row in rows]
    except (KeyError, ValueError):
        raise LedgerError(
            f"Session {session} holds an event that this version cannot read: "
            "it is damaged, or comes from a newer Farthing."
        ) from None


class Outputs:
    """Whole tool outputs by handle. One repository's model cannot read another's."""

    def __init__(self, database: Database, repository: Path | str):
        self._database = database
        self._repository = str(repository)

    def store(self, handle: str, text: str) -> None:
        body = zlib.compress(text.encode(errors="replace"), level=1)
        with self._database.transaction() as connection:
            connection.execute(
                "INSERT OR REPLACE INTO outputs VALUES (?, ?, ?, ?)",
                (self._repository, handle, timestamp(), body),
            )

    def load(self, handle: str) -> str | None:
        rows = self._database.query(
            "SELECT body FROM outputs WHERE repository = ? AND handle = ?", (self._repository, handle)
        )
        return zlib.decompress(rows[0]["body"]).decode() if rows else None
