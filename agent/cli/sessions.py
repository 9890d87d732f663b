"""`agent sessions`."""

import json
import sys
from pathlib import Path

import click

from agent.cli.options import directory_option, json_option

_session_argument = click.argument("session", metavar="[ID]", required=False)


@click.group()
def sessions() -> None:
    """Find, name and fork this repository's sessions.

    Example: agent sessions list retry timeout
    """


@sessions.command("list")
@click.argument("words", nargs=-1)
@click.option("--limit", "-n", type=click.IntRange(1), default=20, metavar="N", help="At most N (20).")
@directory_option
@json_option
def list_sessions(words: tuple[str, ...], limit: int, directory: Path, as_json: bool) -> None:
    """List sessions, newest first; with WORDS, those that hold them all.

    Names, messages, answers and the names of changed files are searched.

    Example: agent sessions list retry timeout
    """
    from agent.ledger.database import Database
    from agent.ledger.reports.listing import search_report
    from agent.ledger.reports.terminal import write_terminal
    from agent.ledger.sessions import search_sessions
    from agent.ledger.summary import summarise
    from agent.workspace.paths import find_root

    with Database() as database:
        found = search_sessions(database, find_root(directory), " ".join(words), limit)
        report = search_report([(summarise(database, each.session), each.excerpt) for each in found])
    if as_json:
        click.echo(json.dumps(report.data))
    else:
        write_terminal(report.sections, sys.stdout)


@sessions.command()
@click.argument("name")
@_session_argument
@directory_option
def name(name: str, session: str | None, directory: Path) -> None:
    """Name a session, by default the latest. The name then serves as its id.

    Example: agent sessions name retries && agent --resume retries
    """
    from agent.ledger.database import Database
    from agent.ledger.lookup import find_session
    from agent.ledger.sessions import name_session
    from agent.workspace.paths import find_root

    with Database() as database:
        session = find_session(database, find_root(directory), session)
        click.echo(f"Session {session} is now called {name_session(database, session, name)}.")


@sessions.command()
@_session_argument
@click.option("--name", metavar="NAME", help="Name the fork.")
@directory_option
def fork(session: str | None, name: str | None, directory: Path) -> None:
    """Start a session with the same history, and print its id. No file is copied.

    Example: agent sessions fork --name with-a-queue
    """
    from agent.engine.rewind import fork_session
    from agent.ledger.database import Database
    from agent.ledger.lookup import find_session
    from agent.workspace.paths import find_root

    with Database() as database:
        click.echo(fork_session(database, find_session(database, find_root(directory), session), name))
