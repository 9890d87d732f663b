"""Effort, cache keys, the long cache, flex and off-peak prices: what is sent, booked and advised."""

import json
import sqlite3
from contextlib import closing
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest

from agent.core.accounting import Prices, Usage
from agent.core.errors import UsageError
from agent.engine import Launch, open_session
from agent.ledger.database import Database
from agent.ledger.journal import timestamp
from agent.ledger.pauses import Sent, long_cache_saving
from agent.models import catalog, remote
from agent.models.connect import describe
from agent.models.tariffs import is_off_peak
from agent.settings.schema import Settings
from tests.models.helpers import ANTHROPIC, OPENAI, RESPONSES, ignore, model_at, prompt, run_as
from tests.scripted import Provider, call, say

DEEPSEEK = "deepseek/deepseek-v4-pro"
WITH_FLEX = "openai/responses/gpt-5.4"
LARGE = Usage(100_000, 1000, 0)


async def body_of(name, request=None, **settings):
    with Provider(["Hi."]) as provider:
        await (await model_at(provider, name, **settings)).complete(request or prompt(), ignore)
    return provider.requests[0], provider.headers[0]


def advice(farthing):
    report = json.loads(farthing("ledger", "doctor", "--json").out)
    return {finding["code"]: finding["spend"]["cost"] for finding in report["findings"]}


@pytest.mark.parametrize(
    ("name", "effort", "fields"),
    [
        (OPENAI, "low", {"reasoning_effort": "low"}),
        (RESPONSES, "high", {"reasoning": {"effort": "high"}, "text": {"verbosity": "low"}}),
        (ANTHROPIC, "low", {"output_config": {"effort": "low"}}),
        (DEEPSEEK, "medium", {"reasoning_effort": "high"}),
        ("ollama/qwen3", "none", {"think": False}),
    ],
)
async def test_effort_is_sent_in_the_providers_own_words(name, effort, fields):
    body, _ = await body_of(name, effort=effort)
    assert body.items() >= fields.items()


async def test_an_older_claude_gets_a_budget_that_leaves_room_for_the_answer():
    request = replace(prompt(), max_tokens=4000)
    body, _ = await body_of("anthropic/claude-haiku-4-5", request, effort="max")
    assert body["thinking"] == {"type": "enabled", "budget_tokens": 2000}


@pytest.mark.parametrize(
    ("name", "effort", "sent"),
    [
        ("openai/gpt-6.2-sol", None, "medium"),
        ("anthropic/claude-sonnet-5-5", None, "medium"),
        ("anthropic/claude-sonnet-5-5", "default", None),
        (ANTHROPIC, None, None),
        ("openai/gpt-4o", "high", None),
    ],
)
def test_reasoning_is_held_to_a_default_and_never_switched_on_unasked(name, effort, sent):
    assert describe(name, Settings(effort=effort)).sampling.get("reasoning_effort") == sent


def test_effort_lasts_through_a_resume_and_an_unknown_level_is_refused(farthing, buggy):
    farthing.ask(["One."], "--effort", "low")
    assert farthing.ask(["Two."], "--continue").provider.requests[0]["reasoning_effort"] == "low"
    refused = farthing.ask([], "--effort", "lots")
    assert refused.code == 2 and "--effort" in refused.err and "medium" in refused.err


def test_a_wish_that_the_model_cannot_meet_is_named(farthing, buggy):
    run = run_as(farthing, "openai/gpt-4o", ["Done."], "ask", "Look.", "--effort", "high", "--flex")
    assert "does not reason" in run.err and "no flex tier" in run.err
    assert not run.provider.requests[0].keys() & {"reasoning_effort", "service_tier"}


@pytest.mark.parametrize(
    ("name", "field"),
    [(RESPONSES, "prompt_cache_key"), ("openrouter/a/b", "session_id"), ("xai/grok-4.7", "x-grok-conv-id")],
)
def test_a_sessions_requests_share_a_cache_key(farthing, buggy, name, field):
    run = run_as(farthing, name, [call("search_text", pattern="a"), "Done."])
    sent = zip(run.provider.requests, run.provider.headers, strict=True)
    assert [(body | headers)[field] for body, headers in sent] == [run.result["session"]] * 2


@pytest.mark.parametrize(("name", "marked"), [(RESPONSES, [True, False]), (WITH_FLEX, [False, False])])
async def test_only_models_with_breakpoints_get_one_before_the_end(name, marked):
    body, _ = await body_of(name, prompt(cache_marks=(0, 1)))
    assert ["prompt_cache_breakpoint" in item["content"][0] for item in body["input"]] == marked


async def test_extra_fields_and_headers_are_sent(monkeypatch):
    monkeypatch.setenv("TEAM", "blue")
    own = {"extra_body": {"stream_options": {"more": 1}, "top_k": 5}, "extra_headers": {"X-Team": "${TEAM}"}}
    body, headers = await body_of(OPENAI, models={OPENAI: own})
    assert (body["top_k"], body["stream_options"]) == (5, {"include_usage": True, "more": 1})
    assert headers["x-team"] == "blue"


@pytest.mark.parametrize(
    ("headers", "words"), [({"X-Team": "${NOT_SET}"}, "NOT_SET"), ({"X-Team": "a\nb"}, "HTTP does not allow")]
)
async def test_a_header_that_cannot_be_sent_is_named(headers, words):
    with pytest.raises(UsageError, match=words):
        await body_of(OPENAI, models={OPENAI: {"extra_headers": headers}})


