import json
import os
import resource
import subprocess
import sys
import time
from datetime import UTC, datetime, timedelta

import pytest

from agent.cli.ledger import ledger as group
from agent.core.accounting import Usage
from agent.core.policy import Policy
from agent.ledger.journal import Outputs, timestamp
from tests.driver import FIX
from tests.ledger.story import RED, REFUSED, Story, read
from tests.scripted import call


@pytest.fixture
def tokyo(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "JST-9")
        time.tzset()
        yield
    time.tzset()


def row(text, start):
    return next(line.split() for line in text.splitlines() if line.lstrip().startswith(start))


@pytest.mark.parametrize("name", group.commands)
def test_help_has_an_example(ledger, name):
    assert f"Example: agent ledger {name}" in ledger(name, "--help")


def test_an_empty_ledger_says_how_to_begin(ledger):
    for name in ("list", "usage"):
        assert "agent fix" in ledger(name)
    for name in ("show", "top", "doctor", "report"):
        assert "agent fix" in ledger(name, code=2)
    assert ledger.json("list") == {"sessions": []}
    assert ledger("export").count("\n") == 1
    assert "Dropped 0" in ledger("prune")


def test_a_session_without_a_request(ledger):
    ledger.save(ledger.story().end("provider_error"))
    for name in ("show", "list", "report"):
        assert "provider_error" in ledger(name)
    assert "nothing was spent" in ledger("top")
    assert "No findings" in ledger("doctor")
    assert ledger.json("compare", "s1", "s1")["token_change"] is None


def test_show_rolls_up_sub_agents_and_marks_folds(ledger):
    story = ledger.story().step(read("a.py", 200), REFUSED).step(RED).step().fold().step().end()
    helper = ledger.story("helper", parent="s1", task="Where?").step(read("b.py")).step().end()
    ledger.save(story, helper)
    shown, bills = ledger.json("show"), story.bills + helper.bills
    assert shown["total_tokens"] == sum(bill.usage.total_tokens for bill in bills)
    assert shown["cost"] == pytest.approx(sum(part["cost"] for part in shown["parts"].values()))
    assert (shown["requests"], shown["tool_calls"], shown["tool_success_rate"]) == (6, 4, 0.75)
    assert [turn["folds"] for turn in shown["turns"]] == [[], [], [], ["requested"]]
    text = ledger("show")
    assert row(text, "▼4")[1:4] == ["8", "0", "6"]
    assert row(text, "helper")[-1] == "Where?"
    assert [entry["status"] for entry in shown["sub_agents"]] == ["done"]
    assert [entry["session"] for entry in ledger.json("list")["sessions"]] == ["s1"]


def test_work_that_has_not_ended_is_unfinished(ledger):
    continued = ledger.story().step(RED).end("budget").step()
    ledger.save(continued, ledger.story("helper", parent="s1").step(read("b.py")))
    shown = ledger.json("show")
    assert shown["status"] == shown["sub_agents"][0]["status"] == "unfinished"


def test_what_is_unknown_or_estimated_is_marked(ledger):
    ledger.save(ledger.story(prices=None).step(read("a.py"), usage=Usage(900, 10, estimated=True)).end())
    for command in (["list"], ["show"], ["usage"], ["report"], ["compare", "s1", "s1"]):
        text = ledger(*command)
        assert all(
            words in text for words in ("not reported", "unknown", "~900" if "usage" in command else "~910")
        )
        assert "$0" not in text
    assert row(ledger("show"), "caching")[1:3] == ["not", "reported"]
    assert "Ranked by tokens" in ledger("top")
    shown = ledger.json("show")
    assert (shown["cost"], shown["cached_tokens"], shown["estimated"]) == (None, None, True)


def test_a_partly_known_cost_says_so(ledger):
    ledger.save(ledger.story().step(usage=Usage(1_000_000)).switch(prices=None).step())
    assert "$3.00 + unknown" in ledger("list")
    assert "$3.00 + unknown" in ledger("usage")


@pytest.mark.parametrize(
    ("filters", "expected"),
    [
        ((), ["new", "far", "old"]),
        (("--repository", "."), ["new", "old"]),
        (("--repo", "/gone/by/now"), ["far"]),
        (("--model", "claude-*"), ["old"]),
        (("--model", "odd[1m]"), ["far"]),
        (("--policy", "small"), ["far"]),
        (("--since", "7d"), ["new", "far"]),
        (("--since", "2025-02-01", "--until", "2025-02-01"), ["old"]),
        (("--until", "2025-01-31"), []),
    ],
)
def test_filters(ledger, tokyo, filters, expected):
    old = ledger.story("old").switch(name="claude-x").step()
    far = Story("far", repository="/gone/by/now", policy=Policy(name="small")).switch(name="odd[1m]").step()
    ledger.save(old, far, ledger.story("new").step())
    ledger.backdate("old", "2025-01-31T20:00:00.000000Z")
    assert [entry["session"] for entry in ledger.json("list", *filters)["sessions"]] == expected
    assert ledger.json("usage", *filters)["total"]["requests"] == len(expected)


def test_filters_choose_the_session_to_show(ledger):
    ledger.save(ledger.story("a", policy=Policy(name="small")).step(), ledger.story("b").step())
    assert ledger.json("show", "--policy", "small")["session"] == "a"
    assert ledger.json("top", "--all")["sessions"] == ledger.json("doctor", "--all")["sessions"] == ["b", "a"]


