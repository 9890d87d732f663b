"""`ledger usage`."""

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


def usage_report(database: Database, selection: Selection, keys: tuple[str, ...]) -> Report:
    groups = ", ".join(_GROUPS[key] for key in keys)
    rows = database.stream(
        f"SELECT {groups}, count(*) AS requests, {SUMS} FROM ledger WHERE {selection.requests}"
        f" GROUP BY {groups} ORDER BY {groups}",
        selection.values,
    )
    lines = [(row[: len(keys)], row["requests"], Spend.from_row(row)) for row in rows]
    requests, total = sum(count for _, count, _ in lines), Spend.total(spend for _, _, spend in lines)
    data = {
        "usage": [
            {**dict(zip(keys, names, strict=True)), "requests": count, **figures.spend_data(spend)}
            for names, count, spend in lines
        ],
        "total": {"requests": requests, **figures.spend_data(total)},
    }
    if not lines:
        return Report([Remark(NOTHING)], data)
    lines.append((("total", *[""] * (len(keys) - 1)), requests, total))
    cells = [(*map(str, names), number(count), *_figures(spend)) for names, count, spend in lines]
    columns = (*map(str.title, keys), "Requests", "Prompt", "Cache read", "Cache write", "Output", "Cost")
    note = "Prompt includes cache reads and writes." + (
        f" {figures.ESTIMATE_NOTE}" if total.estimated else ""
    )
    return Report([Table("", columns, cells, range(len(keys)), note)], data)


def _figures(spend: Spend) -> tuple[str, ...]:
    return (
        number(spend.prompt_tokens, spend),
        reported(spend.cached_tokens, spend),
        reported(spend.cache_write_tokens, spend),
        number(spend.completion_tokens, spend),
        figures.cost(spend),
    )
