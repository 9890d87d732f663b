from agent.context.messages import Message, Reasoning
from agent.ledger.codec import decode, encode
from agent.models.base import Prompt
from agent.models.connect import connect
from agent.settings.schema import Settings

OPENAI, ANTHROPIC = "openai/scripted", "anthropic/claude-sonnet-4-6"
TOOL = {"name": "note", "description": "Keep a note.", "parameters": {"type": "object", "properties": {}}}
OPENING = [Message("system", "Be brief."), Message("user", "Hello there.")]


def ignore(*_):
    pass


def prompt(messages=OPENING, **options):
    return Prompt(messages, [TOOL], 100, **options)


async def model_at(provider, name=OPENAI, **settings):
    address = provider.anthropic_url if name.startswith("anthropic/") else provider.url
    return await connect(name, Settings(api_base=address, **settings), ignore)


def step(reply):
    """A reply and its results as they go back to the model, after being stored as JSON."""
    reply = decode(reply.type, encode(reply))
    reasoning = Reasoning("scripted", reply.extras) if reply.extras else None
    results = [Message("tool", "Noted.", answers=call.id) for call in reply.calls]
    return [Message("assistant", reply.text, calls=reply.calls, reasoning=reasoning), *results]
