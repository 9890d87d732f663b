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
from agent.bench.results import Run, Store
from agent.bench.sources import Prepared, cached, prepare
from agent.bench.tasks import BrokenTaskError, Task
from agent.core.errors import UsageError

_FAULTS_IN_A_ROW = 3


class Machines(Protocol):
    async def check(self, task: Prepared) -> Tested: ...
    async def attempt(self, job: Job) -> Run: ...
    async def discard(self, job: Job) -> None: ...


class ThisMachine:
    async def check(self, task: Prepared) -> Tested:
        return await check_task(task)

    async def attempt(self, job: Job) -> Run:
        return await attempt(job)

    async def discard(self, job: Job) -> None:
        await asyncio.to_thread(discard, job.name)


@dataclass(frozen=True)
class Plan:
    tasks: Sequence[Task]
    arms: Sequence[Arm]
    repeats: int = 1
    jobs: int = 1
    timeout: float = 1800
    max_cost: float | None = None

    def order(self) -> Iterator[tuple[Task, Arm, int]]:
        """A task's runs are adjacent, so that a batch cut short still has pairs. The arms take turns to
        go first, since a later run may find the provider's cache warm."""
        for number, task in enumerate(self.tasks):
            for repeat in range(self.repeats):
                first = (number + repeat) % len(self.arms)
                for arm in (*self.arms[first:], *self.arms[:first]):
                    yield task, arm, repeat + 1


def default_name(plan: Plan, store: Store) -> str:
    """That of the same plan's latest batch if it is unfinished, so that the same command resumes it."""
    mark = digest([task.id for task in plan.tasks], [arm.fingerprint for arm in plan.arms], plan.repeats)[:6]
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
    def __init__(self, name: str, plan: Plan, store: Store):
        self.name, self._plan, self._store = name, plan, store
        self._runs = {
            run.key: so_far(run, store.database.path) if run.verdict == "unfinished" else run
            for run in store.runs(name)
        }
        self._queue: list[tuple[Task, Arm, Run]] = []
        self._planned = []
        recorded = {run.arm: run.fingerprint for run in self._runs.values()}
        if changed := [a.name for a in plan.arms if recorded.get(a.name, a.fingerprint) != a.fingerprint]:
            raise UsageError(
                f"Batch {name} ran {changed[0]} with other settings. Give this one another --name."
            )
        for task, arm, repeat in plan.order():
            run = Run(
                batch=name,
                task=task.id,
                arm=arm.name,
                repeat=repeat,
                model=arm.model,
                fingerprint=arm.fingerprint,
            )
            self._planned.append(run.key)
            if self._runs.get(run.key, run).verdict in ("unfinished", "broken"):
                self._queue.append((task, arm, run))
        # What has been paid for in part goes first, so that the cap is not spent on starting others.
        self._queue.sort(key=lambda entry: not self._runs.get(entry[2].key, entry[2]).requests)
        self._left = Counter(task.id for task, _, _ in self._queue)
        self._ready: dict[str, asyncio.Task[tuple[Prepared, Tested | None]]] = {}
        self._allowances: dict[tuple[str, str, int], float] = {}
        self._faults = 0
        self.stopped = ""
        """Why runs were left unstarted."""

    @property
    def pending(self) -> int:
        return len(self._queue)

    @property
    def runs(self) -> list[Run]:
        return [self._runs[key] for key in self._planned if key in self._runs]

    async def run(self, machines: Machines, report: Callable[[Run], None]) -> None:
        # In the arms' own order, as a comparison measures the others against the first.
        for _, _, run in sorted(self._queue, key=lambda entry: self._plan.arms.index(entry[1])):
            if run.key not in self._runs:
                self._save(run)
        await asyncio.gather(*(self._work(machines, report) for _ in range(self._plan.jobs)))
        if self.stopped and self._plan.max_cost and self._plan.jobs > 1 and self._faults == 0:
            # A run may have used up only its share of the cap. Alone, it is offered all that is left.
            self.stopped = ""
            await self._work(machines, report, alone=True)

    async def _work(self, machines: Machines, report: Callable[[Run], None], alone: bool = False) -> None:
        while self._queue and not self.stopped:
            task, arm, run = entry = self._queue.pop(0)
            try:
                run = await self._attempt(machines, task, arm, run, 1 if alone else self._plan.jobs)
            except BrokenTaskError as error:
                self._save(run := run.updated(verdict="broken", reason=str(error)))
            if run.verdict == "unfinished" and run.status == "budget":
                self._queue.insert(0, entry)
                self.stopped = "a cost cap was reached"
                return
            self._faults = self._faults + 1 if run.verdict == "unfinished" else 0
            if self._faults >= _FAULTS_IN_A_ROW:
                self.stopped = f"{self._faults} runs in a row could not finish: {run.reason}"
            self._left[task.id] -= 1
            if not self._left[task.id]:
                del self._ready[task.id]
            report(run)

    async def _attempt(self, machines: Machines, task: Task, arm: Arm, run: Run, slots: int) -> Run:
        if task.id not in self._ready:
            self._ready[task.id] = asyncio.create_task(_set_up(task, machines))
        prepared, before = await self._ready[task.id]
        allowance = self._reserve(run, slots)
        job = Job(run, prepared, before, arm, self._plan.timeout, allowance, self._store.database.path)
        try:
            run = await machines.attempt(job)
        finally:
            self._allowances.pop(run.key, None)
        self._save(run)
        if run.verdict != "unfinished":
            await machines.discard(job)
        return run

    def _reserve(self, run: Run, slots: int) -> float | None:
        """An equal share of what is neither spent nor promised, so that the cap holds whatever runs do."""
        if self._plan.max_cost is None:
            return None
        committed = {key: other.cost or 0.0 for key, other in self._runs.items()} | self._allowances
        free = min(slots - len(self._allowances), len(self._queue) + 1)
        share = max(self._plan.max_cost - sum(committed.values()), 0) / free
        self._allowances[run.key] = committed[run.key] + share
        return self._allowances[run.key]

    def _save(self, run: Run) -> None:
        self._runs[run.key] = run
        self._store.save(run)


async def _set_up(task: Task, machines: Machines) -> tuple[Prepared, Tested | None]:
    prepared = await asyncio.to_thread(prepare, task)
    return prepared, await machines.check(prepared) if task.spec.test else None


async def verify(task: Task, machines: Machines) -> str:
    """What is wrong with a task, or nothing."""
    if not task.spec.test or not task.spec.fix:
        return "it has no test command or no fix, so there is nothing to prove"
    try:
        await _set_up(task, machines)
    except BrokenTaskError as error:
        return str(error)
    return ""
