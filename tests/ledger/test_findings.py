"""Each finding is provoked through the real command, against the scripted provider."""

import json
from datetime import UTC, datetime, timedelta

import pytest

from agent.core.accounting import Usage
from agent.ledger.findings import run_warning
from agent.ledger.journal import timestamp
from tests.driver import FIX, SMALL_LOOP, UNITTEST
from tests.ledger.story import Story
from tests.scripted import call, say, turn

CONFIG = """
sandbox = "off"

[models."openai/scripted"]
prices = { input = 3.0, cache_read = 0.3, output = 15.0 }
"""


def lines(start, count=90):
    return call("read_file_lines", path="data.py", start_line=start, end_line=start + count - 1)


@pytest.fixture
def fix(farthing, buggy):
    """Runs a script, and returns the doctor's findings by code."""
    farthing.configure(CONFIG)
    buggy.write("data.py", "".join(f"value_{n} = compute({n}, 'item {n * 7}')\n" for n in range(2000)))

    def fix(script, *flags, test="true", **options):
        fix.run = farthing.fix(script, *flags, test=test, **options)
        findings = json.loads(farthing("ledger", "doctor", "--json").out)["findings"]
        return {finding["code"]: finding for finding in findings}

    return fix


def test_a_healthy_run_has_no_findings(fix):
    script = [
        turn(call("search_symbol", name="add"), lines(1)),
        lines(60),
        turn(FIX, call("run_test")),
        "Done.",
    ]
    assert fix(script, test=UNITTEST) == {}
    assert (fix.run.code, fix.run.events("warning")) == (0, [])


def test_a_growing_prompt_and_serial_reads(fix):
    found = fix([*(lines(1 + 90 * n) for n in range(10)), "Done."], "--set", "context_summary=false")
    assert found.keys() == {"prompt-growth", "no-parallel-calls"}
    assert "context_summary=true" in found["prompt-growth"]["advice"]
    assert "9 reads came straight after another" in found["no-parallel-calls"]["evidence"]
    assert all(finding["spend"]["cost"] > 0 for finding in found.values())


def test_the_advice_on_serial_reads_keeps_the_sessions_tools_and_is_not_given_twice(fix):
    def offered():
        return {tool["function"]["name"] for tool in fix.run.provider.requests[0]["tools"]}

    script = [*(lines(1 + 5 * n, count=5) for n in range(6)), "Done."]
    advice = fix(script, "--approve", "all")["no-parallel-calls"]["advice"]
    before = offered()
    assert "run_command" in before and "run_plan" not in before

    found = fix(script, "--approve", "all", "--tools", advice.partition("--tools ")[2])
    assert offered() == before | {"run_plan"}
    assert found["no-parallel-calls"]["advice"].endswith("although it had run_plan. Try another --model.")


def test_no_advice_names_a_setting_that_the_session_had(fix, farthing):
    farthing.configure(CONFIG + 'reasoning_effort = "low"\n')
    thinking = "Let me think about that again. " * 400
    wrong = [
        turn(call("patch_file", path="calc.py", old=f"missing {n}", new="x"), reasoning=thinking)
        for n in range(4)
    ]
    found = fix([*wrong, "Done."], *SMALL_LOOP, "--set", "max_completion_tokens_per_turn=4000")
    assert "--policy small" not in found["failing-calls"]["advice"]
    assert "reasoning_effort" not in found["output-dominates"]["advice"]


def test_an_oversized_result(fix):
    found = fix([lines(1, 500), FIX, call("run_test"), "Done."])
    assert found.keys() == {"oversized-result"}
    assert "read_file_lines data.py 1 500 (turn 1)" in found["oversized-result"]["evidence"]
    assert "read_tokens=" in found["oversized-result"]["advice"]


@pytest.mark.parametrize(
    ("flags", "wire", "cause"),
    [
        (("--tools", "read,edit"), "openai", "first segment that changed was the tool list"),
        (("--set", "slim_system_prompt=false"), "openai", "changed was the system text"),
        ((), "anthropic", "model changed from openai/scripted to anthropic/"),
    ],
)
def test_a_cache_miss_names_what_changed(fix, flags, wire, cause):
    fix([lines(1), "Read."])
    assert cause in fix(["Done."], "--continue", *flags, wire=wire)["cache-miss"]["evidence"]


