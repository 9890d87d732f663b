"""Our own transports, held against code that others wrote: the vendors' SDK types, and litellm."""

import base64
import json
from collections.abc import Iterator

import httpx2
import pytest
from pydantic import TypeAdapter, ValidationError

from agent.context.messages import Message
from agent.core.accounting import Usage
from agent.engine import Launch, open_session
from agent.ledger.database import Database
from agent.models.connect import describe
from agent.models.transports.litellm_import import litellm_import
from agent.settings.schema import Settings
from tests.models.helpers import ANTHROPIC, OPENAI, RESPONSES, ignore, model_at, prompt, run_as
from tests.scripted import Provider, after_thinking, call, say, turn

GATEWAY = "openai/gpt-5.4"
IMAGE = "data:image/png;base64," + base64.b64encode(b"\x89PNG").decode()


def sdk_types(name):
    """Of a request, and of an event that answers it."""
    if name == ANTHROPIC:
        pytest.importorskip("anthropic", reason="the dev extra installs Anthropic's SDK")
        from anthropic.types import RawMessageStreamEvent
        from anthropic.types.message_create_params import MessageCreateParamsStreaming

        return MessageCreateParamsStreaming, RawMessageStreamEvent
    if name == GATEWAY:
        from openai.types.chat import ChatCompletionChunk
        from openai.types.chat.completion_create_params import CompletionCreateParamsStreaming

        return CompletionCreateParamsStreaming, ChatCompletionChunk
    from openai.types.responses import ResponseStreamEvent
    from openai.types.responses.response_create_params import ResponseCreateParamsStreaming

    return ResponseCreateParamsStreaming, ResponseStreamEvent


def read_through(value):
    """The SDKs declare lists as Iterable, whose items pydantic checks only as they are read."""
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list | Iterator):
        for item in value:
            read_through(item)


def busy_script(reasoning):
    search = call("search_text", pattern="add")
    read = call("read_file_lines", path="calc.py")
    return [
        turn(search, read, text="Looking.", reasoning=reasoning),
        turn(call("patch_file", path="calc.py", old="a - b", new="a + b"), reasoning=reasoning),
        say("Done.", reasoning=reasoning),
    ]


@pytest.mark.parametrize("name", [GATEWAY, "openai/responses/gpt-5.4", RESPONSES, ANTHROPIC])
async def test_requests_and_scripted_events_have_the_sdks_types(buggy, name):
    request_type, event_type = map(TypeAdapter, sdk_types(name))
    script = busy_script(reasoning="" if name == GATEWAY else "Hm.")
    with Provider(lambda _: script.pop(0) if script else "Hi.", dialect="openai") as provider:
        bodies = await session_at(provider, name, buggy)
        model = await model_at(provider, name)
        await model.complete(
            prompt([Message("user", "See.", images=(IMAGE,))], parallel_tool_calls=False), ignore
        )
    assert (len(bodies), provider.refusals) == (4, [])
    for body in bodies:
        read_through(request_type.validate_python(body, extra="forbid"))

    bodies[1]["messages" if "messages" in bodies[1] else "input"][-1]["made_up"] = 1
    with pytest.raises(ValidationError):
        read_through(request_type.validate_python(bodies[1], extra="forbid"))

    reply = turn(after_thinking("So.", call("note")), text="Hi.", reasoning="Hm.", usage=Usage(9, 5, 2, 3, 1))
    with Provider([reply]) as provider:
        url = (await model_at(provider, name)).transport.url()
        lines = httpx2.post(url, json=bodies[0], trust_env=False).text.splitlines()
    events = [line.removeprefix("data: ") for line in lines if line.startswith("data: {")]
    assert len(events) > 5
    for event in events:
        event_type.validate_python(json.loads(event))


async def session_at(provider, name, repo):

    settings = Settings(
        model=name,
        api_base=provider.url,
        test="true",
        effort="high",
        flex=True,
        long_cache=True,
        sandbox="off",
    )
    with Database() as database:
        async with open_session(Launch("fix", repo.root, settings), database, ignore) as session:
            await session.run("Make add add.")
    return provider.requests


@pytest.mark.parametrize("name", [GATEWAY, OPENAI, RESPONSES, ANTHROPIC, "deepseek/deepseek-v4-pro"])
def test_a_session_is_billed_the_same_through_litellm(farthing, buggy, monkeypatch, name):
    def bills(transport):
        buggy.git("checkout", ".")
        monkeypatch.setenv("FARTHING_TRANSPORT", transport)
        run = run_as(farthing, name, busy_script("Hm."), "fix", "Make add add.", "--test", "true")
        assert run.result["changed_files"] == ["calc.py"]
        tallied = [usage.total_tokens for usage in run.provider.tally]
        assert [bill["usage"]["total_tokens"] for bill in run.events("usage")] == tallied
        return [(bill["usage"], bill["cost"]) for bill in run.events("usage")]

    assert bills("") == bills("litellm")


@pytest.mark.parametrize("name", ["claude-sonnet-4-6", "gpt-5.4", "gpt-6.2-sol", "xai/grok-4.7"])
@pytest.mark.parametrize("prompt_tokens", [10_000, 300_000])
async def test_a_request_costs_what_litellm_works_out(name, prompt_tokens):

    litellm = await litellm_import().result()
    written = 1000 if name.startswith(("claude", "gpt-6")) else 0
    details = {"cached_tokens": 6000, "cache_creation_tokens": written}
    theirs = litellm.Usage(prompt_tokens, 500, prompt_tokens + 500, prompt_tokens_details=details)
    ours = describe(name, Settings()).prices.cost(Usage(prompt_tokens, 500, 6000, written))
    assert ours == pytest.approx(sum(litellm.cost_per_token(name, usage_object=theirs)))
