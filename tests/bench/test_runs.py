"""The real command, with real agent processes and a scripted provider."""

import json
import os
import signal
import threading

import pytest

from agent.bench import attempt
from agent.bench.arms import make_arms
from agent.bench.grading import check_task
from agent.bench.results import Run
from agent.bench.sources import prepare
from agent.ledger.database import Database
from tests.bench.conftest import RIGHT_EDIT, finish, start_bench
from tests.bench.test_batch import SETTINGS
from tests.scripted import Provider, call, stall

READ = call("read_file_lines", path="calc.py")


def stalling_once(first):
    """A script whose second request hangs, and the event that tells when it has arrived."""
    turns, hanging = iter([first, stall(), RIGHT_EDIT, "Done."]), threading.Event()

    def script(_request):
        if (turn := next(turns)) == stall():
            hanging.set()
        return turn

    return script, hanging


def assert_billed_once(run, provider):
    with Database() as database:
        rows = database.query(
            "SELECT trace_id, prompt_tokens FROM ledger WHERE NOT estimated ORDER BY turn_index"
        )
        estimates = database.query("SELECT trace_id, purpose FROM ledger WHERE estimated")
    assert [tuple(row) for row in estimates] == [(run["session"], "lost")]
    assert [tuple(row) for row in rows] == [(run["session"], usage.prompt_tokens) for usage in provider.tally]
    assert run["prompt_tokens"] == sum(usage.prompt_tokens for usage in provider.tally)
    assert run["cost"] == pytest.approx(run["prompt_tokens"] / 1000)
    assert (run["verdict"], run["resumed"], run["requests"]) == ("fixed", True, 3)
    assert run["sampling"] == {"temperature": 0.25} == {"temperature": provider.requests[-1]["temperature"]}


@pytest.mark.parametrize("confined", [False, pytest.param(True, marks=pytest.mark.needs("bwrap"))])
def test_an_interrupted_run_goes_on_and_never_sees_the_answer(make_task, priced, tmp_path, confined):
    # Farthing itself must not import the task's click.
    task = make_task(env='{ PYTHONPATH = "." }')
    (task.path.parent / "repo/click.py").write_text("raise SystemExit(9)\n")
    look = call("run_command", command=f"cat calc.py '{task.path.with_name('fix.patch')}'")
    script, hanging = stalling_once(look)
    with Provider(script) as provider:
        with start_bench(provider, task.path) as first:
            assert hanging.wait(300)
            first.send_signal(signal.SIGINT)
            assert finish(first) == (130, [])
        code, [run] = finish(start_bench(provider, task.path, "--output", tmp_path / "runs.jsonl"))

    assert (code, run["ran_tests"], run["changed_files"]) == (0, True, ["calc.py"])
    assert_billed_once(run, provider)
    assert json.loads((tmp_path / "runs.jsonl").read_text()) == run
    assert not list(tmp_path.glob("cache/farthing/bench/runs/*/repo"))
    # Without the sandbox, the command is refused.
    seen = provider.requests[1]["messages"][-1]["content"]
    assert ("n + 2" in seen) == confined
    assert "n * 2" not in seen


def test_a_run_stopped_by_the_cap_is_unfinished_and_not_a_failure(make_task, priced):
    with Provider(lambda request: READ) as provider:
        code, [run] = finish(start_bench(provider, make_task().path, "--max-cost", 4))
    assert (code, run["verdict"]) == (3, "unfinished")
    assert 0 < run["cost"] <= 4
    assert run["requests"] == len(provider.tally)


async def test_at_the_time_limit_the_work_so_far_is_graded_and_billed(make_task, monkeypatch, home):
    usage = {"prompt_tokens": 70, "completion_tokens": 7, "cached_tokens": None}
    billed = json.dumps({"type": "usage", "usage": usage, "cost": None})
    hanging = f"echo 'double = lambda n: n * 2' > calc.py; echo '{billed}'; printf '{{\"ty'; sleep 600"
    monkeypatch.setattr(attempt, "AGENT", ("sh", "-c", hanging))
    task, [arm] = prepare(make_task()), make_arms(SETTINGS, [], [], False)
    blank = Run(batch="b", task="t", arm=arm.name, repeat=1)
    run = await attempt.attempt(attempt.Job(blank, task, await check_task(task), arm, 2, None, home))
    assert (run.status, run.verdict, run.tokens, run.cost) == ("timeout", "fixed", 77, None)


def test_a_cluster_survives_a_killed_worker(make_task, priced, tmp_path):
    distributed = pytest.importorskip("distributed")
    options = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": None, "host": "127.0.0.1"}
    script, hanging = stalling_once(READ)
    with (
        distributed.LocalCluster(**options, local_directory=str(tmp_path)) as cluster,
        Provider(script) as provider,
        start_bench(provider, make_task().path, "--cluster", cluster.scheduler_address) as bench,
    ):
        assert hanging.wait(300)
        [busy] = [address for address, state in cluster.scheduler.workers.items() if state.processing]
        [nanny] = [nanny for nanny in cluster.workers.values() if nanny.worker_address == busy]
        os.kill(nanny.pid, signal.SIGKILL)
        code, [run] = finish(bench)
    assert code == 0
    assert_billed_once(run, provider)
