"""A session's totals, read from the views alone: no journal is replayed and no text is counted."""

import json
from dataclasses import dataclass
from datetime import datetime
from itertools import pairwise
from typing import Any

from agent.ledger.database import Database
from agent.ledger.lookup import SESSION_NAME
from agent.ledger.spend import SUMS, Spend, ratio

# Rows of the session `:id` and of its sub-agents.
IN_SESSION = "trace_id IN (SELECT :id UNION ALL SELECT id FROM sessions WHERE parent = :id)"

# A request after the last result belongs to a run that has not ended. A sub-agent records no result: it is
# done when it has answered.
_SESSION = f"""
    SELECT *,
        ({SESSION_NAME}) AS name,
        (
            SELECT json_extract(data, '$.forked_from') FROM events WHERE session = :id AND type = 'session'
        ) AS forked_from,
        (
            SELECT json_extract(data, '$.text') FROM events
            WHERE session = :id AND type = 'user' ORDER BY id LIMIT 1
        ) AS task,
        (
            SELECT CASE
                WHEN type = 'result' THEN json_extract(data, '$.status')
                WHEN type = 'reply' AND parent IS NOT NULL AND json_array_length(data, '$.calls') = 0
                    AND json_extract(data, '$.text') != '' AND NOT json_extract(data, '$.cut_short')
                    THEN 'done'
            END
            FROM events WHERE id = (
                SELECT max(id) FROM events
                WHERE session = :id AND type IN ('user', 'usage', 'reply', 'result')
            )
        ) AS status,
        (SELECT sum(seconds) FROM runs WHERE trace_id = :id) AS seconds
    FROM sessions WHERE id = :id
"""
_CONFIGURATIONS = """
    SELECT json_extract(data, '$.model.name') AS model, json_extract(data, '$.policy.name') AS policy,
        json_extract(data, '$.model.sampling') AS sampling
    FROM events WHERE session = :id AND type = 'configured' ORDER BY id
"""
# A plan that ran counts as its steps.
_CALLS = f"""
    SELECT count(*) AS calls, coalesce(sum(failed), 0) AS failed FROM tool_calls
    WHERE {IN_SESSION} AND NOT (
        call_id IN (SELECT plan_id FROM tool_calls WHERE {IN_SESSION} AND plan_id IS NOT NULL)
    )
"""
_PROMPTS = "SELECT prompt_tokens FROM ledger WHERE trace_id = :id AND purpose = 'step' ORDER BY event_time"


@dataclass(frozen=True)
class Summary:
    """Requests, calls and spend include those of sub-agents."""

    session: str
    repository: str
    kind: str
    started: datetime
    task: str
    status: str
    models: list[str]
    policies: list[str]
    sampling: list[dict[str, Any]]
    seconds: float
    requests: int
    tool_calls: int
    failed_calls: int
    growth_per_turn: float | None
    spend: Spend
    name: str | None = None
    forked_from: str | None = None
    """The history that it shares with that session is counted there, and not here."""

    @property
    def about(self) -> str:
        return self.task or (f"fork of {self.forked_from}" if self.forked_from else "")

    @property
    def title(self) -> str:
        return f"[{self.name}] {self.about}" if self.name else self.about

    @property
    def tokens_per_call(self) -> float | None:
        return ratio(self.spend.tokens, self.tool_calls)

    @property
    def tool_success_rate(self) -> float | None:
        return ratio(self.tool_calls - self.failed_calls, self.tool_calls)


def prompt_rises(database: Database, session: str) -> list[int]:
    """How much the prompt grew from each request to the next, leaving out the falls at folds."""
    prompts = (row[0] for row in database.stream(_PROMPTS, {"id": session}))
    return [after - before for before, after in pairwise(prompts) if after >= before]


def summarise(database: Database, session: str) -> Summary:
    key = {"id": session}
    [about] = database.query(_SESSION, key)
    [sums] = database.query(f"SELECT count(*) AS requests, {SUMS} FROM ledger WHERE {IN_SESSION}", key)
    [calls] = database.query(_CALLS, key)
    configurations = database.query(_CONFIGURATIONS, key)
    rises = prompt_rises(database, session)
    started = datetime.fromisoformat(about["started"])
    updated = datetime.fromisoformat(about["updated"])

    def distinct(column: str) -> list[str]:
        return list(dict.fromkeys(row[column] for row in configurations))

    return Summary(
        session=session,
        repository=about["repository"],
        kind=about["kind"],
        started=started.astimezone(),
        task=about["task"] or "",
        status=about["status"] or "unfinished",
        models=distinct("model"),
        policies=distinct("policy"),
        sampling=[json.loads(text) for text in distinct("sampling")],
        seconds=(updated - started).total_seconds() if about["seconds"] is None else about["seconds"],
        requests=sums["requests"],
        tool_calls=calls["calls"],
        failed_calls=calls["failed"],
        growth_per_turn=ratio(sum(rises), len(rises)),
        spend=Spend.from_row(sums),
        name=about["name"],
        forked_from=about["forked_from"],
    )
