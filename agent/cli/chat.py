"""`agent [TASK]`: the TUI."""

import sys
from difflib import get_close_matches
from typing import TYPE_CHECKING, Any

import click

from agent.cli.options import session_options

if TYPE_CHECKING:
    from agent.cli.flags import Flags

_SHORT_WORD = 4


@click.command(hidden=True)
@click.argument("words", metavar="[TASK]", nargs=-1)
@session_options
@click.pass_context
def chat(context: click.Context, /, words: tuple[str, ...], **values: Any) -> int:
    """Open a conversation in the current repository, starting with TASK if one is given."""
    _refuse_mistyped_command(context, words)
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise click.UsageError('A conversation needs a terminal. In a script, use: agent fix "TASK"')

    from agent.tui.app import FarthingApp
    from agent.tui.start import Start

    def flags() -> "Flags":
        """Left until the screen is up, as the settings are slow to import."""
        from agent.cli.flags import Flags

        return Flags(values)

    start = Start(
        directory=values["directory"],
        load_settings=lambda: flags().load(),
        find_session=lambda database: flags().session(database),
        task=" ".join(words),
    )
    app = FarthingApp(start)
    app.run()
    if app.failure:
        raise app.failure
    if app.farewell:
        click.echo(app.farewell)
    return app.return_code or 0


def _refuse_mistyped_command(context: click.Context, words: tuple[str, ...]) -> None:
    """Or `agent ledgr show` would be sent to a model, and paid for."""
    root = context.find_root()
    commands = root.command.list_commands(root) if isinstance(root.command, click.Group) else []
    if not words or " " in words[0]:
        return
    # One slip is much of a short word. A long word must be nearer, or "remove" would pass for "review".
    cutoff = 0.66 if len(words[0]) <= _SHORT_WORD else 0.7
    if near := get_close_matches(words[0], commands, n=1, cutoff=cutoff):
        if near[0] == words[0]:
            raise click.UsageError(f"Put the command before its flags: agent {near[0]} ...", root)
        raise click.UsageError(
            f"No command {words[0]!r}. Did you mean {near[0]!r}? Put a task in quotes.", root
        )
