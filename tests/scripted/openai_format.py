"""OpenAI's chat completions, with the strictest rules of the servers that speak them."""

import json
from itertools import pairwise

from tests.scripted.conversation import Conversation, Message, count_marks, text_of, tool_list
from tests.scripted.meter import AutomaticCache
from tests.scripted.rules import require
from tests.scripted.turns import Call, HttpError, halves


class OpenAIFormat:
    def __init__(self):
        self.cache = AutomaticCache()
        self._reasoning = {}

    def read(self, body):
        require(not count_marks(body), "Unknown parameter: cache_control.")
        require(body.get("tools") != [], "The tool list must not be empty.")
        messages = [self._message(message) for message in body["messages"]]
        for earlier, later in pairwise(messages):
            require((earlier.role, later.role) != ("tool", "user"), "Roles must alternate: user after tool.")
        return Conversation(tool_list([tool["function"] for tool in body.get("tools", ())]) + messages)

    def _message(self, wire):
        require(wire.get("tool_calls") != [], "tool_calls must not be empty.")
        calls = tuple(
            Call(call["function"]["name"], call["function"]["arguments"], call["id"])
            for call in wire.get("tool_calls") or ()
        )
        if calls and (reasoning := self._reasoning.get(calls[0].id)):
            require(wire.get("reasoning_content") == reasoning, "reasoning_content must be passed back.")
        return Message(wire["role"], text_of(wire.get("content")), calls, wire.get("tool_call_id"))

    def events(self, body, conversation, turn, usage):
        def chunk(**fields):
            head = {"id": "scripted", "object": "chat.completion.chunk", "created": 1, "model": body["model"]}
            return f"data: {json.dumps(head | fields)}\n\n"

        def delta(finish=None, **fields):
            return chunk(choices=[{"index": 0, "delta": fields, "finish_reason": finish}])

        yield delta(role="assistant")
        yield from (delta(reasoning_content=piece) for piece in halves(turn.reasoning))
        yield from (delta(content=piece) for piece in halves(turn.text))
        for index, call in enumerate(turn.calls):
            self._reasoning[call.id] = turn.reasoning
            function = {"name": call.name, "arguments": ""}
            yield delta(
                tool_calls=[{"index": index, "id": call.id, "type": "function", "function": function}]
            )
            for piece in halves(call.arguments):
                yield delta(tool_calls=[{"index": index, "function": {"arguments": piece}}])
        yield delta(turn.finish_reason)
        if turn.report_usage and body.get("stream_options", {}).get("include_usage"):
            yield chunk(choices=[], usage=_usage(usage))
        yield "data: [DONE]\n\n"

    def overflow(self, tokens, window):
        message = f"Input tokens exceed the configured limit of {window} tokens. Your messages have {tokens}."
        return HttpError(400, message, "context_length_exceeded")

    def error(self, error):
        return {"error": {"message": str(error), "type": "error", "param": None, "code": error.code}}


def _usage(usage):
    wire = {name: getattr(usage, name) for name in ("prompt_tokens", "completion_tokens", "total_tokens")}
    if usage.cached_tokens is not None:
        wire["prompt_tokens_details"] = {"cached_tokens": usage.cached_tokens}
    if usage.cache_write_tokens is not None:
        wire.setdefault("prompt_tokens_details", {})["cache_write_tokens"] = usage.cache_write_tokens
    if usage.reasoning_tokens is not None:
        wire["completion_tokens_details"] = {"reasoning_tokens": usage.reasoning_tokens}
    return wire
