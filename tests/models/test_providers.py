"""Single providers' rules, each against the scripted provider that enforces it."""

import json
from dataclasses import replace

import pytest

from agent.context.messages import Message, Reasoning
from agent.core.errors import ProviderError
from agent.models.base import TransientError, WindowExceededError
from agent.models.replies import read_reply
from agent.models.transports.base import BrokenStreamError
from agent.models.transports.http import parse_event
from tests.models.helpers import (
    ANTHROPIC,
    OLLAMA,
    OPENAI,
    OPENING,
    RESPONSES,
    ignore,
    model_at,
    prompt,
    replaying,
    retried,
    run_as,
    run_at,
    sse,
    step,
)
from tests.scripted import Provider, after_thinking, call, fail, fail_in_stream, say, turn
from tests.scripted.dialects import TOKENS_A_MINUTE

DEEPSEEK = "deepseek/deepseek-v4-pro"
GROQ = "groq/openai/gpt-oss-120b"
FOLDING = ("ask", "Look.", "--set", "fold=always", "--set", "keep_steps=1")


def looks(count, **options):
    return [turn(call("search_text", pattern=f"p{number}"), **options) for number in range(count)]


@pytest.mark.parametrize("name", [ANTHROPIC, RESPONSES])
async def test_reasoning_between_calls_goes_back_in_its_place(name):
    reply = turn(call("note"), after_thinking("And another.", call("note")), text="Two.", reasoning="One.")
    with Provider([reply, "Done."], dialect="openai") as provider:
        model = await model_at(provider, name)
        first = read_reply(await model.complete(prompt(), ignore), 1, {"note"}, ())
        await model.complete(prompt(OPENING + step(first)), ignore)
    body = provider.requests[1]
    written = body["messages"][1]["content"] if name == ANTHROPIC else body["input"][2:7]
    assert [part["type"] for part in written] in (
        ["thinking", "text", "tool_use", "thinking", "tool_use"],
        ["reasoning", "message", "function_call", "reasoning", "function_call"],
    )


@pytest.mark.parametrize(
    ("name", "fields"),
    [
        (ANTHROPIC, {"thinking_blocks": [{"type": "thinking", "thinking": "Hm.", "signature": "stale"}]}),
        (RESPONSES, {"reasoning_items": [{"type": "reasoning", "id": "rs", "encrypted_content": "stale"}]}),
    ],
)
async def test_reasoning_that_is_refused_is_dropped_once_and_for_good(name, fields):
    answer = Message("assistant", "Hi.", reasoning=Reasoning(name, fields))
    request = prompt([*OPENING, answer, Message("user", "Go on.")])
    with Provider(["One.", "Two."]) as provider:
        model = await model_at(provider, name)
        texts = [(await retried(model, retries=0, request=request)).text for _ in range(2)]
    assert texts == ["One.", "Two."]
    assert len(provider.refusals) == 1


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (ANTHROPIC, OPENAI),
        (ANTHROPIC, "anthropic/claude-haiku-4-5"),
        (RESPONSES, "openai/responses/gpt-5.4"),
        (OPENAI, "openai/another"),
    ],
)
def test_reasoning_goes_only_to_the_model_that_wrote_it(farthing, buggy, first, second):
    with Provider([*looks(1, reasoning="A private thought."), "One.", "Two."]) as provider:
        run_at(farthing, first, provider)
        run = run_at(farthing, second, provider, "ask", "Again.", "--continue")
    assert (run.result["answer"], provider.refusals) == ("Two.", [])
    assert ["private" in json.dumps(body) for body in provider.requests] == [False, True, False]


@pytest.mark.parametrize("name", [ANTHROPIC, RESPONSES])
def test_hidden_reasoning_counts_towards_a_fold(farthing, buggy, name):
    run = run_as(farthing, name, [*looks(20, hidden_tokens=2000), "Done."])
    assert run.events("fold")
    assert max(usage.prompt_tokens for usage in run.provider.tally) < 20 * 2000 * 0.75


