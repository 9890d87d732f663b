"""`agent tool`."""

import sys
from typing import Any

import click

from agent.cli import options


@click.command()
@click.argument("name", required=False)
@click.argument("arguments", metavar="JSON", default="{}")
@options.policy_options
@options.check_options
@options.guard_options
@options.trust_option
@options.directory_option
@options.json_option
def tool(name: str | None, arguments: str, as_json: bool, **flags: Any) -> int:
    """Run one tool, and print what a model would be shown.

    It needs no model, and no approval unless you pass --approve. JSON may be - for standard input.
    The exit code is 1 if the call fails. With no NAME, it lists the tools.

    \b
    Examples:
      agent tool search_symbol '{"name": "Parser.feed"}'
      agent tool run_test '{"filter": "tests/test_parser.py"}'
    """
    if name is None:
        _list_tools(as_json)
        return 0

    import asyncio
    import json

    from agent.cli.flags import Flags
    from agent.cli.json_events import print_event
    from agent.core.display import plain
    from agent.engine.solo import run_alone, runs_tests

    if arguments == "-":
        with click.open_file("-", encoding="utf-8-sig", errors="replace") as stdin:
            arguments = stdin.read()
    try:
        parsed = json.loads(arguments)
    except (ValueError, RecursionError) as error:
        raise click.BadParameter(f"not JSON: {error}", param_hint="JSON") from None
    if not isinstance(parsed, dict):
        raise click.BadParameter('it must be an object, such as {"path": "src"}', param_hint="JSON")
    given = Flags(flags)
    loaded = given.load()
    for warning in loaded.warnings:
        click.echo(f"Warning: {plain(warning)}", err=True)
    if runs_tests(name):
        loaded.require_trusted_test()
    results, text = asyncio.run(run_alone(given.directory, loaded.settings, name, parsed))
    if as_json:
        for result in results:
            print_event(result)
    else:
        click.echo(plain(text) if sys.stdout.isatty() else text, color=True)
    return 0 if results[-1].outcome.ok else 1


def _list_tools(as_json: bool) -> None:
    import json

    from agent.tools.registry import all_tools

    for name, each in all_tools().items():
        wording = each.wording
        arguments = list(wording.arguments)
        if as_json:
            facts = {"group": wording.group, "arguments": arguments, "description": wording.description}
            click.echo(json.dumps({"tool": name, **facts}))
        else:
            click.echo(f"{name}({', '.join(arguments)})  [{wording.group}]\n    {wording.description}")
