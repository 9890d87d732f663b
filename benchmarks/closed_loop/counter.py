"""The one counter: tokens as they cross the wire, and the bill for them."""

from dataclasses import dataclass
from typing import Any

from agent.core.accounting import Usage
from benchmarks.wire.measure import CACHED_PRICE, FRESH_PRICE, OUTPUT_PRICE
from tests.scripted import meter
from tests.scripted.conversation import Conversation, Message, text_of, tool_list
from tests.scripted.turns import Call, Turn

Body = dict[str, Any]
"""A request to OpenAI's chat completions."""


def read_request(body: Body) -> Conversation:
    messages = tool_list([tool["function"] for tool in body.get("tools") or ()])
    for wire in body["messages"]:
        text = text_of(wire.get("content"))
        messages.append(Message(wire["role"], text, read_calls(wire), wire.get("tool_call_id")))
    return Conversation(messages)


def read_calls(message: dict[str, Any]) -> tuple[Call, ...]:
    return tuple(
        Call(call["function"]["name"], call["function"]["arguments"], call.get("id"))
        for call in message.get("tool_calls") or ()
    )


class Counter:
    """Counts the requests of one job, whose cache starts empty."""

    def __init__(self) -> None:
        self._cache = meter.AutomaticCache()

    def count(self, request: Conversation, reply: Turn) -> Usage:
        usage = meter.measure(request, reply, self._cache)
        written = usage.prompt_tokens - usage.cached_tokens
        return Usage(usage.prompt_tokens, usage.completion_tokens, usage.cached_tokens, written)


@dataclass(frozen=True)
class Bill:
    """A job's bill by part, in units of one input token."""

    written: float
    new_input: float
    cache_reads: float
    first_request: float

    @classmethod
    def of(cls, usages: list[Usage]) -> "Bill":
        fresh = [usage.prompt_tokens - usage.cached_tokens for usage in usages]
        return cls(
            written=OUTPUT_PRICE * sum(usage.completion_tokens for usage in usages),
            new_input=FRESH_PRICE * sum(fresh[1:]),
            cache_reads=CACHED_PRICE * sum(usage.cached_tokens for usage in usages),
            first_request=FRESH_PRICE * sum(fresh[:1]),
        )

    @property
    def total(self) -> float:
        return self.written + self.new_input + self.cache_reads + self.first_request
