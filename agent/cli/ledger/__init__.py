"""`agent ledger`."""

import click

from agent.cli.ledger import sessions, totals
from agent.cli.ledger.sessions import print_session

__all__ = ["ledger", "print_session"]


@click.group(
    commands=[
        sessions.list_sessions,
        sessions.show,
        sessions.top,
        sessions.doctor,
        sessions.compare,
        sessions.report,
        totals.usage,
        totals.export,
        totals.metrics,
        totals.prune,
    ]
)
def ledger() -> None:
    """Where the tokens went, why, and what would have been cheaper.

    Example: agent ledger show
    """
