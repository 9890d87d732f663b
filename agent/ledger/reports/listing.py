"""`ledger list` and `sessions list`: one line for each session."""

from pathlib import Path

from agent.ledger.reports import figures
from agent.ledger.reports.document import Remark, Report, Table
from agent.ledger.summary import Summary

NOTHING = 'No sessions match. Start one with: agent fix "...", or try: agent demo'


def list_report(summaries: list[Summary]) -> Report:
    data = {"sessions": [figures.summary_data(summary) for summary in summaries]}
    if not summaries:
        return Report([Remark(NOTHING)], data)
    several_repositories = len({summary.repository for summary in summaries}) > 1
    rows = [
        (
            summary.session,
            f"{summary.started:%m-%d %H:%M}",
            summary.status,
            figures.number(summary.requests),
            figures.number(summary.spend.tokens, summary.spend),
            figures.cache_share(summary.spend),
            figures.cost(summary.spend),
            f"{Path(summary.repository).name}: {summary.title}" if several_repositories else summary.title,
        )
        for summary in summaries
    ]
    columns = ("Session", "Started", "Status", "Turns", "Tokens", "Cached", "Cost", "Task")
    note = figures.ESTIMATE_NOTE if any(summary.spend.estimated for summary in summaries) else ""
    return Report([Table("", columns, rows, text=(0, 1, 2, 7), note=note)], data)


def search_report(found: list[tuple[Summary, str]]) -> Report:
    """Each session comes with the excerpt that a search found in it, if there was a search."""
    data = {"sessions": [figures.summary_data(summary) | {"excerpt": excerpt} for summary, excerpt in found]}
    if not found:
        return Report([Remark(NOTHING)], data)
    rows = [
        (summary.session, f"{summary.started:%m-%d %H:%M}", summary.name or "", excerpt or summary.about)
        for summary, excerpt in found
    ]
    return Report([Table("", ("Session", "Started", "Name", "About"), rows, text=(0, 1, 2, 3))], data)
