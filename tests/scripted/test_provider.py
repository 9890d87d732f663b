"""Other tests trust the provider to refuse and to count, so both are checked here."""

import httpx
import pytest

from agent.core.tokens import count_tokens
from tests.scripted import Provider, call, turn

MARK = {"cache_control": {"type": "ephemeral"}}
USER, SYSTEM = {"role": "user", "content": "Hello"}, {"role": "system", "content": "Be brief."}
RESULT = {"role": "tool", "tool_call_id": "call00001", "content": "Done."}


def calling(arguments="{}"):
    function = {"name": "note", "arguments": arguments}
    return {"role": "assistant", "tool_calls": [{"id": "call00001", "function": function}]}


def post(provider, messages, path="chat/completions"):
    body = {"model": "m", "stream": True, "max_tokens": 9, "messages": messages}
    return httpx.post(f"{provider.url}/{path}", json=body, verify=False)


@pytest.mark.parametrize(
    ("messages", "reason"),
    [
        ([USER, calling(), USER], "without a result"),
        ([USER, RESULT], "no open call"),
        ([USER, calling(), RESULT, calling(), RESULT], "duplicate"),
        ([USER, calling('{"a'), RESULT], "not a JSON object"),
        ([USER | {"content": " "}], "empty content"),
        ([USER, SYSTEM], "first message"),
        ([USER, USER], "alternate"),
        ([USER, calling(), RESULT, USER], "alternate"),
        ([USER | MARK], "cache_control"),
        ([USER | {"content": "word " * 100}], "exceed"),
    ],
)
def test_refusals(messages, reason):
    with Provider(["Hi."], window=100) as provider:
        assert post(provider, messages).status_code == 400
        assert post(provider, [SYSTEM, USER, calling(), RESULT]).status_code == 200
    (refusal,) = provider.refusals
    assert reason in refusal


def test_reasoning_must_come_back():
    with Provider([turn(call("note"), reasoning="Hm.")]) as provider:
        post(provider, [USER])
        post(provider, [USER, calling(), RESULT])
    assert provider.refusals == ["reasoning_content must be passed back."]


@pytest.mark.parametrize(
    ("opening", "thought", "reason"),
    [
        ("Hello", "Other.", "modified"),
        ("Changed", "Hm.", "different conversation"),
        ("Hello", None, "Expected"),
    ],
)
def test_thinking_is_bound_to_its_history(opening, thought, reason):
    with Provider([turn(call("note"), reasoning="Hm.")]) as provider:
        signature = post(provider, [USER], "messages").text.split('"signature": "')[-1].split('"')[0]
        blocks = [{"type": "thinking", "thinking": thought, "signature": signature}] if thought else []
        blocks.append({"type": "tool_use", "id": "call00001", "name": "note", "input": {}})
        result = USER | {"content": [{"type": "tool_result", "tool_use_id": "call00001", "content": "Done."}]}
        post(
            provider,
            [USER | {"content": opening}, {"role": "assistant", "content": blocks}, result],
            "messages",
        )
    (refusal,) = provider.refusals
    assert reason in refusal


def test_the_automatic_cache_serves_a_shared_prefix():
    with Provider(lambda body: "Hi.") as provider:
        for text in ("one two", "one two", "one two three"):
            post(provider, [SYSTEM, USER | {"content": text}])
    system = count_tokens(SYSTEM["content"]) + 4
    counts = [(usage.prompt_tokens, usage.cached_tokens) for usage in provider.tally]
    assert counts == [(system + 6, 0), (system + 6, system + 6), (system + 7, system + 2)]


def test_the_marked_cache_serves_only_what_was_marked():
    marked = USER | {"content": [{"type": "text", "text": "Hello"} | MARK]}
    with Provider(lambda body: "Hi.") as provider:
        for message in (USER, marked, marked, USER, marked | {"content": marked["content"] * 5}):
            post(provider, [message], "messages")
    assert [(u.cached_tokens, u.cache_write_tokens) for u in provider.tally] == [
        (0, 0),
        (0, 5),
        (5, 0),
        (0, 0),
    ]
    assert "maximum of 4" in provider.refusals[0]
