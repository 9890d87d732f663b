"""One run with nobody at the keyboard."""

import asyncio
import os
import signal
import threading
from dataclasses import dataclass
from typing import BinaryIO, TextIO

import click

from agent.cli.flags import Flags
from agent.cli.json_events import print_event
from agent.cli.progress import ProgressPrinter, print_summary
from agent.core.errors import UsageError
from agent.engine import MAX_TASK_CHARACTERS, Launch, Subscriber, check_task, open_session
from agent.events import EXIT_CODES, Alert, Event, Kind, Result
from agent.ledger.database import Database

_GRACE_SECONDS = 5


@dataclass(frozen=True)
class Job:
    """What `agent fix` or `agent ask` was asked to do, and where its output goes."""

    kind: Kind
    task: str | None
    flags: Flags
    as_json: bool
    log: TextIO | None = None
    patch: BinaryIO | None = None


def run_headless(job: Job) -> Result:
    task = _read_task(job)
    try:
        return asyncio.run(_run(job, task))
    except asyncio.CancelledError:
        raise click.Abort from None


def _read_task(job: Job) -> str | None:
    task = job.task
    if task == "-":
        with click.open_file("-", encoding="utf-8-sig", errors="replace") as stdin:
            task = stdin.read(MAX_TASK_CHARACTERS + 1).strip()
    if task is not None:
        check_task(task)
    elif not job.flags.resuming:
        raise UsageError(f'Say what you want: agent {job.kind} "..."')
    return task


async def _run(job: Job, task: str | None) -> Result:
    cancel_on_signals()
    loaded = job.flags.load()
    if job.kind == "fix":
        loaded.require_trusted_test()
    show: Subscriber = print_event if job.as_json else ProgressPrinter()
    for warning in loaded.warnings:
        show(Alert(warning))

    def subscriber(event: Event) -> None:
        # The result is printed last, after what follows from it.
        if not isinstance(event, Result):
            show(event)

    with Database() as database:
        launch = Launch(
            job.kind, job.flags.directory, loaded.settings, job.flags.session(database), loaded.given
        )
        async with open_session(launch, database, subscriber) as session:
            result = await session.run(task, job.log)
        if job.patch:
            job.patch.write(session.task_diff().encode(errors="surrogateescape"))
        from agent.ledger.findings import run_warning  # The first request need not wait for this import

        if unusual := run_warning(database, session.id):
            show(Alert(unusual))
    if job.as_json:
        print_event(result)
    else:
        print_summary(result, session.task_line_counts(), job.kind)
    return result


def cancel_on_signals() -> None:
    task = asyncio.current_task()
    loop = asyncio.get_running_loop()
    assert task

    def stop() -> None:
        if not task.cancelling():
            task.cancel()
            # A thread that waits on a pipe or loads a model cannot be cancelled.
            deadline = threading.Timer(_GRACE_SECONDS, os._exit, [EXIT_CODES["interrupted"]])
            deadline.daemon = True
            deadline.start()

    for number in (signal.SIGINT, signal.SIGTERM):
        loop.add_signal_handler(number, stop)
