"""Finds sessions, and what was spent, without reading journals."""

import sys
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path

from agent.core.errors import UsageError
from agent.ledger.database import Database
from agent.ledger.journal import timestamp

# For a query on the table `sessions`.
SESSION_NAME = """
    SELECT json_extract(data, '$.name') FROM events
    WHERE session = sessions.id AND type = 'named' ORDER BY events.id DESC LIMIT 1
"""
_FORK_START = """
    SELECT id, json_extract(data, '$.forked_from') AS origin FROM events
    WHERE session = ? AND type = 'session' AND origin IS NOT NULL
"""


def find_session(database: Database, repository: Path, prefix: str | None = None) -> str:
    """The session whose name is `prefix` or whose id starts with it, or else the repository's latest."""
    if prefix is None:
        rows = database.query(
            "SELECT id FROM sessions WHERE repository = ? AND parent IS NULL ORDER BY updated DESC LIMIT 1",
            (str(repository),),
        )
        if not rows:
            raise UsageError(f'No session in {repository} yet. Start one with: agent fix "..."')
        return str(rows[0]["id"])
    return session_named(database, repository, prefix) or session_starting_with(database, prefix)


def session_named(database: Database, repository: Path, name: str) -> str | None:
    query = f"SELECT id FROM sessions WHERE repository = ? AND parent IS NULL AND ({SESSION_NAME}) = ?"
    rows = database.query(query, (str(repository), name))
    return str(rows[0]["id"]) if rows else None


def repository_of(database: Database, session: str) -> Path:
    return Path(database.query("SELECT repository FROM sessions WHERE id = ?", (session,))[0]["repository"])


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


def last_event_time(
    database: Database, session: str, types: Sequence[str], before_row: int = sys.maxsize
) -> datetime | None:
    """The history that a fork shares counts as its own."""
    placeholders = ", ".join("?" for _ in types)
    rows = database.query(
        "SELECT time FROM events WHERE id ="
        f" (SELECT max(id) FROM events WHERE session = ? AND type IN ({placeholders}) AND id < ?)",
        (session, *types, before_row),
    )
    if rows:
        return datetime.fromisoformat(rows[0]["time"])
    forks = database.query(_FORK_START, (session,))
    return last_event_time(database, forks[0]["origin"], types, forks[0]["id"]) if forks else None


def last_request_time(database: Database, session: str) -> datetime | None:
    return last_event_time(database, session, ["usage"])


def cost_today(database: Database) -> float:
    """Since local midnight, in every repository."""
    midnight = datetime.now().replace(hour=0, minute=0, second=0, microsecond=0)
    rows = database.query("SELECT total(cost) FROM ledger WHERE event_time >= ?", (timestamp(midnight),))
    return float(rows[0][0])
