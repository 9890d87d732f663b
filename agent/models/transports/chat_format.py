"""Writes neutral messages in the format of OpenAI's Chat Completions."""

from collections.abc import Iterable
from typing import Any

from agent.context.blocks import compact_json
from agent.context.messages import Message
from agent.events import Call

Json = dict[str, Any]


def chat_messages(messages: Iterable[Message]) -> list[Json]:
    """With all their reasoning, under the field names that litellm uses."""
    return [chat_message(message) for message in messages]


def chat_message(message: Message) -> Json:
    wire: Json = {"role": message.role, "content": message.text}
    if message.images:
        images = [{"type": "image_url", "image_url": {"url": url}} for url in message.images]
        wire["content"] = [{"type": "text", "text": message.text}, *images]
    if message.answers:
        wire["tool_call_id"] = message.answers
    if message.calls:
        wire["content"] = message.text if message.text.strip() else None
        wire["tool_calls"] = [_call(call) for call in message.calls]
    if message.reasoning:
        wire |= {key: value for key, value in message.reasoning.fields.items() if key != "layout"}
    return wire


def chat_tools(tools: Iterable[Json]) -> list[Json]:
    return [{"type": "function", "function": tool} for tool in tools]


def _call(call: Call) -> Json:
    function = {"name": call.name, "arguments": compact_json(call.arguments)}
    return {"id": call.id, "type": "function", "function": function, **call.extras}
