"""A batch, or a check of its tasks, as the person who started it sees it."""

import asyncio
import signal
from collections import Counter
from collections.abc import AsyncIterator, Callable, Coroutine, Iterator, Sequence
from contextlib import asynccontextmanager, contextmanager
from typing import Any, TypeVar

import click
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn, TimeRemainingColumn

from agent.bench.batch import Batch, Machines, ThisMachine, verify
from agent.bench.comparison import total_of
from agent.bench.environment import can_hide
from agent.bench.results import Run
from agent.bench.tasks import Task
from agent.core.display import counted, money, plain
from agent.events import EXIT_CODES
from agent.ledger.database import Database

T = TypeVar("T")


def interruptible(work: Coroutine[Any, Any, T]) -> T:
    """Runs the work, and lets it clean up after Ctrl-C or SIGTERM."""

    async def watched() -> T:
        task = asyncio.current_task()
        assert task
        for number in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(number, task.cancel)
        return await work

    try:
        return asyncio.run(watched())
    except asyncio.CancelledError:
        raise click.Abort from None


@asynccontextmanager
async def machines_at(cluster: str | None, database: Database) -> AsyncIterator[Machines]:
    if cluster is None:
        yield ThisMachine()
        return
    from agent.bench.cluster import connect

    async with connect(cluster, database) as machines:
        yield machines


@contextmanager
def progress(total: int) -> Iterator[Callable[[str], None]]:
    """Yields what to call with a line about each item that is done."""
    console = Console(stderr=True)
    columns = (BarColumn(), MofNCompleteColumn(), TimeElapsedColumn(), TimeRemainingColumn())
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bar:
        row = bar.add_task("", total=total)

        def advance(line: str) -> None:
            console.out(plain(line), highlight=False)
            bar.advance(row)

        yield advance


async def verify_all(
    tasks: Sequence[Task], jobs: int, cluster: str | None, database: Database
) -> dict[str, str]:
    """For each task, what is wrong with it, or nothing."""
    slots = asyncio.Semaphore(jobs)
    async with machines_at(cluster, database) as machines:
        with progress(len(tasks)) as advance:

            async def verify_one(task: Task) -> tuple[str, str]:
                async with slots:
                    fault = await verify(task, machines)
                advance(f"broken  {task.id}: {fault}" if fault else f"sound   {task.id}")
                return task.id, fault

            return dict(await asyncio.gather(*map(verify_one, tasks)))


async def run_all(batch: Batch, cluster: str | None, database: Database) -> None:
    click.echo(f"Batch {plain(batch.name)}: {counted(batch.pending, 'run')} to do.", err=True)
    if cluster is None and not can_hide():
        click.echo("Warning: without bubblewrap, tests can read the tasks' fixes from this disk.", err=True)
    async with machines_at(cluster, database) as machines:
        with progress(batch.pending) as advance:
            await batch.run(machines, lambda run: advance(describe(run)))


def describe(run: Run) -> str:
    line = f"{run.verdict.replace('_', ' '):<10} {run.task} · {run.arm}"
    if run.requests:
        line += f" · {run.tokens:,} tokens · {counted(run.requests, 'request')} · {run.seconds:.0f} s"
    status = "" if run.verdict == "fixed" else run.status
    parts = [line, run.session, status, run.reason, *run.destructive]
    return " · ".join(part for part in parts if part)


def conclusion(batch: Batch) -> str:
    verdicts = Counter(run.verdict.replace("_", " ") for run in batch.runs)
    counts = ", ".join(f"{count} {verdict}" for verdict, count in verdicts.items())
    cost = total_of([run for run in batch.runs if run.requests], "cost")
    lines = [f"{counts}; cost {money(cost)}."]
    if batch.stopped:
        lines.append(f"Stopped early, as {batch.stopped}")
    if verdicts["unfinished"]:
        lines.append("The same command goes on from here.")
    return plain("\n".join([*lines, f"Next: agent bench compare {batch.name}"]))


def exit_code(batch: Batch) -> int:
    """Tasks that stay unfixed are a result. It is for `compare` to judge them."""
    statuses = {run.status for run in batch.runs if run.verdict == "unfinished"}
    if "provider_error" in statuses:
        return EXIT_CODES["provider_error"]
    if "budget" in statuses:
        return EXIT_CODES["budget"]
    if statuses:
        return EXIT_CODES["error"]
    return 1 if any(run.verdict == "broken" for run in batch.runs) else 0
