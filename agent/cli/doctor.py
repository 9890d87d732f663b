"""`agent doctor`."""

from typing import TYPE_CHECKING, Any

import click

from agent.cli.options import json_option, session_options

if TYPE_CHECKING:
    from agent.cli.checkup import Check
    from agent.cli.setup_listing import Item

_STYLES = {"ok": "green", "warning": "yellow", "missing": "red", "failed": "red"}


@click.command()
@click.option("--live", is_flag=True, help="Also try the model itself, with two short requests.")
@session_options
@json_option
def doctor(live: bool, as_json: bool, **flags: Any) -> int:
    """Show what is configured, from where, and what is missing.

    Without --live it sends no request to a model. The exit code is 2 if a run could not start or work.

    \b
    Examples:
      agent doctor
      agent doctor --live --api-base http://127.0.0.1:8080/v1
    """
    import json
    from dataclasses import asdict

    from agent.cli.checkup import check_live, check_up, shown_settings
    from agent.cli.flags import Flags
    from agent.cli.setup_listing import list_setup
    from agent.core.display import plain

    given = Flags(flags)
    loaded = given.load()
    checks = check_up(given.directory, loaded)
    has_model = not any(check.name == "model" and check.state == "missing" for check in checks)
    if live and has_model:
        checks += check_live(loaded.settings, lambda text: click.echo(plain(text), err=True))
    settings = shown_settings(loaded)
    setup = list_setup(given.root, given.directory, loaded)
    if as_json:
        report = {"checks": [asdict(check) for check in checks], "settings": settings}
        click.echo(json.dumps(report | {"setup": list(map(asdict, setup))}, indent=2))
    else:
        _print_tables(checks, settings)
        _print_setup(setup)
    return 2 if any(check.state in ("missing", "failed") for check in checks) else 0


def _print_tables(checks: "list[Check]", settings: dict[str, dict[str, Any]]) -> None:
    import json

    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    from agent.core.display import plain

    console = Console()
    report = Table("", "", Column(overflow="fold"), box=None, show_header=False, pad_edge=False)
    for check in checks:
        report.add_row(Text(check.state, _STYLES[check.state]), check.name, Text(plain(check.detail)))
    console.print(report)

    columns = [Column("Setting"), Column("Value", overflow="fold"), Column("From", overflow="fold")]
    changed = Table(*columns, box=None, pad_edge=False)
    for key, setting in settings.items():
        if setting["source"] != "default":
            value = json.dumps(setting["value"], ensure_ascii=False)
            changed.add_row(key, Text(plain(value)), Text(plain(setting["source"])))
    if changed.rows:
        console.print("", changed)
    console.print(
        f"\n{'All other' if changed.rows else 'All'} settings have their defaults.", highlight=False
    )


def _print_setup(items: "list[Item]") -> None:
    from itertools import groupby

    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    from agent.core.display import plain

    if not items:
        return
    columns = [Column("Set-up", no_wrap=True), Column("", overflow="fold"), Column("Tokens", justify="right")]
    table = Table(*columns, box=None, pad_edge=False)
    for file, group in groupby(items, key=lambda item: item.file):
        table.add_row("", Text(plain(file), "bold"))
        for item in group:
            if item.passed_over:
                table.add_row(Text("passed over", "yellow"), Text(plain(f"{item.what}: {item.passed_over}")))
            else:
                tokens = "its text" if item.tokens is None else f"{item.tokens:,}"
                table.add_row(Text("taken", "green"), Text(plain(item.what)), tokens)
    total = sum(item.tokens or 0 for item in items)
    Console(highlight=False).print("", table, f"\nThe set-up adds {total:,} tokens to each request.")
