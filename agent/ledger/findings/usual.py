"""Compares runs with the ones before them in the same repository. It reads no journal."""

from sqlite3 import Row
from statistics import median

from agent.core.display import money
from agent.ledger.database import Database
from agent.ledger.findings.finding import Finding
from agent.ledger.spend import Spend

_FEWEST_RUNS = 5
_FACTOR = 3
# Three times next to nothing is not worth a warning.
_LEAST_TOKENS = 10_000

_EARLIER = """
    SELECT total_tokens, cost FROM runs
    WHERE total_tokens > 0 AND trace_id IN (
        SELECT other.id FROM sessions AS this, sessions AS other
        WHERE this.id = ? AND other.repository = this.repository AND other.parent IS NULL
            AND other.kind = this.kind AND other.updated < this.started
        ORDER BY other.updated DESC LIMIT 30
    )
"""


def excesses(database: Database, session: str) -> list[Finding | None]:
    """For each of the session's runs, a finding if it was far above the usual."""
    earlier = database.query(_EARLIER, (session,))
    if len(earlier) < _FEWEST_RUNS:
        return []
    runs = database.query("SELECT * FROM runs WHERE trace_id = ? ORDER BY event_time", (session,))
    return [_excess(run, earlier) for run in runs]


def _excess(run: Row, earlier: list[Row]) -> Finding | None:
    tokens = run["total_tokens"]
    usual_tokens = round(median(row["total_tokens"] for row in earlier))
    costs = [row["cost"] for row in earlier if row["cost"]]
    mark = "~" if run["estimated"] else ""
    extra_cost = None
    if run["cost"] and len(costs) >= _FEWEST_RUNS:
        times = run["cost"] / median(costs)
        extra_cost = run["cost"] - median(costs)
        figures = f"{mark}{money(run['cost'])} against {money(median(costs))}"
    else:
        times = tokens / usual_tokens
        figures = f"{mark}{tokens:,} tokens against {usual_tokens:,}"
    if times < _FACTOR or tokens < _LEAST_TOKENS:
        return None
    return Finding(
        "above-usual",
        "Far above this repository's usual",
        f"This run took {times:.1f} times the usual for this repository: {figures}.",
        Spend(max(tokens - usual_tokens, 0), cost=extra_cost, estimated=True, unpriced=extra_cost is None),
        f"Cap such runs with --max-tokens {_FACTOR * usual_tokens} or with --max-cost.",
    )
