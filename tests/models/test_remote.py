import asyncio
import copy
import subprocess
import sys
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime

import pytest

from agent.context.messages import Message
from agent.core.accounting import Usage
from agent.core.errors import ProviderError
from agent.models.base import TransientError, WindowExceededError
from agent.models.replies import read_reply
from tests.models.helpers import (
    ANTHROPIC,
    OPENAI,
    OPENING,
    RESPONSES,
    ignore,
    model_at,
    prompt,
    retried,
    step,
)
from tests.scripted import Provider, call, cut, fail, garbage, overflow, raw_call, say, stall, turn

each_protocol = pytest.mark.parametrize("name", [OPENAI, RESPONSES, ANTHROPIC])


async def answer(item, name=OPENAI, request=None, **settings):
    with Provider([item]) as provider:
        model = await model_at(provider, name, **settings)
        return await model.complete(request or prompt(), ignore), provider


@each_protocol
async def test_streams_a_reply_with_the_providers_usage(name):
    deltas = []
    with Provider([turn(call("note", a="é"), call("note"), text="On it.", reasoning="Hm, yes.")]) as provider:
        completion = await (await model_at(provider, name)).complete(prompt(), deltas.append)
    assert [(delta.channel, delta.text) for delta in deltas] == [
        ("reasoning", "Hm, "),
        ("reasoning", "yes."),
        ("text", "On "),
        ("text", "it."),
    ]
    assert (completion.text, completion.reasoning) == ("On it.", "Hm, yes.")
    assert [raw.arguments for raw in completion.calls] == ['{"a": "é"}', "{}"]
    assert [completion.usage] == provider.tally


@each_protocol
async def test_the_same_usage_costs_the_same_in_each_protocol(name):
    prices = {"prices": {"input": 3, "cache_read": 0.3, "output": 15}}
    with Provider([say("Hi.", usage=Usage(10_000, 500, 9_000, None, 200))]) as provider:
        model = await model_at(provider, name, models={name: prices})
        usage = (await model.complete(prompt(), ignore)).usage
    assert usage == Usage(10_000, 500, 9_000, None, 200)
    assert model.profile.prices.cost(usage) == pytest.approx(0.0132)


@each_protocol
async def test_what_was_not_reported_is_unknown(name):
    completion, _ = await answer(say("Hi.", report_usage=False), name)
    assert completion.usage is None
    completion, _ = await answer(say("Hi.", reasoning="Long thoughts.", usage=Usage(50, 9)), name)
    assert completion.usage == Usage(50, 9, None, None, None)


@pytest.mark.parametrize(
    "name", [OPENAI, RESPONSES, ANTHROPIC, "deepseek/deepseek-v4-pro", "hosted_vllm/scripted"]
)
async def test_reasoning_goes_back_unchanged(name):
    with Provider([turn(call("note"), reasoning="First a note."), "Done."]) as provider:
        model = await model_at(provider, name)
        reply = read_reply(await model.complete(prompt(), ignore), 1, {"note"}, ())
        await model.complete(prompt(OPENING + step(reply)), ignore)
    assert provider.refusals == []
    assert "First a note." in str(provider.requests[1])


async def test_dropping_thinking_blocks_is_enough_after_a_fold():
    with Provider([turn(call("note"), reasoning="First a note."), "Done."]) as provider:
        model = await model_at(provider, ANTHROPIC)
        kept = step(read_reply(await model.complete(prompt(), ignore), 1, {"note"}, ()))
        del kept[0].reasoning.fields["thinking_blocks"]
        await model.complete(prompt([Message("user", "The state."), *kept]), ignore)
    assert provider.refusals == []


@each_protocol
@pytest.mark.parametrize("finish", ["length", "tool_calls", "stop"])
async def test_broken_calls_leave_a_valid_history(name, finish):
    calls = raw_call("no such", "{}", id=""), raw_call("note", '{"text": "half', id="same")
    with Provider([turn(*calls, finish=finish), "Sorry."]) as provider:
        model = await model_at(provider, name)
        reply = read_reply(await model.complete(prompt(), ignore), 1, {"note"}, ())
        await model.complete(prompt(OPENING + step(reply)), ignore)
    assert [(call.arguments, bool(call.problem)) for call in reply.calls] == [({}, True)] * 2
    assert reply.cut_short == (finish == "length")
    assert provider.refusals == []


@each_protocol
async def test_marks_are_sent_only_where_they_are_needed(name):
    history, before = OPENING, copy.deepcopy(OPENING)
    with Provider([call("note")] * 3) as provider:
        model = await model_at(provider, name)
        for number in range(3):
            completion = await model.complete(prompt(history, cache_marks=(0, len(history) - 1)), ignore)
            history = history + step(read_reply(completion, number, {"note"}, ()))
    assert before == OPENING
    assert ("cache_control" in str(provider.requests)) == (name == ANTHROPIC)
    assert [usage.cached_tokens for usage in provider.tally] == [
        0,
        *(u.prompt_tokens for u in provider.tally[:2]),
    ]


@each_protocol
async def test_images_and_lone_surrogates_pass(name):
    seen = Message("user", "See \udc80", images=("data:image/png;base64,iVBORw0KGgo=",))
    request = prompt([seen], cache_marks=(0,))
    completion, provider = await answer(say("\ud83d!", usage=Usage(1, 1)), name, request)
    assert "iVBORw0KGgo=" in str(provider.requests)
    assert read_reply(completion, 1, (), ()).text == "\ufffd!"


async def test_settings_reach_the_request():
    own = {"temperature": 0.2, "seed": 7, "reasoning_effort": "low", "max_output_tokens": 50}
    _, provider = await answer("Hi.", OPENAI, prompt(parallel_tool_calls=False), models={OPENAI: own})
    expected = {"temperature": 0.2, "seed": 7, "reasoning_effort": "low", "max_tokens": 50}
    assert provider.requests[0].items() >= (expected | {"parallel_tool_calls": False}).items()


