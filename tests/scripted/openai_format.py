"""OpenAI's chat completions, with the strictest rules of the servers that speak them."""

import json
from itertools import pairwise

from tests.scripted.conversation import Conversation, Message, count_marks, text_of, tool_list
from tests.scripted.dialects import DIALECTS
from tests.scripted.meter import AutomaticCache
from tests.scripted.rules import require
from tests.scripted.turns import Call, HttpError, halves


class OpenAIFormat:
    events_before_fault = 3

    def __init__(self, dialect=None):
        self.cache = AutomaticCache()
        self._dialect = dialect
        self._reasoning = {}
        """By the id of a reply's call: the model that made it, and its reasoning."""

    def read(self, body):
        require(self._dialect == "openrouter" or not count_marks(body), "Unknown parameter: cache_control.")
        require(body.get("tools") != [], "The tool list must not be empty.")
        messages = [self._message(message, body["model"]) for message in body["messages"]]
        for earlier, later in pairwise(messages):
            require((earlier.role, later.role) != ("tool", "user"), "Roles must alternate: user after tool.")
        tools = tool_list([tool["function"] for tool in body.get("tools", ())])
        conversation = Conversation(tools + messages)
        if self._dialect:
            DIALECTS[self._dialect](body, conversation)
        return conversation

    def _message(self, wire, model):
        require(wire.get("tool_calls") != [], "tool_calls must not be empty.")
        require(not wire.keys() & {"thinking_blocks", "reasoning_items"}, "A message has an unknown field.")
        calls = tuple(
            Call(call["function"]["name"], call["function"]["arguments"], call["id"])
            for call in wire.get("tool_calls") or ()
        )
        author, reasoning = self._reasoning.get(calls[0].id, (None, "")) if calls else (None, "")
        if reasoning and self._dialect in (None, "deepseek"):
            is_returned = wire.get("reasoning_content") == reasoning
            require(is_returned or author != model, "reasoning_content must be passed back.")
            require(author == model or not is_returned, "That is another model's reasoning.")
        return Message(wire["role"], text_of(wire.get("content")), calls, wire.get("tool_call_id"))

    def events(self, body, conversation, turn, usage):
        def chunk(**fields):
            head = {"id": "scripted", "object": "chat.completion.chunk", "created": 1, "model": body["model"]}
            return f"data: {json.dumps(head | fields)}\n\n"

        def delta(finish=None, **fields):
            return chunk(choices=[{"index": 0, "delta": fields, "finish_reason": finish}])

        yield delta(role="assistant")
        yield from (delta(**fields) for fields in self._thoughts(turn.reasoning, conversation))
        yield from (delta(content=piece) for piece in halves(turn.text))
        for index, call in enumerate(turn.calls):
            self._reasoning[call.id] = (body["model"], turn.reasoning)
            function = {"name": call.name, "arguments": ""}
            yield delta(
                tool_calls=[{"index": index, "id": call.id, "type": "function", "function": function}]
            )
            for piece in halves(call.arguments):
                yield delta(tool_calls=[{"index": index, "function": {"arguments": piece}}])
        yield delta(turn.finish_reason)
        is_asked = self._dialect == "mistral" or body.get("stream_options", {}).get("include_usage")
        if turn.report_usage and is_asked:
            cost = {} if turn.cost is None else {"cost": turn.cost}
            yield chunk(choices=[], usage=_usage(usage) | cost, service_tier=turn.service_tier(body))
        yield "data: [DONE]\n\n"

    def _thoughts(self, reasoning, conversation):
        if self._dialect != "openrouter":
            field = "reasoning" if self._dialect == "groq" else "reasoning_content"
            return [{field: piece} for piece in halves(reasoning)]
        detail = {"type": "reasoning.text", "format": "anthropic-claude-v1", "index": 0}
        deltas = [
            {"reasoning": piece, "reasoning_details": [detail | {"text": piece}]}
            for piece in halves(reasoning)
        ]
        signed = {"reasoning_details": [detail | {"signature": conversation.prefixes[-1]}]}
        return [*deltas, signed] if deltas else []

    def overflow(self, tokens, window):
        message = f"Input tokens exceed the configured limit of {window} tokens. Your messages have {tokens}."
        return HttpError(400, message, "context_length_exceeded")

    def error(self, error):
        fields = {"message": str(error), "type": "error", "param": None, "code": error.code}
        return {"error": fields | error.fields}

    def error_event(self, error):
        return f"data: {json.dumps(self.error(error))}\n\n"


def _usage(usage):
    wire = {name: getattr(usage, name) for name in ("prompt_tokens", "completion_tokens", "total_tokens")}
    if usage.cached_tokens is not None:
        wire["prompt_tokens_details"] = {"cached_tokens": usage.cached_tokens}
    if usage.cache_write_tokens is not None:
        wire.setdefault("prompt_tokens_details", {})["cache_write_tokens"] = usage.cache_write_tokens
    if usage.reasoning_tokens is not None:
        wire["completion_tokens_details"] = {"reasoning_tokens": usage.reasoning_tokens}
    return wire
