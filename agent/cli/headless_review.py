"""One review with nobody at the keyboard."""

import asyncio
import json
from dataclasses import dataclass

import click

from agent.cli.flags import Flags
from agent.cli.headless import cancel_on_signals
from agent.cli.json_events import print_event, public_fields
from agent.cli.progress import ProgressPrinter
from agent.core.display import bill_line, counted, plain
from agent.core.findings import Severity
from agent.engine import Launch, Subscriber, open_session
from agent.events import Alert, Event, Result, Reviewed
from agent.ledger.codec import as_dict
from agent.ledger.database import Database
from agent.ledger.reports.review import review_markdown, review_text

_RESULT_FIELDS = ("status", "exit_code", "session", "usage", "cost")


@dataclass(frozen=True)
class ReviewJob:
    """What `agent review` was asked to do."""

    base: str | None
    focus: str
    failing: Severity | None
    """A finding of this severity or worse gives exit code 1."""
    form: str
    """`text`, `markdown`, `json` or `events`."""
    flags: Flags


def run_review(job: ReviewJob) -> Result:
    try:
        reviewed, result = asyncio.run(_run(job))
    except asyncio.CancelledError:
        raise click.Abort from None

    if job.form == "events":
        print_event(reviewed)
        print_event(result)
        return result
    if job.form == "json":
        fields = public_fields(result) or {}
        click.echo(json.dumps(as_dict(reviewed) | {name: fields[name] for name in _RESULT_FIELDS}, indent=2))
    elif job.form == "markdown":
        click.echo(review_markdown(reviewed), nl=False)
    else:
        click.echo(plain(review_text(reviewed)))
    if result.turns:
        click.echo(f"{counted(result.turns, 'turn')} · {bill_line(result.usage, result.cost)}", err=True)
    return result


async def _run(job: ReviewJob) -> tuple[Reviewed, Result]:
    cancel_on_signals()
    loaded = job.flags.load()
    show: Subscriber = print_event if job.form == "events" else ProgressPrinter()
    for warning in loaded.warnings:
        show(Alert(warning))

    def subscriber(event: Event) -> None:
        # These two are printed at the end, also where there was nothing to review.
        if not isinstance(event, Reviewed | Result):
            show(event)

    launch = Launch("review", job.flags.directory, loaded.settings, given=loaded.given)
    with Database() as database:
        async with open_session(launch, database, subscriber) as session:
            try:
                return await session.review(job.base, job.focus, job.failing)
            finally:
                session.discard_if_unused()
