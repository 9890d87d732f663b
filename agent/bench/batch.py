"""Runs every task under every arm, a few at a time and within one cost cap, and skips what is done."""

import asyncio
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from datetime import datetime
from typing import Protocol

from agent.bench.arms import Arm, digest
from agent.bench.attempt import Job, attempt, discard, so_far
from agent.bench.grading import Tested, check_task
from agent.bench.results import Run, RunKey, Store
from agent.bench.sources import Prepared, cached, prepare
from agent.bench.tasks import BrokenTaskError, Task
from agent.core.errors import UsageError

_MOST_FAULTS_IN_A_ROW = 3
_TO_DO = ("unfinished", "broken")


class Machines(Protocol):
    """Where the work is done: on this machine, or on a cluster."""

    async def check(self, task: Prepared) -> Tested: ...
    async def attempt(self, job: Job) -> Run: ...
    async def discard(self, job: Job) -> None: ...


class ThisMachine:
    """Does the work here, each run in a process of its own."""

    async def check(self, task: Prepared) -> Tested:
        return await check_task(task)

    async def attempt(self, job: Job) -> Run:
        return await attempt(job)

    async def discard(self, job: Job) -> None:
        await asyncio.to_thread(discard, job.name)


@dataclass(frozen=True)
class Plan:
    """What a batch is to run, and within which limits."""

    tasks: Sequence[Task]
    arms: Sequence[Arm]
    repeats: int = 1
    jobs: int = 1
    timeout: float = 1800
    max_cost: float | None = None

    def order(self) -> Iterator[tuple[Task, Arm, int]]:
        """Each task, arm and repeat, in the order in which to run them.

        A task's runs are adjacent, so that a batch cut short still has pairs. The arms take turns to go
        first, since a later run may find the provider's cache warm.
        """
        for number, task in enumerate(self.tasks):
            for repeat in range(self.repeats):
                first = (number + repeat) % len(self.arms)
                for arm in (*self.arms[first:], *self.arms[:first]):
                    yield task, arm, repeat + 1


@dataclass(frozen=True)
class _Entry:
    """One run that the plan calls for."""

    task: Task
    arm: Arm
    blank: Run
    """Its record before any work."""


def default_name(plan: Plan, store: Store) -> str:
    """That of the same plan's latest batch if it is unfinished, so that the same command resumes it."""
    task_ids = [task.id for task in plan.tasks]
    fingerprints = [arm.fingerprint for arm in plan.arms]
    mark = digest(task_ids, fingerprints, plan.repeats)[:6]
    latest = next((name for name in store.batches() if name.endswith(mark)), None)
    if latest and any(run.verdict == "unfinished" for run in store.runs(latest)):
        return latest
    return f"{datetime.now():%Y%m%d-%H%M%S}-{mark}"


@contextmanager
def exclusive(name: str, store: Store) -> Iterator[None]:
    with ExitStack() as held:
        try:
            held.enter_context(cached("batches", repr((store.database.path, name)), wait=False))
        except BlockingIOError:
            raise UsageError(f"Batch {name} is running now. Wait for it, or give another --name.") from None
        yield


