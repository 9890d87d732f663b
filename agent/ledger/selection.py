"""Narrows the ledger by repository, model, policy and time."""

from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path

from agent.core.errors import UsageError
from agent.ledger.database import Database
from agent.ledger.journal import timestamp
from agent.ledger.lookup import find_session

_NO_LIMIT = -1
_REQUEST_CONDITIONS = {
    "repository": "repository = :repository",
    "model": "(model = :model OR model GLOB :model)",
    "policy": "policy = :policy",
    "since": "event_time >= :since",
    "until": "event_time < :until",
}
_EVER_CONFIGURED = """EXISTS (
    SELECT 1 FROM (
        SELECT json_extract(data, '$.model.name') AS model, json_extract(data, '$.policy.name') AS policy
        FROM events WHERE session = sessions.id AND type = 'configured'
    ) WHERE {}
)"""
_SESSION_CONDITIONS = {
    "repository": _REQUEST_CONDITIONS["repository"],
    "model": _EVER_CONFIGURED.format(_REQUEST_CONDITIONS["model"]),
    "policy": _EVER_CONFIGURED.format(_REQUEST_CONDITIONS["policy"]),
    "since": "updated >= :since",
    "until": "started < :until",
}


@dataclass(frozen=True)
class Selection:
    """The filters that the user gave, as conditions for SQL."""

    repository: Path | None = None
    model: str | None = None
    """A name or a glob."""
    policy: str | None = None
    since: datetime | None = None
    until: datetime | None = None

    @property
    def parameters(self) -> dict[str, str]:
        """The filters that are set, as parameters for SQL."""
        return {
            name: timestamp(value) if isinstance(value, datetime) else str(value)
            for name, value in vars(self).items()
            if value is not None
        }

    @property
    def request_condition(self) -> str:
        """A condition on the `ledger` view."""
        return " AND ".join(_REQUEST_CONDITIONS[name] for name in self.parameters) or "TRUE"

    def sessions(self, database: Database, limit: int = _NO_LIMIT) -> list[str]:
        """Newest first, without sub-agents. A session matches if any stretch of it does."""
        filters = [_SESSION_CONDITIONS[name] for name in self.parameters]
        condition = " AND ".join(["parent IS NULL", *filters])
        rows = database.stream(
            f"SELECT id FROM sessions WHERE {condition} ORDER BY updated DESC LIMIT :limit",
            {**self.parameters, "limit": limit},
        )
        return [row["id"] for row in rows]

    def pick(self, database: Database, here: Path, prefix: str | None, every: bool = False) -> list[str]:
        """The session whose id starts with `prefix`, or else the latest that matches, or `every` one.

        Without a repository among the filters, only sessions of the repository `here` match.
        """
        if prefix is not None and (self.parameters or every):
            raise UsageError("Give either a session's id or filters, not both.")
        if not self.parameters and not every:
            return [find_session(database, here, prefix)]
        scoped = replace(self, repository=self.repository or here)
        found = scoped.sessions(database, _NO_LIMIT if every else 1)
        if not found:
            raise UsageError(f"No session in {scoped.repository} matches. See: agent ledger list")
        return found
