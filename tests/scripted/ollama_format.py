"""Ollama's own chat protocol: one JSON object a line."""

import json

from tests.scripted.conversation import Conversation, Message, compact, tool_list
from tests.scripted.meter import AutomaticCache
from tests.scripted.rules import require
from tests.scripted.turns import Call, HttpError, halves


class OllamaFormat:
    events_before_fault = 2

    def __init__(self):
        self.cache = AutomaticCache()

    def read(self, body):
        # The real server accepts such a request, and cuts its start off without a word.
        require(body.get("truncate") is False, "Without truncate: false, a long prompt is cut.")
        tools = tool_list([tool["function"] for tool in body.get("tools", ())])
        return Conversation(tools + [_message(wire) for wire in body["messages"]])

    def events(self, body, conversation, turn, usage):
        def line(ending=None, **message):
            fields = {"model": body["model"], "message": {"role": "assistant", "content": "", **message}}
            return json.dumps(fields | {"done": bool(ending)} | (ending or {})) + "\n"

        yield from (line(thinking=piece) for piece in halves(turn.reasoning))
        yield from (line(content=piece) for piece in halves(turn.text))
        for call in turn.calls:
            function = {"name": call.name, "arguments": json.loads(call.arguments)}
            yield line(tool_calls=[{"id": call.id, "function": function}])
        ending = {"done_reason": turn.finish or "stop"}
        if turn.report_usage:
            ending |= {"prompt_eval_count": usage.prompt_tokens, "eval_count": usage.completion_tokens}
        yield line(ending)

    def overflow(self, tokens, window):
        return HttpError(400, "the input length exceeds the context length")

    def error(self, error):
        return {"error": str(error)}

    def error_event(self, error):
        return json.dumps(self.error(error)) + "\n"


def _message(wire):
    calls = []
    for call in wire.get("tool_calls", ()):
        function = call["function"]
        require(isinstance(function["arguments"], dict), "The arguments of a call must be an object.")
        calls.append(Call(function["name"], compact(function["arguments"]), call.get("id")))
    return Message(wire["role"], wire["content"], tuple(calls), wire.get("tool_call_id"))
