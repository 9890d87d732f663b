"""The commands that are about sessions."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING

import click

from agent.cli.ledger.query import Query, session_argument, with_query

if TYPE_CHECKING:
    from agent.ledger.database import Database

_COUNT = click.IntRange(1, 10**9)
_all_option = click.option(
    "--all", "every", is_flag=True, help="Every matching session, not only the latest."
)


def print_session(database: Database, session: str) -> None:
    from agent.ledger.analysis.account import load_account
    from agent.ledger.reports.session import session_report
    from agent.ledger.reports.terminal import write_terminal

    write_terminal(session_report(load_account(database, session)).sections, sys.stdout)


@click.command("list")
@click.option("--limit", "-n", type=_COUNT, default=20, metavar="N", help="At most N sessions (20).")
@with_query
def list_sessions(query: Query, limit: int) -> None:
    """List sessions, newest first.

    Example: agent ledger list --repository . --since 7d
    """
    from agent.ledger.reports.listing import list_report
    from agent.ledger.summary import summarise

    sessions = query.selection.sessions(query.database, limit)
    query.present(list_report([summarise(query.database, session) for session in sessions]))


@click.command()
@session_argument
@with_query
def show(query: Query, session: str | None) -> None:
    """Show a session's bill, request by request.

    ID may be shortened, and defaults to this repository's latest session.

    Example: agent ledger show 3f9a
    """
    from agent.ledger.analysis.account import load_account
    from agent.ledger.reports.session import session_report

    query.present(session_report(load_account(query.database, query.session(session))))


@click.command()
@session_argument
@click.option("--by", type=click.Choice(["call", "tool", "file"]), multiple=True, help="Only this ranking.")
@click.option("--limit", "-n", type=_COUNT, default=10, metavar="N", help="N lines in a ranking (10).")
@_all_option
@with_query
def top(query: Query, session: str | None, by: tuple[str, ...], limit: int, every: bool) -> None:
    """Rank results by cost, counting every resend.

    Example: agent ledger top --by file --all --since 7d
    """
    from agent.ledger.analysis.account import load_account
    from agent.ledger.analysis.ranking import KEYS, Ranking
    from agent.ledger.reports.top import top_report

    ranking = Ranking(load_account(query.database, name) for name in query.sessions(session, every))
    query.present(top_report(ranking, by or KEYS, limit))


@click.command()
@session_argument
@_all_option
@with_query
def doctor(query: Query, session: str | None, every: bool) -> None:
    """Find what made a session expensive, and what to change.

    Example: agent ledger doctor --all --since today
    """
    from agent.ledger.analysis.account import load_account
    from agent.ledger.findings import diagnose
    from agent.ledger.reports.diagnosis import doctor_report

    findings = {}
    for name in query.sessions(session, every):
        account = load_account(query.database, name)
        findings[name] = diagnose(query.database, account)
    query.present(doctor_report(findings))


@click.command()
@click.argument("a")
@click.argument("b")
@with_query
def compare(query: Query, a: str, b: str) -> None:
    """Put two sessions or policies side by side.

    A policy's name stands for its sessions, which the filters narrow.

    Example: agent ledger compare default conservative --repository .
    """
    from agent.ledger.reports.comparison import compare_report, find_side

    first = find_side(query.database, query.selection, a)
    second = find_side(query.database, query.selection, b)
    query.present(compare_report(first, second))


@click.command()
@session_argument
@click.option(
    "--format",
    "form",
    type=click.Choice(["html", "markdown"]),
    help="HTML, unless the output's name ends in .md.",
)
@with_query
def report(query: Query, session: str | None, form: str | None) -> None:
    """Write a session's report as HTML or Markdown.

    The HTML is one file that needs no network. It goes to stdout if that is redirected, and otherwise to
    farthing-ID.html.

    Example: agent ledger report --output bill.html
    """
    from dataclasses import replace
    from pathlib import Path

    from agent.core.display import plain
    from agent.ledger.analysis.account import load_account
    from agent.ledger.findings import diagnose
    from agent.ledger.reports.full import FullReport

    account = load_account(query.database, query.session(session))
    full = FullReport(account, diagnose(query.database, account))
    if query.as_json:
        query.write(full.data())
    elif form == "markdown" or (form is None and query.output_ends_in(".md")):
        query.write(full.markdown())
    else:
        if query.output is None and sys.stdout.isatty():
            query = replace(query, output=Path(f"farthing-{account.summary.session}.html"))
        query.write(full.html())
    if query.output:
        click.echo(f"Wrote {plain(str(query.output))}", err=True)
