"""The commands that are about the ledger as a whole."""

import json
from datetime import UTC, datetime, timedelta
from pathlib import Path

import click

from agent.cli.ledger.query import Query, repository_at, repository_option, session_argument, with_query
from agent.cli.options import directory_option, json_option
from agent.core.errors import UsageError


@click.command()
@click.option(
    "--by",
    type=click.Choice(["day", "month", "repository", "model", "policy"]),
    multiple=True,
    default=["day"],
    help="What to total by; may be repeated (day).",
)
@with_query
def usage(query: Query, by: tuple[str, ...]) -> None:
    """Total tokens and cost, in local time.

    Example: agent ledger usage --by month --by model
    """
    from agent.ledger.reports.usage import usage_report

    keys = sorted(set(by), key=by.index)
    query.present(usage_report(query.database, query.selection, tuple(keys)))


@click.command()
@session_argument
@click.option(
    "--format",
    "form",
    type=click.Choice(["csv", "jsonl"]),
    help="CSV, unless --json is given or the output's name ends in .jsonl.",
)
@with_query
def export(query: Query, session: str | None, form: str | None) -> None:
    """Write one row a request, as CSV or JSON Lines.

    Without ID, every request that matches the filters.

    Example: agent ledger export --since 30d --output requests.csv
    """
    from agent.ledger.export import export_requests
    from agent.ledger.lookup import session_starting_with

    if session:
        session = session_starting_with(query.database, session)
    if form is None:
        form = "jsonl" if query.as_json or query.output_ends_in(".jsonl") else "csv"
    with query.file() as file:
        export_requests(query.database, query.selection, session, form, file)


@click.command()
@click.option("--serve", type=click.IntRange(0, 65535), metavar="PORT", help="Serve them on 127.0.0.1.")
@with_query
def metrics(query: Query, serve: int | None) -> None:
    """Print or serve metrics for Prometheus.

    Example: agent ledger metrics --serve 9464
    """
    from prometheus_client import generate_latest, start_http_server

    from agent.ledger.metrics import registry

    source = registry(query.database.path, query.selection)
    if serve is None:
        if query.as_json:
            samples = [
                {"name": sample.name, "labels": sample.labels, "value": sample.value}
                for family in source.collect()
                for sample in family.samples
            ]
            query.write({"metrics": samples})
        else:
            query.write(generate_latest(source).decode())
        return
    if query.output or query.as_json:
        raise UsageError("--serve goes with neither --output nor --json.")
    try:
        server, thread = start_http_server(serve, "127.0.0.1", source)
    except OSError as error:
        raise UsageError(f"Cannot listen on port {serve}: {error.strerror}.") from None
    click.echo(f"Serving http://127.0.0.1:{server.server_port}/metrics until Ctrl-C", err=True)
    thread.join()


@click.command()
@click.option(
    "--older-than",
    "days",
    type=click.IntRange(0, 36_500),
    default=30,
    metavar="DAYS",
    help="Drop outputs stored more than DAYS ago (30).",
)
@click.option("--dry-run", is_flag=True, help="Only say what would go.")
@repository_option
@json_option
@directory_option
def prune(days: int, dry_run: bool, repository: Path | None, as_json: bool, directory: Path) -> None:
    """Drop old tool outputs, and keep the accounts.

    This saves space and erases no session: the text that tools gave the model stays in the journal.

    Example: agent ledger prune --older-than 7
    """
    from agent.core.display import counted, plain
    from agent.ledger.database import Database, LedgerError
    from agent.ledger.prune import prune_outputs, shrink

    before = datetime.now(UTC) - timedelta(days=days)
    if repository is not None:
        repository = repository_at(directory / repository)
    with Database() as database:
        count, size = prune_outputs(database, before, repository, dry_run)
        try:
            if not dry_run:
                shrink(database)
        except LedgerError as error:
            click.echo(
                f"Warning: the file keeps its size until the next prune. {plain(str(error))}", err=True
            )
    if as_json:
        click.echo(json.dumps({"outputs": count, "bytes": size, "dry_run": dry_run}))
    else:
        verb = "Would drop" if dry_run else "Dropped"
        outputs = counted(count, "stored output")
        click.echo(f"{verb} {outputs} ({size / 1e6:,.1f} MB) older than {counted(days, 'day')}.")
        click.echo("Sessions and accounts stay, and with them the text that tools gave the model.")
