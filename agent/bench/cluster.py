"""The same work on a Dask cluster. Workers need Farthing, the tasks' tools and the model's key."""

import asyncio
import sqlite3
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, closing
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from agent.bench.arms import assignments
from agent.bench.attempt import Job, attempt, discard
from agent.bench.grading import Tested, check_task
from agent.bench.results import Run
from agent.bench.sources import Prepared, cached
from agent.core.errors import UsageError
from agent.ledger.database import Database

_CONNECT_SECONDS = 10


@dataclass(frozen=True)
class Cluster:
    """Hands the work to Dask's workers, and copies their sessions into our ledger."""

    client: Any
    database: Database

    async def check(self, task: Prepared) -> Tested:
        tested: Tested = await self._submit(_check_on_worker, task)
        return tested

    async def attempt(self, job: Job) -> Run:
        run: Run
        try:
            run, ledger = await self._submit(_attempt_on_worker, job)
        except _dask().KilledWorker:
            run = job.run.updated(status="error", reason="every worker that took it up died")
        else:
            _merge_ledger(self.database, ledger)
        return run

    async def discard(self, job: Job) -> None:
        await self.client.run(discard, job.name, on_error="ignore")

    async def _submit(self, function: Callable[[Any], Any], argument: object) -> Any:
        return await self.client.submit(function, argument, pure=False)


@asynccontextmanager
async def connect(address: str, database: Database) -> AsyncIterator[Cluster]:
    client = _dask().Client(address, asynchronous=True, timeout=_CONNECT_SECONDS)
    try:
        await client
    except (OSError, ValueError) as error:
        raise UsageError(f"No Dask scheduler answers at {address}: {error}") from None
    else:
        yield Cluster(client, database)
    finally:
        await client.close()


def _dask() -> Any:
    try:
        return import_module("distributed")
    except ImportError:
        raise UsageError("--cluster needs Dask: pip install '.[cluster]'") from None


def _check_on_worker(task: Prepared) -> Tested:
    return asyncio.run(check_task(task))


def _attempt_on_worker(job: Job) -> tuple[Run, bytes]:
    """With the batch's model settings and a ledger of its own, which goes back whole."""
    home = job.folder / "home"
    home.mkdir(parents=True, exist_ok=True)
    models = {name: own.model_dump(exclude_none=True) for name, own in job.arm.models.items()}
    (home / "config.toml").write_text("\n".join(assignments({"models": models})), encoding="utf-8")
    # A worker goes on with a run after the batch is interrupted. Its successor waits, and takes the result.
    with cached("runs", job.name):
        run = asyncio.run(attempt(job, home))
    copy = home / "copy.db"
    with closing(sqlite3.connect(home / "ledger.db")) as connection:
        connection.execute("VACUUM INTO ?", (str(copy),))
    ledger = copy.read_bytes()
    copy.unlink()
    return run, ledger


def _merge_ledger(database: Database, ledger: bytes) -> None:
    with TemporaryDirectory(prefix="farthing-") as scratch:
        path = Path(scratch, "ledger.db")
        path.write_bytes(ledger)
        with Database(path) as worker, worker.tables() as theirs, database.tables() as ours:
            sessions = list(theirs.table("sessions").rows)
            # Without their ids, which are the worker's own.
            events = theirs.table("events").rows_where(select="session, type, time, data", order_by="id")
            with database.transaction():
                # A resumed session comes back with its earlier events, which replace the copy here.
                for session in sessions:
                    ours.table("events").delete_where("session = ?", [session["id"]])
                ours.table("sessions").insert_all(sessions, replace=True)
                ours.table("events").insert_all(events)
                ours.table("outputs").insert_all(theirs.table("outputs").rows, replace=True)