def test_usage_is_by_local_day(ledger, tokyo):
    ledger.save(*(ledger.story(name).step(usage=Usage(100, 5, 60, 30)) for name in "abc"))
    for name, hour in zip("abc", (14, 15, 16), strict=True):
        ledger.backdate(name, f"2025-01-31T{hour}:00:00.000000Z")
    assert row(ledger("usage"), "2025-02-01")[1:6] == ["2", "200", "120", "60", "10"]
    groups = ledger.json("usage", "--by", "month", "--by", "model")["usage"]
    assert [(g["month"], g["model"], g["requests"]) for g in groups] == [
        ("2025-01", "m", 1),
        ("2025-02", "m", 2),
    ]


def test_compare_tells_fewer_calls_from_leaner_ones(ledger):
    def session(name, calls, tokens, **options):
        return ledger.story(name, **options).step(*[RED] * calls, usage=Usage(tokens)).end()

    small = {"policy": Policy(name="small"), "sampling": {"temperature": 1}}
    ledger.save(session("a", 4, 4000), session("b", 2, 2000), session("c", 3, 600, **small))
    assert ledger.json("compare", "a", "b")["token_change"] == {"from_call_count": -2000, "from_call_size": 0}
    assert ledger.json("compare", "a", "b")["warnings"] == []
    text = ledger("compare", "default", "small")
    assert row(text, "Tokens") == ["Tokens", "3,000", "600", "-80%"]
    assert "+0 come from the number of calls and -2,400 from their size" in text
    assert "Warning: The sampling settings differ" in text
    ledger.save(ledger.story("d").switch(name="other").step())
    assert "Warning: The models differ" in ledger("compare", "a", "d")


def test_compare_warns_when_one_name_stands_for_different_settings(ledger):
    policies = {"a": Policy(), "b": Policy(context_summary=False), "c": Policy(name="small")}
    ledger.save(*(ledger.story(name, policy=policy).step().end() for name, policy in policies.items()))
    assert ledger.json("compare", "default", "small")["warnings"] == [
        "The sessions under default differ in context_summary."
    ]


def test_prune_without_room_for_a_copy_drops_now_and_shrinks_later(ledger):
    Outputs(ledger.database, "/there").store("kept", os.urandom(2_000_000).hex())
    Outputs(ledger.database, ledger.root).store("old", os.urandom(100_000).hex())
    ledger.database.query("PRAGMA wal_checkpoint(TRUNCATE)")
    size = ledger.database.path.stat().st_size
    done = subprocess.run(
        [sys.executable, "-m", "agent", "ledger", "prune", "--older-than", "0", "--repo", ledger.root],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size // 2, size // 2)),
        capture_output=True,
        text=True,
    )
    assert (done.returncode, "Dropped 1" in done.stdout, "keeps its size" in done.stderr) == (0, True, True)
    assert "Dropped 0" in ledger("prune")
    assert ledger.database.path.stat().st_size < size - 90_000


def test_prune_drops_old_outputs_and_keeps_the_accounts(ledger):
    ledger.save(ledger.story().step(read("a.py")).step().end())
    here, there = Outputs(ledger.database, ledger.root), Outputs(ledger.database, "/there")
    for outputs in (here, there):
        outputs.store("old", "text")
    ledger.database.query("UPDATE outputs SET stored = ?", (timestamp(datetime.now(UTC) - timedelta(31)),))
    here.store("new", "text")
    before = ledger.json("report")
    assert ledger.json("prune", "--dry-run")["outputs"] == 2
    assert "Dropped 1 stored output" in ledger("prune", "--repository", ".")
    assert (here.load("old"), here.load("new"), there.load("old")) == (None, "text", "text")
    assert ledger.json("report") == before


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("show", "zz"), "No session zz"),
        (("show", "\udcff"), "only UTF-8"),
        (("show", "s1", "--model", "m"), "not both"),
        (("top", "--model", "other"), "matches"),
        (("list", "--since", "last week"), "is no date"),
        (("list", "--until", "99999999999d"), "is no date"),
        (("compare", "s1", "windw"), "policy named windw"),
        (("report", "-o", "missing/bill.html"), "Cannot write"),
        (("export", "-o", "{ledger}"), "the ledger itself"),
        (("metrics", "--serve", "0", "--json"), "--serve"),
    ],
)
def test_bad_input_is_explained(ledger, arguments, message):
    ledger.save(ledger.story().step())
    assert message in ledger(*(word.format(ledger=ledger.database.path) for word in arguments), code=2)


def test_list_imports_nothing_heavy():
    heavy = "{'litellm', 'tiktoken', 'pygal', 'jinja2', 'prometheus_client', 'git'}"
    code = (
        f"import sys, agent.cli.root as r; r.run(['ledger', 'list']); assert not {heavy} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True, capture_output=True)


@pytest.mark.parametrize("wire", ["openai", "anthropic"])
def test_a_real_run_with_a_plan_a_sub_agent_and_summaries_adds_up(farthing, buggy, wire):
    steps = [{"tool": "search_symbol", "params": {"name": "add"}}, {"tool": "run_test", "params": {}}]
    script = [
        call("explore", question="Where?"),
        "In calc.py.",
        call("run_plan", steps=steps),
        "So far.",
        FIX,
    ]
    ran = farthing.fix(
        [*script, "And on.", "Done."], "--policy", "state", "--set", "model_summary=true", wire=wire
    )
    shown, top = (json.loads(farthing("ledger", name, "--json").out) for name in ("show", "top"))
    tally = sum(ran.provider.tally, Usage())
    assert (ran.code, shown["requests"], shown["tool_calls"], shown["failed_calls"]) == (0, 7, 4, 0)
    assert [turn["purpose"] for turn in shown["turns"]].count("summary") == 2
    for name in ("prompt_tokens", "completion_tokens", "cached_tokens"):
        lines = [*top["by_tool"], *top["other_parts"].values()]
        assert sum(line[name] or 0 for line in lines) == shown[name] == getattr(tally, name)
    assert shown["cost"] == pytest.approx(ran.result["cost"])
