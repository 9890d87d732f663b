"""The `ledger` view as CSV or JSON Lines, a row at a time."""

import csv
import json
from typing import IO

from agent.core.display import plain
from agent.ledger.database import Database
from agent.ledger.selection import Selection
from agent.ledger.summary import IN_SESSION

_FORMULA_STARTS = ("=", "+", "-", "@")


def export_requests(
    database: Database, selection: Selection, session: str | None, form: str, file: IO[str]
) -> None:
    """With `session`, only its requests and those of its sub-agents."""
    condition = selection.requests + (f" AND {IN_SESSION}" if session else "")
    query = f"SELECT * FROM ledger WHERE {condition} ORDER BY event_time"
    rows = database.stream(query, {**selection.values, "id": session})
    if form == "jsonl":
        file.writelines(json.dumps({**row, "estimated": bool(row["estimated"])}) + "\n" for row in rows)
        return
    writer = csv.writer(file, lineterminator="\n")
    writer.writerow(column["name"] for column in database.query("PRAGMA table_info(ledger)"))
    writer.writerows(map(_inert, row) for row in rows)


def _inert(value: object) -> object:
    """A leading apostrophe makes a spreadsheet take a cell as text."""
    if not isinstance(value, str):
        return value
    text = plain(value)
    return f"'{text}" if text.lstrip().startswith(_FORMULA_STARTS) else text
