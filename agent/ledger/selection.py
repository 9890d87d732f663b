"""Narrows the ledger by repository, model, policy and time."""

from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path

from agent.core.errors import UsageError
from agent.ledger.database import Database
from agent.ledger.journal import timestamp
from agent.ledger.lookup import find_session

_REQUESTS = {
    "repository": "repository = :repository",
    "model": "(model = :model OR model GLOB :model)",
    "policy": "policy = :policy",
    "since": "event_time >= :since",
    "until": "event_time < :until",
}
_CONFIGURED = """EXISTS (
    SELECT 1 FROM (
        SELECT json_extract(data, '$.model.name') AS model, json_extract(data, '$.policy.name') AS policy
        FROM events WHERE session = sessions.id AND type = 'configured'
    ) WHERE {}
)"""
_SESSIONS = {
    "repository": _REQUESTS["repository"],
    "model": _CONFIGURED.format(_REQUESTS["model"]),
    "policy": _CONFIGURED.format(_REQUESTS["policy"]),
    "since": "updated >= :since",
    "until": "started < :until",
}


@dataclass(frozen=True)
class Selection:
    repository: Path | None = None
    model: str | None = None
    """A name or a glob."""
    policy: str | None = None
    since: datetime | None = None
    until: datetime | None = None

    @property
    def values(self) -> dict[str, str]:
        """The filters that are set, as parameters for SQL."""
        return {
            name: timestamp(value) if isinstance(value, datetime) else str(value)
            for name, value in vars(self).items()
            if value is not None
        }

    @property
    def requests(self) -> str:
        """A condition on the `ledger` view."""
        return " AND ".join(_REQUESTS[name] for name in self.values) or "1"

    def sessions(self, database: Database, limit: int = -1) -> list[str]:
        """Newest first, without sub-agents. A session matches if any stretch of it does."""
        condition = " AND ".join(["parent IS NULL", *(_SESSIONS[name] for name in self.values)])
        rows = database.stream(
            f"SELECT id FROM sessions WHERE {condition} ORDER BY updated DESC LIMIT :limit",
            {**self.values, "limit": limit},
        )
        return [row["id"] for row in rows]

    def pick(self, database: Database, here: Path, prefix: str | None, every: bool = False) -> list[str]:
        """The session named, or else the latest that matches, or every one; here, unless told where."""
        if prefix is not None and (self.values or every):
            raise UsageError("Give either a session's id or filters, not both.")
        if not self.values and not every:
            return [find_session(database, here, prefix)]
        scoped = replace(self, repository=self.repository or here)
        if not (found := scoped.sessions(database, -1 if every else 1)):
            raise UsageError(f"No session in {scoped.repository} matches. See: agent ledger list")
        return found
