"""`agent models`."""

from typing import TYPE_CHECKING, Any

import click

from agent.cli.options import directory_option, json_option, trust_option

if TYPE_CHECKING:
    from agent.events import ModelProfile
    from agent.models.listing import Source


@click.command()
@click.argument("word", default="")
@click.option("--api-base", metavar="URL", help="List only this server's models.")
@trust_option
@directory_option
@json_option
def models(word: str, as_json: bool, **flags: Any) -> int:
    """List the models that you can reach, with their windows and prices.

    It asks each provider that you have a key for, and the usual ports of local servers. WORD keeps only
    the names that contain it. Nothing is spent.

    \b
    Examples:
      agent models sonnet
      agent models --api-base http://127.0.0.1:8080/v1
    """
    from dataclasses import replace

    from agent.cli.flags import Flags
    from agent.core.display import plain
    from agent.core.errors import UsageError
    from agent.models import selection
    from agent.models.listing import find_sources

    loaded = Flags(flags).load()
    found = find_sources(loaded.settings, selection.USUAL_SERVERS)
    if not found:
        raise UsageError(selection.NO_MODEL)
    sources = [
        replace(source, models=[model for model in source.models if word.lower() in model.name.lower()])
        for source in found
    ]
    for warning in [*loaded.warnings, *(source.problem for source in sources if source.problem)]:
        click.echo(f"Warning: {plain(warning)}", err=True)
    if as_json:
        _print_json(sources)
    elif any(source.models for source in sources):
        _print_tables(sources)
    elif word:
        click.echo(f"No model's name contains {word!r}.")
    return 0 if any(source.models for source in found) else 4


def _print_json(sources: "list[Source]") -> None:
    import json
    from dataclasses import asdict

    records = [
        {
            "name": model.name,
            "api_base": source.api_base and source.place,
            "context_window": model.context_window,
            "prices": model.prices and asdict(model.prices),
        }
        for source in sources
        for model in source.models
    ]
    click.echo(json.dumps(records, indent=2))


def _print_tables(sources: "list[Source]") -> None:
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    from agent.core.display import plain

    console = Console(highlight=False)
    for source in sources:
        if not source.models:
            continue
        heading = f"With --api-base {source.place}" if source.api_base else source.place
        numbers = [Column(title, justify="right") for title in ("Window", "Input", "Cached", "Output")]
        table = Table(Column("Model", overflow="fold"), *numbers, box=None, pad_edge=False)
        for model in source.models:
            table.add_row(Text(plain(model.name)), *_figures(model))
        console.print(Text(plain(heading), "bold"), table, "")
    console.print("Prices are in USD per million tokens. Choose a model with --model.")


def _figures(model: "ModelProfile") -> list[str]:
    window = f"{model.context_window:,}" if model.context_window else "?"
    if model.prices is None:
        return [window, "?", "?", "?"]
    prices = (model.prices.input, model.prices.cache_read, model.prices.output)
    return [window, *(f"{price:g}" for price in prices)]
