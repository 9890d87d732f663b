"""Finds sessions, and what was spent, without reading journals."""

from collections.abc import Sequence
from datetime import datetime
from pathlib import Path

from agent.core.errors import UsageError
from agent.ledger.database import Database
from agent.ledger.journal import timestamp


def find_session(database: Database, repository: Path, prefix: str | None = None) -> str:
    """The session whose id starts with `prefix`, or else the repository's latest."""
    if prefix is None:
        rows = database.query(
            "SELECT id FROM sessions WHERE repository = ? AND parent IS NULL ORDER BY updated DESC LIMIT 1",
            (str(repository),),
        )
        if not rows:
            raise UsageError(f'No session in {repository} yet. Start one with: agent fix "..."')
        return str(rows[0]["id"])
    return session_starting_with(database, prefix)


def sessions_that_wrote(database: Database, repository: Path) -> list[str]:
    """Those that set out to change a file, the latest to do so first."""
    rows = database.query(
        "SELECT sessions.id FROM sessions JOIN events ON events.session = sessions.id"
        " WHERE repository = ? AND parent IS NULL AND type IN ('checkpoint', 'files_changed')"
        " GROUP BY sessions.id ORDER BY max(events.id) DESC",
        (str(repository),),
    )
    return [str(row["id"]) for row in rows]


def session_starting_with(database: Database, prefix: str) -> str:
    # "~" sorts after every character of an id, so this range holds the ids with that start.
    rows = database.query("SELECT id FROM sessions WHERE id >= ? AND id < ? LIMIT 2", (prefix, prefix + "~"))
    if len(rows) != 1:
        problem = "More than one session starts with" if rows else "No session"
        raise UsageError(f"{problem} {prefix}. See: agent ledger list")
    return str(rows[0]["id"])


def past_messages(database: Database, repository: Path, limit: int) -> list[str]:
    """The user's latest messages in this repository, oldest first and without repeats."""
    query = """
        SELECT json_extract(data, '$.text') AS text FROM events JOIN sessions ON sessions.id = session
        WHERE type = 'user' AND repository = ? AND parent IS NULL ORDER BY events.id DESC LIMIT ?
    """
    rows = database.query(query, (str(repository), limit))
    oldest_first = [row["text"] for row in reversed(rows)]
    return list(dict.fromkeys(oldest_first))


def last_event_time(database: Database, session: str, types: Sequence[str]) -> datetime | None:
    placeholders = ", ".join("?" for _ in types)
    rows = database.query(
        "SELECT time FROM events"
        f" WHERE id = (SELECT max(id) FROM events WHERE session = ? AND type IN ({placeholders}))",
        (session, *types),
    )
    return datetime.fromisoformat(rows[0]["time"]) if rows else None


def last_request_time(database: Database, session: str) -> datetime | None:
    return last_event_time(database, session, ["usage"])


def cost_today(database: Database) -> float:
    """Since local midnight, in every repository."""
    midnight = datetime.now().replace(hour=0, minute=0, second=0, microsecond=0)
    rows = database.query("SELECT total(cost) FROM ledger WHERE event_time >= ?", (timestamp(midnight),))
    return float(rows[0][0])
