"""What the ledger's commands share: filters, an open database, and somewhere to write."""

from __future__ import annotations

import json
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from functools import wraps
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

import click

from agent.cli.options import directory_option, json_option
from agent.core.errors import UsageError

if TYPE_CHECKING:
    from agent.ledger.database import Database
    from agent.ledger.reports.document import Report
    from agent.ledger.selection import Selection


def _day(text: str) -> date:
    if text == "today":
        return date.today()
    if text == "yesterday":
        return date.today() - timedelta(days=1)
    if days_ago := re.fullmatch(r"(\d+)d", text):
        return date.today() - timedelta(days=int(days_ago[1]))
    return date.fromisoformat(text)


def _midnight(_: click.Context, option: click.Parameter, text: str | None) -> datetime | None:
    """The local start of the day named; for --until, its end."""
    if text is None:
        return None
    try:
        day = _day(text)
        if option.name == "until":
            day += timedelta(days=1)
        return datetime.combine(day, time.min).astimezone()
    except (ValueError, OverflowError):
        raise click.BadParameter(f"{text!r} is no date. Use 2026-01-31, today, yesterday or 7d.") from None


repository_option = click.option(
    "--repository", "--repo", type=click.Path(path_type=Path), metavar="DIR", help="Only this repository."
)
session_argument = click.argument("session", metavar="[ID]", required=False)
_OPTIONS = (
    repository_option,
    click.option("--model", metavar="GLOB", help="Only this model."),
    click.option("--policy", metavar="NAME", help="Only this policy."),
    click.option("--since", metavar="DAY", callback=_midnight, help="From 2026-01-31, today, 7d ago..."),
    click.option("--until", metavar="DAY", callback=_midnight, help="Up to and including this day."),
    click.option("--output", "-o", type=click.Path(path_type=Path), metavar="FILE", help="Write to FILE."),
    json_option,
    directory_option,
)


@dataclass(frozen=True)
class Query:
    """One command's view of the ledger: what to select from it, and where the answer goes."""

    database: Database
    selection: Selection
    here: Path
    """The repository that the command was started in."""
    output: Path | None
    as_json: bool

    def sessions(self, prefix: str | None, every: bool = False) -> list[str]:
        return self.selection.pick(self.database, self.here, prefix, every)

    def session(self, prefix: str | None) -> str:
        return self.sessions(prefix)[0]

    def output_ends_in(self, suffix: str) -> bool:
        return self.output is not None and self.output.suffix == suffix

    @contextmanager
    def file(self) -> Iterator[IO[str]]:
        if self.output is None:
            yield sys.stdout
            return
        if self.output.resolve() == self.database.path.resolve():
            raise UsageError(f"{self.output} is the ledger itself. Choose another --output.")
        try:
            with self.output.open("w", encoding="utf-8", newline="") as file:
                yield file
        except OSError as error:
            raise UsageError(f"Cannot write {self.output}: {error.strerror}.") from None

    def write(self, content: str | dict[str, Any]) -> None:
        with self.file() as file:
            file.write(content if isinstance(content, str) else json.dumps(content, indent=2) + "\n")

    def present(self, report: Report) -> None:
        if self.as_json:
            self.write(report.data)
            return
        from agent.ledger.reports.terminal import write_terminal

        with self.file() as file:
            write_terminal(report.sections, file)


def repository_at(path: Path) -> Path:
    """A folder that is gone is taken at its word, so that its sessions can still be found."""
    from agent.workspace.paths import find_root

    return find_root(path) if path.exists() else path.resolve()


def with_query(command: Callable[..., None]) -> Callable[..., None]:
    """Adds the shared options, and hands them to the command as one `Query`."""

    @wraps(command)
    def run(
        directory: Path, repository: Path | None, output: Path | None, as_json: bool, **rest: Any
    ) -> None:
        from agent.ledger.database import Database
        from agent.ledger.in_flight import book_abandoned
        from agent.ledger.selection import Selection

        filters = {name: rest.pop(name) for name in ("model", "policy", "since", "until")}
        if repository is not None:
            repository = repository_at(directory / repository)
        selection = Selection(repository, **filters)
        target = directory / output if output and str(output) != "-" else None
        with Database() as database:
            book_abandoned(database)
            command(Query(database, selection, repository_at(directory), target, as_json), **rest)

    for option in reversed(_OPTIONS):
        option(run)
    return run
