"""`agent replay`."""

from pathlib import Path
from typing import Any, TextIO

import click

from agent.cli.options import directory_option, json_option, set_option


@click.command()
@click.argument("sources", metavar="[ID|PATH...]", nargs=-1)
@click.option(
    "--policy", "policies", multiple=True, metavar="NAME|FILE", help="Repeat it to compare several."
)
@set_option
@click.option("--no-cache", is_flag=True, help="Price traces as a provider with no cache discount would.")
@click.option("--dump", type=click.File("w"), metavar="FILE", help="Write each request as one JSON line.")
@directory_option
@json_option
def replay(
    sources: tuple[str, ...],
    policies: tuple[str, ...],
    no_cache: bool,
    dump: TextIO | None,
    directory: Path,
    as_json: bool,
    **flags: Any,
) -> None:
    """Price recorded sessions or traces under other policies.

    It calls no model. With no source it takes this repository's latest session, and with no policy a
    session's own, or else the default.

    \b
    Examples:
      agent replay --policy baseline --policy aggressive
      agent replay traces/ --json --dump requests.jsonl
    """
    import json

    from rich.console import Console
    from rich.progress import track

    from agent.cli.flags import parse_assignments
    from agent.core.policy import load_policy
    from agent.replay.comparison import CAVEAT, compare, summarise
    from agent.replay.score import CACHED, UNCACHED
    from agent.replay.sources import find_recordings
    from agent.settings.load import policy_argument
    from agent.workspace.paths import find_root

    overrides = parse_assignments(flags["set"])
    prices = UNCACHED if no_cache else CACHED
    names = dict.fromkeys(name for given in policies for name in given.split(","))
    chosen = [load_policy(policy_argument(name, directory), overrides) for name in names]
    if len({policy.name for policy in chosen}) < len(chosen):
        raise click.UsageError("Two of these policies have the same name. Give one a `name` of its own.")
    rows = []
    errors = Console(stderr=True)
    loaders = find_recordings(list(sources), find_root(directory), prices)
    for load in track(loaders, "Replaying", console=errors, transient=True, disable=not errors.is_terminal):
        recording = load()
        own = (recording.policy or load_policy("default")).with_settings(overrides)
        rows += compare(recording, chosen or [own], prices, dump)
    if as_json:
        click.echo(json.dumps({"note": CAVEAT, "policies": summarise(rows)}))
    else:
        _print_table(summarise(rows))
        click.echo(f"\n{CAVEAT} A repeated prefix costs {prices.cache_read}, the rest {prices.cache_write}.")


def _print_table(summaries: list[dict[str, Any]]) -> None:
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    from agent.core.display import plain

    def share(ratio: float | None) -> str:
        return "-" if ratio is None else f"{ratio:.1%}"

    figures = ("Tokens", "%", "Bill", "%", "Grounded", "Worst", "Folds")
    table = Table(
        "Policy", *(Column(name, justify="right", no_wrap=True) for name in figures), box=None, pad_edge=False
    )
    for index, summary in enumerate(summaries):
        rows = [(summary["policy"], summary)]
        is_as_recorded = index == 0
        if not is_as_recorded and len(summary["groups"]) > 1:
            rows += [(f"  {group}", row) for group, row in summary["groups"].items()]
        for name, row in rows:
            table.add_row(
                Text(plain(name)),
                f"{row['tokens']:,}",
                share(row["tokens_ratio"]),
                f"{row['bill']:,.0f}",
                share(row["bill_ratio"]),
                share(row["grounded_ratio"]),
                share(row["worst_bill_ratio"]),
                str(row["folds"]),
                style="" if row is summary else "dim",
            )
    Console().print(table)
