"""`ledger usage`: totals by day, month, repository, model or policy."""

from dataclasses import dataclass
from typing import Any

from agent.ledger.database import Database
from agent.ledger.reports import figures
from agent.ledger.reports.document import Remark, Report, Table
from agent.ledger.reports.figures import number, reported
from agent.ledger.reports.listing import NOTHING
from agent.ledger.selection import Selection
from agent.ledger.spend import SUMS, Spend

_GROUPS = {
    "day": "date(event_time, 'localtime')",
    "month": "strftime('%Y-%m', event_time, 'localtime')",
    "repository": "repository",
    "model": "model",
    "policy": "policy",
}


@dataclass(frozen=True)
class _Group:
    """The requests that share a day, a model or whatever else the totals are by."""

    names: tuple[str, ...]
    requests: int
    spend: Spend


def usage_report(database: Database, selection: Selection, keys: tuple[str, ...]) -> Report:
    groups = _read_groups(database, selection, keys)
    total = _Group(
        names=("total", *("" for _ in keys[1:])),
        requests=sum(group.requests for group in groups),
        spend=Spend.total(group.spend for group in groups),
    )
    data = {
        "usage": [dict(zip(keys, group.names, strict=True)) | _data(group) for group in groups],
        "total": _data(total),
    }
    if not groups:
        return Report([Remark(NOTHING)], data)

    columns = (*map(str.title, keys), "Requests", "Prompt", "Cache read", "Cache write", "Output", "Cost")
    rows = [_row(group) for group in (*groups, total)]
    note = "Prompt includes cache reads and writes."
    if total.spend.estimated:
        note += f" {figures.ESTIMATE_NOTE}"
    return Report([Table("", columns, rows, text=range(len(keys)), note=note)], data)


def _read_groups(database: Database, selection: Selection, keys: tuple[str, ...]) -> list[_Group]:
    grouping = ", ".join(_GROUPS[key] for key in keys)
    rows = database.stream(
        f"SELECT {grouping}, count(*) AS requests, {SUMS} FROM ledger WHERE {selection.request_condition}"
        f" GROUP BY {grouping} ORDER BY {grouping}",
        selection.parameters,
    )
    return [_Group(tuple(row[: len(keys)]), row["requests"], Spend.from_row(row)) for row in rows]


def _data(group: _Group) -> dict[str, Any]:
    return {"requests": group.requests, **figures.spend_data(group.spend)}


def _row(group: _Group) -> tuple[str, ...]:
    spend = group.spend
    return (
        *map(str, group.names),
        number(group.requests),
        number(spend.prompt_tokens, spend),
        reported(spend.cached_tokens, spend),
        reported(spend.cache_write_tokens, spend),
        number(spend.completion_tokens, spend),
        figures.cost(spend),
    )