def test_a_cache_miss_after_a_pause(fix, database):
    fix([lines(1), "Read."])
    database.query("UPDATE events SET time = ?", (timestamp(datetime.now(UTC) - timedelta(hours=1)),))
    assert "expired, after a pause of 60 min" in fix(["Done."], "--continue")["cache-miss"]["evidence"]


def test_a_cache_miss_at_scheduled_folds(fix):
    found = fix([lines(1), lines(200), lines(400), "Done."], "--policy", "state")
    assert "changed was the results, at a scheduled fold" in found["cache-miss"]["evidence"]
    assert "fold=priced" in found["cache-miss"]["advice"]


@pytest.mark.parametrize(("cached", "warned"), [(0, True), (None, False)])
def test_a_cache_that_never_hits_is_told_from_one_that_is_not_reported(fix, cached, warned):
    script = [turn(item, usage=Usage(2000, 10, cached)) for item in (lines(1, 5), FIX)]
    found = fix([*script, say("Done.", usage=Usage(2000, 10, cached))])
    assert list(found) == ["cache-miss"] * warned
    if warned:
        assert found["cache-miss"]["spend"]["cost"] == pytest.approx(2 * 2000 * (3 - 0.3) / 1e6)


@pytest.mark.parametrize(
    ("flags", "advice"), [((), "max_tool_calls"), (("--set", "deduplicate_lines=false"), "deduplicate_lines")]
)
def test_the_same_lines_read_again(fix, flags, advice):
    found = fix([lines(1, 30), lines(1, 30), lines(5, 20), "Done."], *flags)
    assert "turns 2, 3" in found["repeated-read"]["evidence"]
    assert advice in found["repeated-read"]["advice"]


def test_lines_that_a_fold_dropped_are_read_again(fix):
    script = [lines(1, 30), lines(99, 30), lines(1, 30), lines(99, 30), "Done."]
    found = fix(script, "--policy", "state", "--set", "state_code_tokens=0")
    assert "state_code_tokens=4000" in found["repeated-read"]["advice"]


def test_tests_rerun_with_nothing_changed(fix):
    suite, one = call("run_test"), call("run_test", filter="one")
    found = fix([suite, FIX, suite, one, suite, "Done."])
    assert "(turns 1, 5;" in found["idle-test-run"]["evidence"]


def test_a_repeated_patch_and_failing_calls(fix):
    wrong = [call("patch_file", path="calc.py", old=f"missing {n}", new="x") for n in range(3)]
    found = fix([FIX, FIX, *wrong, "Done."])
    assert "1 edit repeated an earlier one word for word (turn 2;" in found["repeated-patch"]["evidence"]
    assert "4 of 5 calls" in found["failing-calls"]["evidence"]


def test_fixed_overhead(fix):
    found = fix([FIX, "Done."], "--set", "slim_tool_definition=false")
    assert found["fixed-overhead"]["advice"] == "Slim the prefix: --set slim_tool_definition=true."


def test_output_dominates(fix):
    found = fix([turn(FIX, reasoning="Let me think about that again. " * 400), "Done."])
    assert "reasoning_effort" in found["output-dominates"]["advice"]


def test_a_run_far_above_the_usual_says_so_with_its_top_finding(fix, repo, database):
    for number in range(5):
        Story(f"usual{number}", repository=repo.root).step(usage=Usage(2000, 10)).end().save(database)
    found = fix([lines(1, 500), FIX, call("run_test"), "Done."])
    assert list(found) == ["above-usual", "oversized-result"]
    [warning] = [event["text"] for event in fix.run.events("warning")]
    assert found["above-usual"]["evidence"] + " Top finding: One oversized result" in warning


@pytest.mark.parametrize(
    ("earlier", "repository", "tokens", "warned"),
    [
        (5, "/repo", 30_000, True),
        (4, "/repo", 30_000, False),
        (5, "/x", 30_000, False),
        (5, "/repo", 14_000, False),
    ],
)
def test_the_usual_needs_five_runs_in_the_same_repository(database, earlier, repository, tokens, warned):
    for number in range(earlier):
        Story(str(number), repository=repository, prices=None).step(usage=Usage(5000)).end().save(database)
    Story(prices=None).step(usage=Usage(tokens)).end().save(database)
    warning = "This run took 6.0 times the usual for this repository: 30,000 tokens against 5,000."
    assert run_warning(database, "s1") == (f"{warning} See: agent ledger top s1" if warned else None)
