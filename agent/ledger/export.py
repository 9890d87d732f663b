"""The `ledger` view as CSV or JSON Lines, a row at a time."""

import csv
import json
from collections.abc import Iterator
from typing import IO, Any

from agent.core.display import plain
from agent.ledger.database import Database
from agent.ledger.selection import Selection
from agent.ledger.summary import IN_SESSION

_FORMULA_STARTS = ("=", "+", "-", "@")


def export_requests(
    database: Database, selection: Selection, session: str | None, form: str, file: IO[str]
) -> None:
    """With `session`, only its requests and those of its sub-agents."""
    rows = _requests(database, selection, session)
    if form == "jsonl":
        for row in rows:
            row["estimated"] = bool(row["estimated"])
            file.write(json.dumps(row) + "\n")
        return
    with database.tables() as tables:
        columns = list(tables.view("ledger").columns_dict)
    writer = csv.writer(file, lineterminator="\n")
    writer.writerow(columns)
    for row in rows:
        writer.writerow(_safe_cell(value) for value in row.values())


def _requests(database: Database, selection: Selection, session: str | None) -> Iterator[dict[str, Any]]:
    condition = selection.request_condition
    if session:
        condition += f" AND {IN_SESSION}"
    parameters = {**selection.parameters, "id": session}
    with database.tables() as tables:
        yield from tables.view("ledger").rows_where(condition, parameters, order_by="event_time")


def _safe_cell(value: object) -> object:
    """A leading apostrophe makes a spreadsheet take a cell as text."""
    if not isinstance(value, str):
        return value
    text = plain(value)
    return f"'{text}" if text.lstrip().startswith(_FORMULA_STARTS) else text
