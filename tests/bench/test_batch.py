"""The scheduler alone. Runs of the real agent are in test_runs.py."""

import asyncio
import json

import pytest

from agent.bench.arms import MECHANISMS, make_arms, require_prices
from agent.bench.batch import Batch, Plan, default_name, exclusive
from agent.bench.console import exit_code
from agent.bench.results import Store
from agent.core.errors import UsageError
from agent.ledger.database import Database
from agent.settings.schema import Settings

SETTINGS = Settings(model="openai/scripted", api_base="http://127.0.0.1:1/v1")


class Spenders:
    """Each run needs four requests at a dollar each, and makes as many as it is allowed."""

    def __init__(self, status="done"):
        self.status, self.spent, self.started = status, {}, []
        self.running = self.most_at_once = 0

    async def check(self, task):
        return None

    async def attempt(self, job):
        self.started.append(job.run.key)
        self.running += 1
        self.most_at_once = max(self.most_at_once, self.running)
        await asyncio.sleep(0.05)
        self.running -= 1
        cost = self.spent[job.run.key] = 4 if job.allowance is None else min(4, int(job.allowance))
        status = self.status if cost == 4 else "budget"
        verdict = "fixed" if status == "done" else "unfinished"
        return job.run.updated(verdict=verdict, status=status, cost=cost, requests=cost)

    async def discard(self, job):
        pass


@pytest.fixture
def store():
    with Database() as database:
        yield Store(database)


@pytest.fixture
def plan(make_task):
    tasks = [make_task("a"), make_task("b")]
    return lambda **options: Plan(tasks, make_arms(SETTINGS, [], ["baseline", "default"], False), **options)


async def run(plan, store, machines):
    batch = Batch(default_name(plan, store), plan, store)
    await batch.run(machines, lambda run: None)
    return batch


async def test_pairs_are_adjacent_and_take_turns_to_go_first(plan, store):
    batch = await run(plan(), store, machines := Spenders())
    assert [key[:2] for key in machines.started] == [
        *(("a", "baseline"), ("a", "default")),
        *(("b", "default"), ("b", "baseline")),
    ]
    assert (machines.most_at_once, exit_code(batch)) == (1, 0)
    assert store.runs(batch.name)[0].arm == "baseline"


@pytest.mark.parametrize("jobs", [1, 3])
@pytest.mark.parametrize("cap", [0.5, 5, 9, 16, 31])
async def test_the_cap_holds_and_a_higher_one_finishes_without_paying_twice(plan, store, cap, jobs):
    first = await run(plan(repeats=2, jobs=jobs, max_cost=cap), store, machines := Spenders())
    assert cap - 1 <= sum(machines.spent.values()) <= cap
    assert exit_code(first) == 3
    assert {run.verdict for run in first.runs} <= {"fixed", "unfinished"}
    done, machines.started = {run.key for run in first.runs if run.graded}, []

    second = await run(plan(repeats=2, jobs=jobs, max_cost=32), store, machines)
    assert second.name == first.name
    assert [run.verdict for run in second.runs] == ["fixed"] * 8
    assert not done & set(machines.started)
    assert machines.most_at_once <= jobs


async def test_the_cap_counts_what_an_interrupted_run_spent(plan, store):
    class Interrupted(Spenders):
        async def attempt(self, job):
            usage = {"prompt_tokens": 1, "completion_tokens": 1, "cached_tokens": None}
            job.folder.mkdir(parents=True)
            (job.folder / "events.jsonl").write_text(json.dumps({"type": "usage", "usage": usage, "cost": 3}))
            raise ConnectionError

    with pytest.raises(ConnectionError):
        await run(plan(), store, Interrupted())
    resumed = Batch(default_name(plan(), store), plan(), store)
    assert [run.cost for run in resumed.runs] == [3, None, None, None]


async def test_a_failing_provider_stops_the_batch_and_fails_no_task(plan, store):
    batch = await run(plan(repeats=5), store, machines := Spenders("provider_error"))
    assert (len(machines.started), exit_code(batch)) == (3, 4)
    assert {run.verdict for run in batch.runs} == {"unfinished"}


async def test_a_broken_task_costs_nothing_and_stops_no_other(make_task, store):
    tasks = [make_task("gone", source='{ folder = "missing" }'), make_task()]
    batch = await run(Plan(tasks, make_arms(SETTINGS, [], [], False)), store, machines := Spenders())
    assert [run.verdict for run in batch.runs] == ["broken", "fixed"]
    assert (len(machines.started), exit_code(batch)) == (1, 1)


async def test_a_batch_does_not_mix_settings_or_run_twice_at_once(plan, store):
    name = (await run(plan(), store, Spenders())).name
    changed = make_arms(SETTINGS.model_copy(update={"set": {"keep_steps": 9}}), [], ["default"], False)
    with pytest.raises(UsageError, match="other settings"):
        Batch(name, Plan(plan().tasks, changed), store)
    with exclusive(name, store), pytest.raises(UsageError, match="running now"), exclusive(name, store):
        pass


def test_ablation_switches_off_one_mechanism_at_a_time():
    whole, *others = make_arms(SETTINGS, [], [], ablate=True)
    differences = [dict(set(arm.policy) - set(whole.policy)) for arm in others]
    assert differences == [{switch: False, "name": f"default no {switch}"} for switch in MECHANISMS]
    assert whole.policy.fallback is None


def test_a_cap_needs_a_price():
    with pytest.raises(UsageError, match="price of openai/scripted"):
        require_prices(make_arms(SETTINGS, [], [], False), SETTINGS)
