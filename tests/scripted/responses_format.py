"""OpenAI's Responses, with nothing stored between requests."""

import json
from itertools import count

from tests.scripted.conversation import Conversation, Message, count_marks, digest, text_of, tool_list
from tests.scripted.meter import AutomaticCache
from tests.scripted.openai_format import OpenAIFormat
from tests.scripted.rules import require
from tests.scripted.turns import Call, halves


class ResponsesFormat:
    events_before_fault = 5
    overflow = OpenAIFormat.overflow
    error = OpenAIFormat.error

    def __init__(self, dialect=None):
        self.cache = AutomaticCache()
        self._dialect = dialect
        self._numbers = count(1)
        self._reasoning = {}
        """By encrypted content: the model that wrote it, and the tokens that it hides."""
        self._phases = {}

    def read(self, body):
        require(not count_marks(body), "Unknown parameter: cache_control.")
        require(body.get("max_output_tokens", 16) >= 16, "max_output_tokens must be at least 16.")
        if self._dialect == "openai":
            _check_silent_changes(body)
        functions = [
            {key: tool.get(key) for key in ("name", "description", "parameters")}
            for tool in body.get("tools", ())
        ]
        messages = tool_list(functions)
        if body.get("instructions"):
            messages.append(Message("system", body["instructions"]))
        written = []
        for item in body["input"]:
            if item.get("type") in ("reasoning", "function_call") or item.get("role") == "assistant":
                written.append(item)
                continue
            if written:
                messages.append(self._assistant(written, body["model"]))
                written = []
            messages.append(_given(item))
        require(not written, "The conversation must not end with an assistant message.")
        return Conversation(messages)

    def _assistant(self, items, model):
        require(
            items[-1].get("type") != "reasoning",
            "Item of type 'reasoning' was provided without its required following item.",
        )
        text = ""
        calls = []
        hidden = 0
        for item in items:
            if item.get("type") == "reasoning":
                author, tokens = self._reasoning.get(item.get("encrypted_content"), (None, 0))
                require(author == model, "invalid_encrypted_content: it could not be verified.")
                hidden += tokens
            elif item.get("type") == "function_call":
                calls.append(Call(item["name"], item["arguments"], item["call_id"]))
            else:
                words = text_of(item["content"])
                phase = self._phases.get(words)
                require(phase in (None, item.get("phase")), "The phase of a message must be sent back.")
                text += words
        return Message("assistant", text, tuple(calls), hidden_tokens=hidden)

    def events(self, body, conversation, turn, usage):
        events = self._events(body, turn, usage)
        return [_event(event | {"sequence_number": number}) for number, event in enumerate(events)]

    def error_event(self, error):
        return _event({"type": "error", "code": error.code, "message": str(error), "sequence_number": 9})

    def _events(self, body, turn, usage):
        response = {"id": "resp_scripted", "object": "response", "created_at": 1, "model": body["model"]}
        response |= {"output": [], "parallel_tool_calls": True, "tool_choice": "auto", "tools": []}
        yield {"type": "response.created", "response": response}
        items = []
        for index, (item, empty, steps) in enumerate(self._items(body, turn)):
            place = {"output_index": index}
            yield {"type": "response.output_item.added", "item": item | empty, **place}
            yield from (step | place | {"item_id": item["id"]} for step in steps)
            yield {"type": "response.output_item.done", "item": item, **place}
            items.append(item)
        reason = {"length": "max_output_tokens", "content_filter": "content_filter"}.get(turn.finish)
        status = "incomplete" if reason else "completed"
        ending = {"status": status, "output": items, "service_tier": turn.service_tier(body)}
        if reason:
            ending["incomplete_details"] = {"reason": reason}
        if turn.report_usage:
            ending["usage"] = _usage(usage)
        yield {"type": f"response.{status}", "response": response | ending}

    def _items(self, body, turn):
        """Each item, what it lacks when it starts, and the events that fill it in."""
        if turn.reasoning or turn.hidden_tokens:
            yield self._thought(body, turn.reasoning, turn.hidden_tokens)
        if turn.text:
            yield self._message(turn)
        for call in turn.calls:
            if call.thought:
                yield self._thought(body, call.thought, 0)
            item = {"type": "function_call", "id": f"fc_{next(self._numbers)}", "call_id": call.id}
            item |= {"name": call.name, "arguments": call.arguments, "status": "completed"}
            steps = _deltas("function_call_arguments", call.arguments)
            yield item, {"arguments": "", "status": "in_progress"}, steps

    def _thought(self, body, summary, hidden_tokens):
        item = {"type": "reasoning", "id": f"rs_{next(self._numbers)}", "summary": []}
        if summary:
            item["summary"] = [{"type": "summary_text", "text": summary}]
        if "reasoning.encrypted_content" in body.get("include", ()):
            item["encrypted_content"] = digest(item["id"], summary)
            self._reasoning[item["encrypted_content"]] = (body["model"], hidden_tokens)
        return item, {"summary": []}, _deltas("reasoning_summary_text", summary, summary_index=0)

    def _message(self, turn):
        part = {"type": "output_text", "text": turn.text, "annotations": []}
        item = {"type": "message", "id": f"msg_{next(self._numbers)}", "role": "assistant"}
        item |= {"status": "completed", "content": [part]}
        if self._dialect == "openai":
            item["phase"] = "commentary" if turn.calls else "final_answer"
            self._phases[turn.text] = item["phase"]
        opening = {"type": "response.content_part.added", "content_index": 0, "part": part | {"text": ""}}
        steps = [opening, *_deltas("output_text", turn.text, content_index=0, logprobs=[])]
        return item, {"content": [], "status": "in_progress"}, steps


def _check_silent_changes(body):
    """The real service accepts these requests, and then does what nobody wanted. Here they are refused."""
    require(body.get("store") is False, "Without store: false, the conversation is kept.")
    for tool in body.get("tools", ()):
        require(tool.get("strict") is False, "Without strict: false, every argument becomes required.")
        for name, schema in tool["parameters"].get("properties", {}).items():
            is_open = schema.get("type") == "object" and "properties" not in schema
            require(not is_open or schema.get("additionalProperties"), f"The object {name} takes no fields.")


def _given(item):
    if item.get("type") == "function_call_output":
        return Message("tool", text_of(item["output"]), answers=item["call_id"])
    role = "system" if item["role"] == "developer" else item["role"]
    return Message(role, text_of(item["content"]))


def _deltas(kind, text, **fields):
    return [{"type": f"response.{kind}.delta", "delta": piece, **fields} for piece in halves(text)]


def _usage(usage):
    wire = {
        "input_tokens": usage.prompt_tokens,
        "output_tokens": usage.completion_tokens,
        "total_tokens": usage.total_tokens,
    }
    cache = {"cached_tokens": usage.cached_tokens, "cache_write_tokens": usage.cache_write_tokens}
    if known := {name: tokens for name, tokens in cache.items() if tokens is not None}:
        wire["input_tokens_details"] = known
    if usage.reasoning_tokens is not None:
        wire["output_tokens_details"] = {"reasoning_tokens": usage.reasoning_tokens}
    return wire


def _event(fields):
    return f"event: {fields['type']}\ndata: {json.dumps(fields)}\n\n"