@each_protocol
@pytest.mark.parametrize(
    ("item", "kind", "words"),
    [
        (fail(429), TransientError, "HTTP 429: The scripted request failed.$"),
        (fail(529), TransientError, "HTTP 529"),
        (cut(), TransientError, "broke off"),
        (garbage(), TransientError, "broke off"),
        (stall(), TransientError, "sent nothing for 0.5 s"),
        (overflow(), WindowExceededError, "does not fit"),
        (fail(400, "request (9000 tokens) exceeds the available context size"), WindowExceededError, "9000"),
        (fail(400, "Bad\nfield \x1b[0m"), ProviderError, "HTTP 400: Bad"),
        (fail(404), ProviderError, "HTTP 404"),
        (fail(429, "insufficient_quota"), ProviderError, "insufficient_quota"),
    ],
)
async def test_failures_are_sorted(name, item, kind, words):
    with Provider([item]) as provider, pytest.raises(ProviderError, match=words) as raised:
        model = await model_at(provider, name, request_timeout=0.5 if item == stall() else 30)
        await model.complete(prompt(), ignore)
    assert type(raised.value) is kind
    assert str(raised.value).isprintable()
    assert (len(provider.requests), provider.tally) == (1, [])


@pytest.mark.parametrize(("name", "variable"), [(OPENAI, "OPENAI_API_KEY"), (ANTHROPIC, "ANTHROPIC_API_KEY")])
async def test_a_refused_key_is_named_but_not_shown_or_retried(name, variable, monkeypatch):
    monkeypatch.setenv(variable, "made-up-value")
    failures = []
    with Provider(key="another") as provider, pytest.raises(ProviderError, match=variable) as raised:
        await retried(await model_at(provider, name), lambda *failure: failures.append(failure), 5)
    assert "made-up-value" not in str(raised.value)
    assert failures == [(str(raised.value), None)]


async def test_only_a_server_that_has_answered_is_waited_for():
    with Provider(["Hi."]) as provider:
        used, unused = await model_at(provider), await model_at(provider)
        await used.complete(prompt(), ignore)
    for model, kind in ((used, TransientError), (unused, ProviderError)):
        with pytest.raises(ProviderError, match=f"Cannot reach {provider.url}") as raised:
            await model.complete(prompt(), ignore)
        assert type(raised.value) is kind
    with pytest.raises(ProviderError, match=f"Cannot reach {provider.url}"):
        await model_at(provider)


@pytest.mark.parametrize("wire", ["openai", "anthropic"])
def test_a_reply_that_a_filter_stopped_is_booked_and_is_no_answer(farthing, buggy, wire):
    run = farthing.ask([say("The first half", finish="content_filter")], wire=wire)
    assert (run.code, run.result["answer"]) == (4, "")
    assert "content filter" in run.result["reason"]
    assert farthing.sql("SELECT total_tokens FROM ledger") == [(run.provider.tally[0].total_tokens,)]
    resumed = farthing.scripted(["All of it."], "ask", "--continue", "--json", wire=wire)
    assert (resumed.code, resumed.result["answer"]) == (0, "All of it.")


async def test_cancelling_ends_a_silent_stream():
    started = asyncio.Event()
    with Provider([stall(), "Next."]) as provider:
        model = await model_at(provider)
        task = asyncio.create_task(model.complete(prompt(), lambda _: started.set()))
        await started.wait()
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task
        assert (await model.complete(prompt(), ignore)).text == "Next."


async def waits_of(script, retries, name=OPENAI):
    waits = []
    with Provider(script) as provider:
        model = await model_at(provider, name)
        try:
            await retried(model, lambda _, wait: waits.append(wait), retries)
        except ProviderError as error:
            waits.append(str(error))
    return waits


async def test_retries_back_off_and_give_up():
    first, second, last, error = await waits_of([cut(), fail(503), fail(500), "Never."], retries=2)
    assert 0.375 <= first <= 0.625 and 0.75 <= second <= 1.25
    assert last is None and "HTTP 500" in error


@each_protocol
async def test_retry_after_is_honoured_within_reason(name):
    past, tomorrow = (format_datetime(datetime.now(UTC) + timedelta(days), usegmt=True) for days in (-1, 1))
    assert await waits_of([fail(429, retry_after=0.01), fail(503, retry_after=past), "Hi."], 5, name) == [
        0.01,
        0,
    ]
    last, error = await waits_of([fail(429, retry_after=tomorrow)], 5, name)
    assert last is None and "asks for a wait of 86," in error


QUIET_RUN = """
import asyncio, sys

def watch(event, arguments):
    if event == "socket.getaddrinfo" and "127.0.0.1" not in str(arguments[0]):
        print("looked up", arguments[0])
sys.addaudithook(watch)
from tests.models.helpers import *
from tests.scripted import *

async def main():
    for name in ("llama-3-unknown", ANTHROPIC):
        with Provider([fail(500, retry_after=0), say("Hi.", report_usage=False)]) as provider:
            await retried(await model_at(provider, name, transport="litellm"))
asyncio.run(main())
"""
EARLY_EXIT = "import time; from agent.models.connect import warm_up; warm_up('gemini/x'); time.sleep(0.4)"


@pytest.mark.parametrize("program", [QUIET_RUN, EARLY_EXIT], ids=["run", "exit during the import"])
def test_nothing_is_printed_or_fetched(program, pytestconfig):
    done = subprocess.run(
        [sys.executable, "-c", program], cwd=pytestconfig.rootpath, capture_output=True, text=True
    )
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
