import json

from agent.models.base import Prompt
from agent.models.connect import connect
from agent.settings.schema import Settings

OPENAI, ANTHROPIC = "openai/scripted", "anthropic/claude-sonnet-4-6"
TOOL = {"name": "note", "description": "Keep a note.", "parameters": {"type": "object", "properties": {}}}
OPENING = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Hello there."}]


def ignore(*_):
    pass


def prompt(messages=OPENING, **options):
    return Prompt(messages, [TOOL], 100, **options)


async def model_at(provider, name=OPENAI, **settings):
    address = provider.anthropic_url if name.startswith("anthropic/") else provider.url
    return await connect(name, Settings(api_base=address, **settings), ignore)


def step(reply):
    """A reply and its results as they go back to the model, after being stored as JSON."""
    calls = [
        {"id": c.id, "type": "function", "function": {"name": c.name, "arguments": json.dumps(c.arguments)}}
        | c.extras
        for c in reply.calls
    ]
    results = [{"role": "tool", "tool_call_id": call.id, "content": "Noted."} for call in reply.calls]
    assistant = {"role": "assistant", "content": reply.text or None, "tool_calls": calls, **reply.extras}
    return json.loads(json.dumps([assistant, *results]))
