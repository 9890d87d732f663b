"""`agent undo`."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import click

from agent.cli.options import directory_option, json_option

if TYPE_CHECKING:
    from agent.workspace.snapshots import Restored


@click.command()
@click.argument("session", metavar="[ID]", required=False)
@click.option("--redo", is_flag=True, help="Bring back what the last undo or restart took away.")
@click.option("--all", "everything", is_flag=True, help="Also take back changes that may be your own.")
@directory_option
@json_option
def undo(session: str | None, redo: bool, everything: bool, as_json: bool, **flags: Any) -> int:
    """Take back the agent's changes in its latest task.

    --redo, or a second undo, brings them back. A file that you have changed since is left alone and
    reported, with exit code 1.

    \b
    Examples:
      agent undo
      agent undo 3f9c
      agent undo --redo
    """
    import json

    from agent.cli.flags import Flags
    from agent.engine.undo import has_work, undo_session
    from agent.ledger.database import Database
    from agent.ledger.lookup import find_session, sessions_that_wrote

    if redo and everything:
        raise click.UsageError("--redo and --all cannot be used together.")
    root = Flags(flags).root
    with Database() as database:
        if session is None:
            session = next((id for id in sessions_that_wrote(database, root) if has_work(database, id)), None)
        session = find_session(database, root, session)
        restored, redone = undo_session(
            database, session, "redo" if redo else "all" if everything else "toggle"
        )
    if as_json:
        click.echo(json.dumps({"session": session, **restored_data(restored), "redo": redone}))
    else:
        print_restored(restored)
        _print_advice(restored, redone, session)
    return 1 if restored.clashes else 0


def restored_data(restored: "Restored") -> dict[str, Any]:
    return {
        "restored": [change.path for change in restored.applied],
        "moved": [asdict(move) for move in restored.moves],
        "clashes": restored.clashes,
        "left_out": restored.left_out,
    }


def print_restored(restored: "Restored") -> None:
    from agent.core.display import plain
    from agent.engine.changes import listed

    for change in restored.applied:
        click.echo(f"{'Restored' if change.after else 'Removed'} {plain(change.path)}")
    for move in restored.moves:
        click.echo(plain(f"Moved {move.source} to {move.destination}"))
    for path, why in restored.clashes.items():
        click.echo(plain(f"Left {path} alone: {why}"), err=True)
    if restored.left_out:
        click.echo(plain(f"Not taken back, as no snapshot holds them: {listed(restored.left_out)}"), err=True)


def _print_advice(restored: "Restored", redone: bool, session: str) -> None:
    if restored.applied or restored.moves:
        again = "`agent undo` takes" if redone else "`agent undo --redo` brings"
        click.echo(f"{again} the changes of session {session} back.", err=True)
    elif redone and not restored.clashes:
        click.echo("Nothing to redo: no undo or restart has taken anything away.", err=True)
    elif not (restored.clashes or restored.left_out):
        click.echo("Nothing to undo: none of the agent's changes is in place.", err=True)