@pytest.mark.parametrize("name", [WITH_FLEX, "openai/gpt-5.4"])
@pytest.mark.parametrize("is_granted", [True, False])
def test_flex_is_booked_only_when_it_is_granted(farthing, buggy, name, is_granted):
    run = run_as(
        farthing, name, [say("Done.", usage=LARGE, grants_flex=is_granted)], "ask", "Look.", "--flex"
    )
    [bill] = run.events("usage")
    standard = describe(name, Settings()).prices.cost(LARGE)
    assert run.provider.requests[0]["service_tier"] == "flex"
    assert bill["discounts"] == ["flex"] * is_granted
    assert bill["cost"] == pytest.approx(standard / 2 if is_granted else standard)
    assert advice(farthing).get("flex-unused") == (None if is_granted else pytest.approx(standard / 2))


@pytest.mark.parametrize(("hours", "clock", "expected"), [
    ("16:30-00:30", "00:29", True), ("16:30-00:30", "00:30", False), ("01:00-04:00", "01:00", True)
])  # fmt: skip
def test_off_peak_hours_may_run_past_midnight(hours, clock, expected):
    moment = datetime.fromisoformat(f"2026-03-02T{clock}+00:00")
    assert is_off_peak({"off_peak_pricing": {"hours_utc": hours}}, moment) == expected


@pytest.mark.parametrize("is_cheap", [True, False])
def test_the_price_follows_the_hour(farthing, buggy, monkeypatch, is_cheap):
    week = [datetime(2026, 3, 2, tzinfo=UTC) + timedelta(hours=hour) for hour in range(7 * 24)]
    entry = catalog.entry_named(DEEPSEEK)
    moment = next(moment for moment in week if is_off_peak(entry, moment) == is_cheap)
    monkeypatch.setattr(remote, "datetime", type("Clock", (), {"now": lambda _: moment}))
    [bill] = run_as(farthing, DEEPSEEK, [say("Done.", usage=LARGE)]).events("usage")
    rates = entry["off_peak_pricing"] if is_cheap else entry
    cost = 100_000 * rates["input_cost_per_token"] + 1000 * rates["output_cost_per_token"]
    assert (bill["cost"], bill["discounts"]) == (pytest.approx(cost), ["off_peak"] * is_cheap)
    assert ("off-peak-unused" in advice(farthing)) != is_cheap


@pytest.mark.parametrize(("effort", "is_advised"), [("high", True), ("low", False)])
def test_the_doctor_prices_the_reasoning(farthing, buggy, effort, is_advised):
    run_as(farthing, ANTHROPIC, [say("Done.", hidden_tokens=900)], "ask", "Look.", "--effort", effort)
    assert advice(farthing).get("effort-unused") == (pytest.approx(900 * 15e-6) if is_advised else None)


def test_the_long_cache_pays_only_across_pauses_that_it_outlasts():
    prices = Prices(input=1e6, output=0, cache_read=0.1e6, cache_write=1.25e6)

    def saving(pause):
        return long_cache_saving([Sent(100, 0), Sent(110, pause)], prices)

    assert saving(60) == pytest.approx(-110 * 0.75)
    assert saving(600) == pytest.approx(100 * 1.15 - 110 * 0.75)
    assert saving(7200) == pytest.approx(-210 * 0.75)


def let_minutes_pass(home, minutes):
    with closing(sqlite3.connect(home / "ledger.db")) as connection, connection:
        for row, time in connection.execute("SELECT id, time FROM events").fetchall():
            earlier = timestamp(datetime.fromisoformat(time) - timedelta(minutes=minutes))
            connection.execute("UPDATE events SET time = ? WHERE id = ?", (earlier, row))


async def converse(repo, home, pause, **settings):
    """Three messages, with a pause after each. Returns the requests, and their bills."""
    with Provider(["One.", "Two.", "Three."]) as provider, Database() as database:
        chosen = Settings(model=ANTHROPIC, api_base=provider.url, **settings)
        launch = Launch("chat", repo.root, chosen, given=frozenset())
        async with open_session(launch, database, ignore) as session:
            for _ in range(3):
                await session.run("Say something.")
                let_minutes_pass(home, pause)
    return provider.requests, [event for event in session.events if event.type == "usage"]


@pytest.mark.parametrize(
    ("pause", "setting", "used"),
    [(10, None, [0, 0, 1]), (1, None, [0, 0, 0]), (10, False, [0, 0, 0]), (1, True, [1, 1, 1])],
)
async def test_the_users_own_pauses_switch_the_long_cache_on(repo, home, pause, setting, used):
    requests, bills = await converse(repo, home, pause, long_cache=setting)
    assert ['"ttl": "1h"' in json.dumps(body) for body in requests] == used
    assert [bill.prices.cache_write for bill in bills] == [6 if each else 3.75 for each in used]


def test_the_doctor_names_pauses_that_the_long_cache_would_have_outlasted(farthing, buggy, home):
    for flags in ([], ["--continue"], ["--continue"]):
        farthing.ask(["Done."], *flags, wire="anthropic")
        let_minutes_pass(home, 10)
    assert advice(farthing)["long-cache-unused"] > 0


async def test_flex_in_the_settings_leaves_a_conversation_alone_and_effort_can_change(repo):
    with Provider(["One.", "Two."]) as provider, Database() as database:
        settings = Settings(model=WITH_FLEX, api_base=provider.url, flex=True)
        launch = Launch("chat", repo.root, settings, given=frozenset())
        async with open_session(launch, database, ignore) as session:
            await session.run("Hello.")
            assert session.controls.effort_rewrite("high").uncached
            await session.controls.set_effort("high")
            await session.run("Again.")
    assert "service_tier" not in provider.requests[0]
    assert provider.requests[1]["reasoning"] == {"effort": "high"}