def test_deepseek_gets_reasoning_content_with_every_reply_and_bridge(farthing, buggy):
    script = [*looks(1, reasoning="Hm."), *looks(3)[1:], "Done."]
    run = run_as(farthing, DEEPSEEK, script, *FOLDING, dialect="deepseek")
    assert run.code == 0 and run.events("fold")


def test_deepseek_has_its_own_way_to_stop_thinking(farthing, buggy):
    run = run_as(farthing, DEEPSEEK, ["Done."], "ask", "Look.", "--effort", "none", dialect="deepseek")
    assert run.provider.requests[0]["thinking"] == {"type": "disabled"}


def test_responses_keeps_nothing_and_leaves_arguments_optional(farthing, buggy):
    farthing.configure('[mcp.notes]\ncommand = "unused"')
    script = [*looks(1, text="Looking.", reasoning="Hm."), "Done."]
    run = run_as(farthing, RESPONSES, script, "fix", "Look.", "--test", "true", dialect="openai")
    assert run.result["answer"] == "Done."
    assert "mcp" in [tool["name"] for tool in run.provider.requests[0]["tools"]]
    assert '"phase": "commentary"' in json.dumps(run.provider.requests[1])


def test_a_setting_gives_a_custom_address_another_protocol(farthing, buggy):
    farthing.configure(f'[models."{OPENAI}"]\ntransport = "responses"')
    assert "input" in run_as(farthing, OPENAI, ["Done."]).provider.requests[0]


def test_a_limit_of_tokens_a_minute_lowers_the_room_for_the_reply(farthing, buggy):
    script = [*looks(2, reasoning="Hm."), "Done."]
    run = run_as(farthing, GROQ, script, dialect="groq", refusals=True)
    assert (run.result["answer"], len(run.provider.refusals)) == ("Done.", 1)
    assert TOKENS_A_MINUTE / 2 < run.provider.requests[-1]["max_completion_tokens"] < TOKENS_A_MINUTE


@pytest.mark.parametrize("refuse", [lambda *words, **fields: fail(400, *words, **fields), fail_in_stream])
def test_a_call_that_groq_rejects_is_the_models_to_correct(farthing, buggy, refuse):
    rejected = refuse("Missing the argument path.", "tool_use_failed", failed_generation="<function=read>")
    run = run_as(farthing, GROQ, [rejected, "Sorry."])
    assert run.result["answer"] == "Sorry."
    assert "Missing the argument path" in run.results[0]


def test_openrouter_gives_the_price_the_window_and_the_cost(farthing, buggy):
    listed = {"context_length": 50_000, "pricing": {"prompt": "0.000001", "completion": "0.000002"}}
    words = ("ask", "Look.", "--max-cost", "1")
    script = [say("Done.", cost=0.125)]
    run = run_as(farthing, "openrouter/new/model", script, *words, models={"new/model": listed})
    model = run.events("configured")[0]["model"]
    assert (model["context_window"], model["prices"]["output"]) == (50_000, 2)
    assert [(bill["cost"], bill["cost_reported"]) for bill in run.events("usage")] == [(0.125, True)]


def test_claudes_signatures_through_openrouter_do_not_outlive_a_fold(farthing, buggy):
    script = [*looks(3, reasoning="Hm."), "Done."]
    run = run_as(farthing, "openrouter/anthropic/claude-sonnet-4.6", script, *FOLDING, dialect="openrouter")
    assert run.code == 0 and run.events("fold")
    assert "reasoning_details" in json.dumps(run.provider.requests[1])


def test_mistral_takes_over_a_session_at_the_address_in_its_variable(farthing, buggy, monkeypatch):
    farthing.configure("[models.mistral-large-latest]\nseed = 1")
    run_as(farthing, OPENAI, [replace(call("search_text", pattern="p"), id="call_of_another_kind"), "One."])
    with Provider(["Two."], dialect="mistral") as provider:
        monkeypatch.setenv("MISTRAL_API_BASE", provider.url)
        run = farthing("ask", "Again.", "--continue", "--json", "--model", "mistral/mistral-large-latest")
    assert (run.result["answer"], provider.refusals) == ("Two.", [])
    assert not run.result["usage"]["estimated"]


