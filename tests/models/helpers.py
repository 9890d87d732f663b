import json

from agent.context.messages import Message, Reasoning
from agent.ledger.codec import decode, encode
from agent.models.base import Prompt
from agent.models.connect import connect
from agent.models.retry import with_retries
from agent.settings.schema import Settings
from tests.scripted import Provider
from tests.scripted.openai_format import OpenAIFormat

OPENAI = "openai/scripted"
RESPONSES = "openai/responses/gpt-6.2-sol"
ANTHROPIC = "anthropic/claude-sonnet-4-6"
OLLAMA = "ollama/scripted"
TOOL = {"name": "note", "description": "Keep a note.", "parameters": {"type": "object", "properties": {}}}
OPENING = [Message("system", "Be brief."), Message("user", "Hello there.")]


def ignore(*_):
    pass


def prompt(messages=OPENING, **options):
    return Prompt(messages, [TOOL], 100, **options)


async def model_at(provider, name=OPENAI, **settings):
    address = provider.anthropic_url if name.startswith("anthropic/") else provider.url
    return await connect(name, Settings(api_base=address, **settings), ignore)


async def retried(model, on_failure=ignore, retries=1, request=None):
    return await with_retries(lambda: model.complete(request or prompt(), ignore), on_failure, retries)


def run_as(farthing, name, script, *arguments, refusals=False, **options):
    """A whole run of the command, with the named model served by a script."""
    with Provider(script, **options) as provider:
        ran = run_at(farthing, name, provider, *arguments)
    assert refusals or not provider.refusals, provider.refusals
    return ran


def run_at(farthing, name, provider, *arguments):
    ran = farthing(*(arguments or ["ask", "Look."]), "--json", "--model", name, "--api-base", provider.url)
    ran.provider = provider
    return ran


def step(reply):
    """A reply and its results as they go back to the model, after being stored as JSON."""
    reply = decode(reply.type, encode(reply))
    reasoning = Reasoning("scripted", reply.extras) if reply.extras else None
    results = [Message("tool", "Noted.", answers=call.id) for call in reply.calls]
    return [Message("assistant", reply.text, calls=reply.calls, reasoning=reasoning), *results]


def sse(*events):
    return [f"data: {json.dumps(event)}\n\n" for event in events]


def replaying(path, events):
    def answer(_, body, headers):
        provider.requests.append(body)
        if isinstance(events, Exception):
            raise events
        return list(events), None

    provider = Provider(window=8192, server="ollama")
    provider.formats, provider.answer = {path: OpenAIFormat()}, answer
    return provider
