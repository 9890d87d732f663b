"""`agent doctor`."""

from typing import Any

import click

from agent.cli.options import json_option, session_options


@click.command()
@session_options
@json_option
def doctor(as_json: bool, **flags: Any) -> int:
    """Show what is configured, from where, and what is missing.

    It sends no request to a model. The exit code is 2 if a run could not start.

    \b
    Examples:
      agent doctor
      agent doctor --api-base http://127.0.0.1:8080/v1 --json
    """
    import json
    from dataclasses import asdict

    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    from agent.cli.checkup import check_up, shown_settings
    from agent.cli.flags import Flags
    from agent.core.display import plain

    given = Flags(flags)
    loaded = given.load()
    checks, settings = check_up(given.directory, loaded), shown_settings(loaded)
    if as_json:
        click.echo(
            json.dumps({"checks": [asdict(check) for check in checks], "settings": settings}, indent=2)
        )
    else:
        console = Console()
        report = Table("", "", Column(overflow="fold"), box=None, show_header=False, pad_edge=False)
        for check in checks:
            style = {"ok": "green", "warning": "yellow", "missing": "red"}[check.state]
            report.add_row(Text(check.state, style), check.name, Text(plain(check.detail)))
        console.print(report)
        table = Table(
            "Setting",
            Column("Value", overflow="fold"),
            Column("From", overflow="fold"),
            box=None,
            pad_edge=False,
        )
        for key, setting in settings.items():
            if setting["source"] != "default":
                value = json.dumps(setting["value"], ensure_ascii=False)
                table.add_row(key, Text(plain(value)), Text(plain(setting["source"])))
        if table.rows:
            console.print("", table)
        console.print(
            f"\n{'All other' if table.rows else 'All'} settings have their defaults.", highlight=False
        )
    return 2 if any(check.state == "missing" for check in checks) else 0