async def test_ollama_is_asked_for_a_useful_window():
    with Provider(["Hi."], window=4096, server="ollama") as provider:
        provider.trained_window = 131_072
        model = await model_at(provider, OLLAMA)
        await model.complete(prompt(), ignore)
    assert provider.requests[0]["options"]["num_ctx"] == model.profile.context_window == 16_384


def test_ollamas_small_window_is_named_where_it_cannot_be_set(farthing, buggy):
    run = run_as(farthing, OPENAI, ["Done."], window=4096, server="ollama")
    assert "only 4,096 tokens" in run.err and "OLLAMA_CONTEXT_LENGTH" in run.err


async def test_lm_studio_is_asked_for_its_window():
    with Provider(window=6000, server="lm_studio") as provider:
        assert (await model_at(provider, "lm_studio/scripted")).profile.context_window == 6000


@pytest.mark.parametrize("name", [OPENAI, RESPONSES, ANTHROPIC])
def test_thinking_past_the_limit_names_the_limit(farthing, buggy, name):
    run = run_as(farthing, name, lambda _: say("", reasoning="On and on", finish="length"))
    assert "max_completion_tokens_per_turn" in run.result["reason"] and "--effort" in run.result["reason"]


@pytest.mark.parametrize(
    "refusal",
    [
        fail(400, "The number of tokens to keep from the initial prompt is greater than the context length"),
        fail(400, "This model's maximum prompt length is 131072 but the request contains 150000 tokens."),
        fail(400, "Please reduce the length of the messages or completion."),
        fail(413, "Request exceeds the maximum allowed number of bytes."),
        fail_in_stream("Your input exceeds the context window of this model.", "context_length_exceeded"),
    ],
)
async def test_every_wording_of_an_overflow_is_understood(refusal):
    with Provider([refusal]) as provider, pytest.raises(WindowExceededError):
        await (await model_at(provider)).complete(prompt(), ignore)


@pytest.mark.parametrize(
    ("name", "item", "kind"),
    [
        (OPENAI, fail_in_stream("You exceeded your quota.", "insufficient_quota"), ProviderError),
        (RESPONSES, fail_in_stream("You exceeded your quota.", "insufficient_quota"), ProviderError),
        (RESPONSES, fail_in_stream("Something failed.", "server_error"), TransientError),
        (ANTHROPIC, fail_in_stream("Overloaded", "overloaded_error"), TransientError),
        (OLLAMA, fail_in_stream("The runner stopped."), TransientError),
        (DEEPSEEK, say("Half of", finish="insufficient_system_resource"), TransientError),
    ],
)
async def test_an_error_inside_a_stream_is_retried_only_if_it_may_pass(name, item, kind):
    with Provider([item]) as provider, pytest.raises(ProviderError) as raised:
        await (await model_at(provider, name)).complete(prompt(), ignore)
    assert type(raised.value) is kind


@pytest.mark.parametrize("marks", [{"index": 0, "id": "same"}, {"index": 0}, {}])
async def test_two_whole_calls_are_not_merged(marks):
    def chunk(text):
        piece = {"function": {"name": "note", "arguments": json.dumps({"text": text})}, **marks}
        return {"choices": [{"delta": {"tool_calls": [piece]}}]}

    events = sse(chunk("a"), chunk("b"), {"choices": [{"delta": {}, "finish_reason": "tool_calls"}]})
    with replaying("/v1/chat/completions", events) as provider:
        completion = await (await model_at(provider)).complete(prompt(), ignore)
    calls = read_reply(completion, 1, {"note"}, ()).calls
    assert [each.arguments["text"] for each in calls] == ["a", "b"]
    assert calls[0].id != calls[1].id


async def test_an_optional_field_that_is_refused_is_left_out():
    with Provider([fail(400, "Unknown parameter: 'stream_options'."), "Hi."]) as provider:
        assert (await retried(await model_at(provider), retries=0)).text == "Hi."
    assert ["stream_options" in body for body in provider.requests] == [True, False]


@pytest.mark.parametrize("text", ["[]", "nonsense", "[" * 100_000])
def test_an_event_that_is_no_object_breaks_the_stream(text):
    with pytest.raises(BrokenStreamError):
        parse_event(text)
