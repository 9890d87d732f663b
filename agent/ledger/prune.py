"""Drops old tool outputs. The journal stays, and with it every account."""

from datetime import datetime
from pathlib import Path

from agent.ledger.database import Database
from agent.ledger.journal import timestamp

_OLD = "FROM outputs WHERE stored < :before AND (:repository IS NULL OR repository = :repository)"
# A fork has a history from the start, and other forks may refer to it.
_USED = """
    SELECT 1 FROM events WHERE session = ? AND (
        type IN ('user', 'observation', 'review')
        OR (type = 'session' AND json_extract(data, '$.forked_from') IS NOT NULL)
    ) LIMIT 1
"""


def prune_outputs(
    database: Database, before: datetime, repository: Path | None, dry_run: bool
) -> tuple[int, int]:
    """How many outputs went, or would go, and their stored bytes."""
    values = {"before": timestamp(before), "repository": repository and str(repository)}
    with database.transaction() as connection:
        count, size = connection.execute(f"SELECT count(*), total(length(body)) {_OLD}", values).fetchone()
        if not dry_run:
            # Some builds of SQLite would leave the text in pages that stay in use.
            connection.execute("PRAGMA secure_delete = FAST")
            connection.execute(f"DELETE {_OLD}", values)
    return count, int(size)


def shrink(database: Database) -> None:
    """Gives free pages back to the disk. That takes room for a copy of the ledger, so it can fail alone."""
    if database.query("PRAGMA freelist_count")[0][0]:
        database.query("VACUUM")
    database.query("PRAGMA wal_checkpoint(TRUNCATE)")


def discard_if_unused(database: Database, session: str) -> bool:
    """Opening a conversation and leaving must not displace the latest session, which undo and resume use."""
    if database.query(_USED, (session,)):
        return False
    with database.transaction() as connection:
        connection.execute("DELETE FROM events WHERE session = ?", (session,))
        connection.execute("DELETE FROM sessions WHERE id = ?", (session,))
    return True
