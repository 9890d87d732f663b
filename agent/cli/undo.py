"""`agent undo`."""

from typing import Any

import click

from agent.cli.options import directory_option, json_option


@click.command()
@click.argument("session", metavar="[ID]", required=False)
@directory_option
@json_option
def undo(session: str | None, as_json: bool, **flags: Any) -> int:
    """Take back the agent's changes since your last message.

    A second undo brings them back. A file that you have changed since is left alone and reported,
    with exit code 1.

    \b
    Examples:
      agent undo
      agent undo 3f9c
    """
    import json

    from agent.cli.flags import Flags
    from agent.core.display import plain
    from agent.engine.undo import undo_session
    from agent.ledger.database import Database
    from agent.ledger.lookup import find_session

    with Database() as database:
        session = find_session(database, Flags(flags).root, session)
        restored, redone = undo_session(database, session)
    if as_json:
        paths = [change.path for change in restored.applied]
        click.echo(
            json.dumps({"session": session, "restored": paths, "clashes": restored.clashes, "redo": redone})
        )
    else:
        for change in restored.applied:
            click.echo(f"{'Restored' if change.after else 'Removed'} {plain(change.path)}")
        for path, why in restored.clashes.items():
            click.echo(plain(f"Left {path} alone: {why}"), err=True)
        if restored.applied:
            again = "takes" if redone else "brings"
            click.echo(f"Another `agent undo` {again} the agent's changes back.", err=True)
        elif not restored.clashes:
            click.echo("Nothing to undo: no file has changed since your last message.", err=True)
    return 1 if restored.clashes else 0
