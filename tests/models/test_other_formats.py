"""Fixed replies, each written from its provider's reference and so independent of the scripted provider."""

import json

import pytest

from agent.core.accounting import Usage
from agent.core.errors import ProviderError
from agent.models.base import TransientError
from agent.models.replies import read_reply
from tests.models.helpers import OPENING, ignore, model_at, prompt, replaying, sse, step
from tests.scripted import fail

KEPT = "c2lnbmVk"
ARGUMENTS = {"text": "x"}


def responses():
    thought = {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": KEPT}
    call = {"type": "function_call", "id": "fc_1", "call_id": "call_1", "name": "note", "arguments": ""}
    whole = call | {"arguments": json.dumps(ARGUMENTS), "status": "completed"}
    usage = {"input_tokens": 100, "output_tokens": 9, "total_tokens": 109}
    usage |= {"input_tokens_details": {"cached_tokens": 60}, "output_tokens_details": {"reasoning_tokens": 4}}
    response = {"id": "resp_1", "created_at": 1, "model": "m", "object": "response", "output": []}
    piece = {"item_id": "fc_1", "output_index": 1, "delta": whole["arguments"]}
    ending = {"status": "completed", "output": [thought, whole], "usage": usage}
    return sse(
        {"type": "response.created", "response": response},
        {"type": "response.output_item.added", "output_index": 0, "item": thought},
        {"type": "response.output_item.done", "output_index": 0, "item": thought},
        {"type": "response.output_item.added", "output_index": 1, "item": call},
        {"type": "response.function_call_arguments.delta", **piece},
        {"type": "response.output_item.done", "output_index": 1, "item": whole},
        {"type": "response.completed", "response": response | ending},
    )


def gemini():
    part = {"functionCall": {"name": "note", "args": ARGUMENTS}, "thoughtSignature": KEPT}
    usage = {"promptTokenCount": 100, "cachedContentTokenCount": 60, "totalTokenCount": 109}
    usage |= {"candidatesTokenCount": 5, "thoughtsTokenCount": 4}
    return sse(
        {"candidates": [{"content": {"role": "model", "parts": [{"text": "Noting."}]}}]},
        {
            "candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}],
            "usageMetadata": usage,
        },
    )


def openrouter():
    def chunk(finish=None, **delta):
        return {"id": "1", "created": 1, "model": "m", "choices": [{"delta": delta, "finish_reason": finish}]}

    detail = {"type": "reasoning.text", "index": 0}
    call = {"index": 0, "id": "1", "function": {"name": "note", "arguments": json.dumps(ARGUMENTS)}}
    return sse(
        *(
            chunk(reasoning=text, reasoning_details=[detail | {"text": text}])
            for text in (KEPT[:4], KEPT[4:])
        ),
        chunk(tool_calls=[call]),
        chunk("tool_calls") | {"usage": {"prompt_tokens": 100, "completion_tokens": 9, "total_tokens": 109}},
    )


def ollama():
    def line(done=False, **message):
        ending = {"done_reason": "stop", "prompt_eval_count": 100, "eval_count": 9} if done else {}
        message = {"role": "assistant", "content": "", **message}
        return json.dumps({"model": "m", "message": message, "done": done, **ending}) + "\n"

    call = {"function": {"name": "note", "arguments": ARGUMENTS}}
    return [line(thinking=KEPT), line(tool_calls=[call]), line(done=True)]


FORMATS = {
    "openai/responses/gpt-6.2-sol": ("/v1/responses", responses(), Usage(100, 9, 60, None, 4)),
    "gemini/gemini-3.8-flash": (
        "/v1/models/gemini-3.8-flash:streamGenerateContent",
        gemini(),
        Usage(100, 9, 60, None, 4),
    ),
    "openrouter/some/model": ("/v1/chat/completions", openrouter(), Usage(100, 9)),
    "ollama/scripted": ("/api/chat", ollama(), Usage(100, 9)),
}


@pytest.mark.parametrize("name", FORMATS)
async def test_a_call_and_its_reasoning_make_the_round_trip(name):
    path, events, usage = FORMATS[name]
    with replaying(path, events) as provider:
        model = await model_at(provider, name)
        completion = await model.complete(prompt(), ignore)
        reply = read_reply(completion, 1, {"note"}, ())
        await model.complete(prompt(OPENING + step(reply)), ignore)
    assert [(call.name, call.arguments) for call in reply.calls] == [("note", ARGUMENTS)]
    assert completion.usage == usage
    assert KEPT in str(provider.requests[1])


@pytest.mark.parametrize("name", FORMATS)
async def test_a_stream_that_just_stops_is_not_a_reply(name):
    path, events, _ = FORMATS[name]
    with replaying(path, events[:-1]) as provider, pytest.raises(TransientError):
        await (await model_at(provider, name)).complete(prompt(), ignore)


@pytest.mark.parametrize("name", FORMATS)
@pytest.mark.parametrize(
    ("status", "kind"), [(400, ProviderError), (403, ProviderError), (429, TransientError)]
)
async def test_only_a_passing_refusal_is_retried_and_after_the_wait_it_asks_for(name, status, kind):
    with (
        replaying(FORMATS[name][0], fail(status, retry_after=7)) as provider,
        pytest.raises(ProviderError, match=f"answered HTTP {status}") as raised,
    ):
        await (await model_at(provider, name)).complete(prompt(), ignore)
    assert type(raised.value) is kind
    assert kind is ProviderError or raised.value.retry_after == 7


@pytest.mark.parametrize("name", FORMATS)
async def test_a_server_is_waited_for_once_it_has_said_that_it_is_busy(name):
    with replaying(FORMATS[name][0], fail(503)) as provider:
        used, unused = await model_at(provider, name), await model_at(provider, name)
        with pytest.raises(TransientError):
            await used.complete(prompt(), ignore)
    for model, kind in ((used, TransientError), (unused, ProviderError)):
        with pytest.raises(ProviderError, match="Cannot reach") as raised:
            await model.complete(prompt(), ignore)
        assert type(raised.value) is kind


@pytest.mark.parametrize(
    ("fields", "usage"),
    [
        ({"total_tokens": 159}, Usage(100, 59)),
        (
            {"total_tokens": 159, "completion_tokens_details": {"reasoning_tokens": 50}},
            Usage(100, 59, reasoning_tokens=50),
        ),
        ({"total_tokens": 109, "cached_tokens": 64}, Usage(100, 9, 64)),
        ({}, Usage(100, 9)),
    ],
)
async def test_counts_that_a_compatible_server_keeps_elsewhere_are_found(fields, usage):
    head = {"id": "1", "created": 1, "model": "m"}
    events = sse(
        head | {"choices": [{"delta": {"content": "Hi."}, "finish_reason": "stop"}]},
        head | {"choices": [], "usage": {"prompt_tokens": 100, "completion_tokens": 9, **fields}},
    )
    with replaying("/v1/chat/completions", events) as provider:
        assert (await (await model_at(provider)).complete(prompt(), ignore)).usage == usage


async def test_gemini_says_in_the_body_how_long_to_wait():
    name = "gemini/gemini-3.8-flash"
    details = [{"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": "37s"}]
    refusal = fail(429, "Quota exceeded.", 429, details=details)
    with replaying(FORMATS[name][0], refusal) as provider, pytest.raises(TransientError) as raised:
        await (await model_at(provider, name)).complete(prompt(), ignore)
    assert raised.value.retry_after == 37


async def test_gemini_is_told_of_its_malformed_call():
    name = "gemini/gemini-3.8-flash"
    usage = {"promptTokenCount": 100, "totalTokenCount": 100}
    events = sse({"candidates": [{"finishReason": "MALFORMED_FUNCTION_CALL"}], "usageMetadata": usage})
    with replaying(FORMATS[name][0], events) as provider:
        completion = await (await model_at(provider, name)).complete(prompt(), ignore)
    [call] = read_reply(completion, 1, {"note"}, ()).calls
    assert "malformed" in call.problem
    assert completion.usage.prompt_tokens == 100