class Batch:
    """Works through a plan, and stores each run as it ends. A name that was used before resumes."""

    def __init__(self, name: str, plan: Plan, store: Store):
        self.name = name
        self.stopped = ""
        """Why runs were left unstarted."""
        self._plan = plan
        self._store = store
        self._runs = self._stored_runs()
        self._refuse_changed_arms()

        self._planned = [
            _Entry(task, arm, self._blank(task, arm, repeat)) for task, arm, repeat in plan.order()
        ]
        self._queue = [entry for entry in self._planned if self._latest(entry).verdict in _TO_DO]
        # What has been paid for in part goes first, so that the cap is not spent on starting others.
        self._queue.sort(key=lambda entry: self._latest(entry).requests == 0)

        self._runs_left = Counter(entry.task.id for entry in self._queue)
        self._set_ups: dict[str, asyncio.Task[tuple[Prepared, Tested | None]]] = {}
        self._allowances: dict[RunKey, float] = {}
        self._faults_in_a_row = 0

    def _stored_runs(self) -> dict[RunKey, Run]:
        runs = {}
        for run in self._store.runs(self.name):
            unfinished = run.verdict == "unfinished"
            runs[run.key] = so_far(run, self._store.database.path) if unfinished else run
        return runs

    def _refuse_changed_arms(self) -> None:
        fingerprints = {run.arm: run.fingerprint for run in self._runs.values()}
        for arm in self._plan.arms:
            if arm.name in fingerprints and fingerprints[arm.name] != arm.fingerprint:
                raise UsageError(
                    f"Batch {self.name} ran {arm.name} with other settings. Give this one another --name."
                )

    def _blank(self, task: Task, arm: Arm, repeat: int) -> Run:
        return Run(
            batch=self.name,
            task=task.id,
            arm=arm.name,
            repeat=repeat,
            model=arm.model,
            fingerprint=arm.fingerprint,
        )

    def _latest(self, entry: _Entry) -> Run:
        return self._runs.get(entry.blank.key, entry.blank)

    @property
    def pending(self) -> int:
        return len(self._queue)

    @property
    def runs(self) -> list[Run]:
        keys = [entry.blank.key for entry in self._planned]
        return [self._runs[key] for key in keys if key in self._runs]

    async def run(self, machines: Machines, report: Callable[[Run], None]) -> None:
        plan = self._plan
        # Stored in the arms' own order, as a comparison measures the others against the first.
        for entry in sorted(self._queue, key=lambda entry: plan.arms.index(entry.arm)):
            if entry.blank.key not in self._runs:
                self._save(entry.blank)

        await asyncio.gather(*(self._work(machines, report, plan.jobs) for _ in range(plan.jobs)))

        stopped_by_the_cap = self.stopped and plan.max_cost and self._faults_in_a_row == 0
        if stopped_by_the_cap and plan.jobs > 1:
            # A run may have used up only its share of the cap. Alone, it is offered all that is left.
            self.stopped = ""
            await self._work(machines, report, workers=1)

    async def _work(self, machines: Machines, report: Callable[[Run], None], workers: int) -> None:
        """One of `workers` loops, which all take their runs from the same queue."""
        while self._queue and not self.stopped:
            entry = self._queue.pop(0)
            try:
                run = await self._attempt(machines, entry, workers)
            except BrokenTaskError as error:
                run = entry.blank.updated(verdict="broken", reason=str(error))
                self._save(run)
            if run.verdict == "unfinished" and run.status == "budget":
                self._queue.insert(0, entry)
                self.stopped = "a cost cap was reached"
                return
            self._count_faults(run)
            self._release(entry.task)
            report(run)

    def _count_faults(self, run: Run) -> None:
        if run.verdict != "unfinished":
            self._faults_in_a_row = 0
            return
        self._faults_in_a_row += 1
        if self._faults_in_a_row >= _MOST_FAULTS_IN_A_ROW:
            self.stopped = f"{self._faults_in_a_row} runs in a row could not finish: {run.reason}"

    def _release(self, task: Task) -> None:
        """A task's files are held in memory, so they are let go after its last run."""
        self._runs_left[task.id] -= 1
        if self._runs_left[task.id] == 0:
            del self._set_ups[task.id]

    async def _attempt(self, machines: Machines, entry: _Entry, workers: int) -> Run:
        task = entry.task
        if task.id not in self._set_ups:
            self._set_ups[task.id] = asyncio.create_task(_set_up(task, machines))
        prepared, before = await self._set_ups[task.id]

        allowance = self._reserve(entry.blank, workers)
        ledger = self._store.database.path
        job = Job(entry.blank, prepared, before, entry.arm, self._plan.timeout, allowance, ledger)
        try:
            run = await machines.attempt(job)
        finally:
            self._allowances.pop(entry.blank.key, None)
        self._save(run)
        if run.verdict != "unfinished":
            await machines.discard(job)
        return run

    def _reserve(self, run: Run, workers: int) -> float | None:
        """An equal share of what is neither spent nor promised, so that the cap holds whatever runs do."""
        if self._plan.max_cost is None:
            return None
        spent = {key: other.cost or 0.0 for key, other in self._runs.items()}
        committed = spent | self._allowances
        available = max(self._plan.max_cost - sum(committed.values()), 0)

        idle_workers = workers - len(self._allowances)
        runs_to_start = len(self._queue) + 1
        share = available / min(idle_workers, runs_to_start)
        self._allowances[run.key] = committed[run.key] + share
        return self._allowances[run.key]

    def _save(self, run: Run) -> None:
        self._runs[run.key] = run
        self._store.save(run)


async def _set_up(task: Task, machines: Machines) -> tuple[Prepared, Tested | None]:
    prepared = await asyncio.to_thread(prepare, task)
    before = await machines.check(prepared) if task.spec.test else None
    return prepared, before


async def verify(task: Task, machines: Machines) -> str:
    """What is wrong with a task, or nothing."""
    if not task.spec.test or not (task.spec.fix or task.spec.fault):
        return "it has no test command or no fix, so there is nothing to prove"
    try:
        await _set_up(task, machines)
    except BrokenTaskError as error:
        return str(error)
    return ""
