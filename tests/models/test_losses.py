"""Requests that the provider charges for although no reply arrived, and calls that are only examples."""

import asyncio
import json
import signal
import subprocess
import sys
import threading

import pytest

from agent.core.tokens import count_tokens
from agent.engine import Launch, open_session
from agent.events import Delta
from agent.ledger.database import Database
from agent.settings.schema import Settings
from tests.driver import model_flags
from tests.models.helpers import ANTHROPIC, OPENAI, RESPONSES, run_as
from tests.scripted import Provider, call, cut, fail, stall

PRICED = '[models."{}"]\nprices = {{ input = 1, output = 5 }}'
WRITE = json.dumps({"name": "write_file", "arguments": {"path": "new.py", "content": "x = 1\n"}})


@pytest.fixture(autouse=True)
def short_waits(monkeypatch):
    monkeypatch.setattr("agent.models.retry._FIRST_WAIT", 0.001)


@pytest.mark.parametrize("name", [OPENAI, RESPONSES])
def test_broken_streams_are_booked_and_count_against_the_cap(farthing, buggy, name):
    farthing.configure(PRICED.format(name))
    text = " word" * 1500
    run = run_as(farthing, name, [*[cut(text)] * 4, "Done."], "ask", "Look.", "--max-cost", "0.01")
    rows = farthing.sql("SELECT purpose, estimated, completion_tokens FROM ledger")
    assert (run.code, run.result["turns"]) == (3, 0)
    assert rows == [("lost", 1, count_tokens(text))] * len(run.provider.requests)
    assert len(rows) < 3 and run.result["cost"] >= 1500 * 5e-6


def test_a_lost_request_keeps_the_counts_that_had_arrived_and_a_refused_one_is_free(farthing, buggy):
    run = run_as(farthing, ANTHROPIC, [fail(500), cut(), "Done."])
    lost, answered = run.events("usage")
    assert lost["usage"]["prompt_tokens"] == answered["usage"]["prompt_tokens"]
    assert [event["turn"] for event in run.events("request_failed")] == [1, 1]
    assert (lost["purpose"], answered["turn"], run.result["turns"]) == ("lost", 2, 1)
    assert "(lost)" in farthing("ledger", "show").out
    assert farthing("replay", run.result["session"]).code == 0


async def test_a_request_in_flight_at_an_interrupt_is_booked(repo):
    began = asyncio.Event()

    def listen(event):
        if isinstance(event, Delta):
            began.set()

    with Provider([stall(), "Done."]) as provider, Database() as database:
        launch = Launch("ask", repo.root, Settings(model=ANTHROPIC, api_base=provider.url))
        async with open_session(launch, database, listen) as session:
            running = asyncio.create_task(session.run("Look."))
            await began.wait()
            running.cancel()
            result = await running
            assert (await session.run(None)).answer == "Done."
    assert (result.status, result.usage.estimated) == ("interrupted", True)
    assert result.cost > 0


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_a_request_in_flight_at_a_signal_is_booked_once_and_counts_against_the_day(farthing, repo, number):
    farthing.configure(f'[models."{OPENAI}"]\nprices = {{ input = 1000, output = 1 }}')
    arrived = threading.Event()

    def model(_):
        arrived.set()
        return stall()

    def booked():
        farthing("ledger", "list")
        return farthing.sql("SELECT turn_index, purpose, estimated, cost FROM ledger")

    with Provider(model) as provider:
        process = subprocess.Popen([sys.executable, "-m", "agent", "ask", "Look.", *model_flags(provider)])
        try:
            assert arrived.wait(60)
            assert booked() == []
        finally:
            process.send_signal(number)
            process.wait()

    assert booked() == booked() == [(1, "lost", 1, pytest.approx(0.6, abs=0.4))]
    cap = f"max_cost_per_day={booked()[0][-1] * 1.5}"
    assert farthing.ask(["Done."], "--continue", "--set", cap).code == 3
    resumed = farthing.ask(["Done."], "--continue", "--set", "max_cost_per_day=10")
    assert resumed.events("usage")[0]["turn"] == 2


@pytest.mark.parametrize(
    ("last_act", "purpose"),
    [("billing.Bookkeeper.bill", "lost"), ("recorder.Recorder.emit", "step")],
)
def test_a_kill_on_either_side_of_the_booking_leaves_one_row(farthing, repo, last_act, purpose):
    dying = f"""
import os, sys
from agent.cli.root import run
from agent.engine import billing, recorder
from agent.events import Billed

def act_and_die(*arguments, act={last_act}):
    result = act(*arguments)
    if isinstance(result or arguments[-1], Billed):
        os._exit(9)
    return result

{last_act} = act_and_die
run(sys.argv[1:])
"""
    with Provider(["Done."]) as provider:
        process = subprocess.run([sys.executable, "-c", dying, "ask", "Look.", *model_flags(provider)])
    farthing("ledger", "list")
    assert (process.returncode, farthing.sql("SELECT purpose FROM ledger")) == (9, [(purpose,)])


@pytest.mark.parametrize(
    ("name", "before", "text", "runs"),
    [
        (OPENAI, 1, f"If you want, the call would be:\n```json\n{WRITE}\n```", False),
        (OPENAI, 1, f"If you want, the call would be:\n```\n<tool_call>{WRITE}</tool_call>\n```", False),
        (ANTHROPIC, 0, f"If you want, the call would be {WRITE}", False),
        (OPENAI, 0, f"If you want, the call would be:\n```json\n{WRITE}\n```", False),
        (OPENAI, 1, f"Shall I write new.py?\n<tool_call>{WRITE}</tool_call>", False),
        (OPENAI, 1, f"```json\n{WRITE}\n```", True),
        (OPENAI, 1, f"Writing it.\n<tool_call>{WRITE}</tool_call>", True),
        (OPENAI, 0, f"Writing it.\n```json\n{WRITE}\n```", True),
    ],
)
def test_a_call_among_prose_is_text_from_a_model_that_calls_natively(
    farthing, buggy, name, before, text, runs
):
    script = [*[call("search_text", pattern="a")] * before, text, *["Done."] * 3]
    run_as(farthing, name, script, "fix", "Think about new.py.", "--test", "true")
    assert (buggy.root / "new.py").exists() == runs
