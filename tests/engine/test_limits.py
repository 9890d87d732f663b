"""Budgets, the loop guard, and providers that fail."""

import itertools

import pytest

from agent.core.accounting import Usage
from tests.driver import FIX
from tests.scripted import call, cut, fail, garbage, say, turn

PRICED = '[models."{}"]\nprices = {{ input = 3, cache_read = 0.3, output = 15 }}\n'


def endless(**options):
    numbers = itertools.count()
    return lambda _: turn(call("search_text", pattern=f"p{next(numbers)}"), **options)


@pytest.mark.parametrize(
    ("wire", "model"), [("openai", "openai/scripted"), ("anthropic", "anthropic/claude-sonnet-4-6")]
)
def test_both_shapes_of_usage_cost_the_same(farthing, repo, wire, model):
    farthing.configure(PRICED.format(model))
    usage = Usage(10_000, 500, cached_tokens=9000, reasoning_tokens=200)
    run = farthing.ask([say("Nothing.", usage=usage)], wire=wire)

    assert run.result["cost"] == pytest.approx(0.0132)
    assert farthing.sql("SELECT total_tokens, cached_tokens, round(cost, 6) FROM ledger") == [
        (10_500, 9000, 0.0132)
    ]


def test_what_is_not_reported_is_unknown_or_marked(farthing, repo):
    run = farthing.ask([say("Nothing.", report_usage=False)])

    assert run.result["cost"] is None
    assert farthing.sql("SELECT estimated, cached_tokens, cost FROM ledger") == [(1, None, None)]


def test_sampling_is_sent_and_recorded(farthing, repo):
    farthing.configure('[models."openai/scripted"]\ntemperature = 0.2\nseed = 7')
    run = farthing.ask(["Nothing."])

    assert (run.provider.requests[0]["temperature"], run.provider.requests[0]["seed"]) == (0.2, 7)
    assert run.events("configured")[0]["model"]["sampling"] == {"temperature": 0.2, "seed": 7}


def test_passing_faults_are_retried_and_recorded(farthing, repo):
    run = farthing.ask([fail(429, retry_after=0), cut(), "Nothing."])

    assert (run.code, run.result["answer"]) == (0, "Nothing.")
    assert farthing.sql("SELECT count(*) FROM failed_requests") == [(2,)]
    assert farthing.sql("SELECT purpose FROM ledger ORDER BY turn_index") == [("lost",), ("step",)]


def test_a_401_is_not_retried(farthing, buggy):
    run = farthing.fix(lambda _: fail(401))

    assert (run.code, run.result["status"], len(run.requests)) == (4, "provider_error", 1)


def test_retries_end(farthing, repo):
    farthing.configure("retries = 1")

    assert farthing.ask(lambda _: garbage()).code == 4


def test_a_token_cap_warns_then_stops_below_it_and_the_session_resumes(farthing, buggy):
    run = farthing.fix(endless(), "--max-tokens", 9000)

    assert (run.code, run.result["status"]) == (3, "budget")
    assert 6000 < sum(usage.total_tokens for usage in run.provider.tally) <= 9000
    assert run.text().count("nearly spent") == 1
    assert farthing.fix([FIX, "Done."], "--continue", task=None).code == 0


def test_parallel_sub_agents_cannot_overshoot_a_cost_cap(farthing, repo):
    farthing.configure('[models."openai/scripted"]\nprices = { input = 10, output = 10 }')
    three = turn(*(call("explore", question=f"Part {n}?") for n in range(3)), usage=Usage(1000, 1000))
    run = farthing.ask([three, *[say("Found.", usage=Usage(1000, 3000))] * 4], "--max-cost", "0.10")

    assert (run.code, len(run.requests)) == (3, 3)
    assert farthing.sql("SELECT round(sum(cost), 6) FROM ledger") == [(0.1,)]


def test_the_daily_cap_counts_earlier_runs(farthing, repo):
    farthing.configure("max_cost_per_day = 0.05\n" + PRICED.format("openai/scripted"))
    assert farthing.ask([say("Nothing.", usage=Usage(1000, 3100))]).code == 0

    run = farthing.ask([])
    assert (run.code, run.requests) == (3, [])
    assert "max_cost_per_day" in run.result["reason"]


def test_a_cost_cap_needs_a_price(farthing, repo):
    run = farthing.ask([], "--max-cost", "1")

    assert run.code == 2
    assert "price" in run.result["reason"]


def test_the_call_cap_leaves_every_call_answered(farthing, repo):
    run = farthing.ask([turn(*[call("list_files")] * 3)], "--set", "max_tool_calls=2")

    assert (run.code, [event["ok"] for event in run.events("tool_result")]) == (3, [True, True, False])
    assert farthing.ask(["Nothing."], "--continue").code == 0


@pytest.mark.parametrize(
    "calls",
    [
        [call("search_text", pattern="a")],
        [call("search_text", pattern="a"), call("search_text", pattern="b")],
        [call("patch_file", path="calc.py", old=f"a {a} b", new=f"a {b} b") for a, b in ("-*", "*-")],
    ],
)
def test_a_loop_is_nudged_then_stopped(farthing, buggy, calls):
    cycle = itertools.cycle(calls)
    run = farthing.fix(lambda _: next(cycle), test="true")

    assert (run.code, run.result["status"]) == (3, "loop")
    assert len(run.requests) <= 10
    assert "repeating" in run.text()


def test_testing_after_each_edit_is_no_loop(farthing, buggy):
    rounds = [
        item for n in range(6) for item in (call("write_file", path="n", content=str(n)), call("run_test"))
    ]
    run = farthing.fix([*rounds, "Done."], test="true")

    assert (run.code, run.events("notice")) == (0, [])


def test_a_server_that_cuts_the_prompt_is_named(farthing, repo):
    run = farthing.ask([say("Hm.", usage=Usage(2050, 3))], task="word " * 9000)

    assert "context_window" in run.events("warning")[-1]["text"]
