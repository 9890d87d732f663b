"""`agent rewind`."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import click

from agent.cli.options import directory_option, json_option

if TYPE_CHECKING:
    from agent.engine.rewind import RewindPoint

_TEXT_WIDTH = 60


@click.command()
@click.argument("number", metavar="[MESSAGE]", type=int, required=False)
@click.option("--session", "wanted", metavar="ID", help="This session, by id or name, and not the latest.")
@click.option("--only", type=click.Choice(["files", "conversation"]), help="Leave the other as it is.")
@click.option("--fork", is_flag=True, help="Go back in a fork, and keep the session's conversation whole.")
@click.option("--all", "everything", is_flag=True, help="Also take back changes that may be your own.")
@directory_option
@json_option
def rewind(number: int | None, wanted: str | None, as_json: bool, **flags: Any) -> int:
    """Go back to before one of your messages.

    Without a number, list the messages. A file that you have changed since is left alone and reported,
    with exit code 1.

    \b
    Examples:
      agent rewind
      agent rewind 3 && agent fix --continue "use a dict instead"
      agent rewind 3 --only files
    """
    import json
    from dataclasses import asdict

    from agent.cli.flags import Flags
    from agent.cli.undo import print_restored, restored_data
    from agent.engine.rewind import Reach, check_number, fork_session, points_of_session, rewind_session
    from agent.ledger.database import Database
    from agent.ledger.lookup import find_session

    reach: Reach = flags["only"] or "both"
    if number is None and (flags["only"] or flags["fork"] or flags["everything"]):
        raise click.UsageError("Give the number of a message. `agent rewind` alone lists them.")
    with Database() as database:
        session = find_session(database, Flags(flags).root, wanted)
        points = points_of_session(database, session)
        if number is None:
            listing = {"session": session, "messages": [asdict(point) for point in points]}
            click.echo(json.dumps(listing) if as_json else _listing(points))
            return 0
        check_number(number, len(points))
        if flags["fork"]:
            session = fork_session(database, session)
        restored = rewind_session(database, session, number, reach, flags["everything"])

    if as_json:
        report = {"session": session, "message": number, "text": points[number - 1].text}
        click.echo(json.dumps(report | restored_data(restored)))
    else:
        print_restored(restored)
        if restored.applied or restored.moves:
            click.echo(f"`agent undo --redo {session}` brings the changes back.", err=True)
        elif reach == "files" and not restored.clashes:
            click.echo(f"None of the agent's changes since message {number} is in place.", err=True)
        if reach != "files":
            click.echo(f"Session {session} is back before message {number}.")
    return 1 if restored.clashes else 0


def _listing(points: Sequence["RewindPoint"]) -> str:
    from agent.core.clipping import clip
    from agent.core.display import plain

    rows = [f"{point.number:>3}  {clip(point.text, _TEXT_WIDTH)}  ({point.remark})" for point in points]
    return plain("\n".join(rows)) or "The session has no message."
