"""Anthropic's messages."""

import json
import re

from tests.scripted.conversation import (
    Conversation,
    Message,
    compact,
    count_marks,
    digest,
    text_of,
    tool_list,
)
from tests.scripted.meter import MarkedCache
from tests.scripted.rules import require
from tests.scripted.turns import Call, HttpError, halves

STOP_REASONS = {
    "stop": "end_turn",
    "tool_calls": "tool_use",
    "length": "max_tokens",
    "content_filter": "refusal",
}


class AnthropicFormat:
    events_before_fault = 3

    def __init__(self):
        self.cache = MarkedCache()
        self._thought_before = set()
        self._orders = {}
        """By the signature that opens a reply's thinking: the model, and the kinds of the reply's blocks."""

    def read(self, body):
        require(count_marks(body) <= 4, "A maximum of 4 blocks with cache_control may be provided.")
        require(body.get("max_tokens"), "max_tokens is required.")
        for wire in body["messages"]:
            self._check_order(wire["content"], body["model"])
        tools = body.get("tools", [])
        functions = [
            {"name": tool["name"], "description": tool.get("description"), "parameters": tool["input_schema"]}
            for tool in tools
        ]
        messages = tool_list(functions, bool(count_marks(tools)))
        if system := body.get("system"):
            messages.append(Message("system", text_of(system), marked=bool(count_marks(system))))
        conversation = Conversation(messages + [m for wire in body["messages"] for m in _messages(wire)])
        for message, prefix in zip(conversation.messages, conversation.prefixes, strict=False):
            self._check_thinking(message, prefix, body["model"])
        return conversation

    def _check_order(self, content, model):
        blocks = [] if isinstance(content, str) else content
        signatures = [block["signature"] for block in blocks if block["type"] == "thinking"]
        if signatures and signatures[0] in self._orders:
            author, kinds = self._orders[signatures[0]]
            require(author == model, "Invalid `signature` in `thinking` block.")
            # A reply of thinking alone needs words added to it, since a message cannot end in thinking.
            order = [block["type"] for block in blocks if block["type"] in kinds]
            require(order == kinds, "`thinking` blocks cannot be modified.")

    def _check_thinking(self, message, prefix, model):
        """A block may be left out only once the history before it has changed, and then it must be."""
        if message.signature:
            of_text, of_history, *_ = [*message.signature.split("."), ""]
            require(of_text == digest(message.reasoning), "`thinking` blocks cannot be modified.")
            require(of_history == prefix, "The `thinking` block is bound to a different conversation.")
        elif message.calls:
            had_thinking = (model, prefix, message.calls[0].id) in self._thought_before
            require(not had_thinking, "Expected a `thinking` block.")

    def events(self, body, conversation, turn, usage):
        prefix = conversation.prefixes[-1]
        if turn.reasoning:
            self._thought_before.update((body["model"], prefix, call.id) for call in turn.calls)
        first, last = ({"usage": part} if turn.report_usage else {} for part in _usage(usage, body))
        message = {"id": "scripted", "type": "message", "role": "assistant", "model": body["model"]}
        yield _event("message_start", message=message | {"content": []} | first)
        blocks = list(_blocks(turn, prefix))
        if thoughts := [deltas for block, deltas in blocks if block["type"] == "thinking"]:
            self._orders[thoughts[0][-1]["signature"]] = (body["model"], [b["type"] for b, _ in blocks])
        for index, (block, deltas) in enumerate(blocks):
            yield _event("content_block_start", index=index, content_block=block)
            yield from (_event("content_block_delta", index=index, delta=delta) for delta in deltas)
            yield _event("content_block_stop", index=index)
        yield _event("message_delta", delta={"stop_reason": STOP_REASONS[turn.finish_reason]}, **last)
        yield _event("message_stop")

    def overflow(self, tokens, window):
        return HttpError(400, f"prompt is too long: {tokens} tokens > {window} maximum")

    def error(self, error):
        kinds = {400: "invalid_request_error", 401: "authentication_error", 429: "rate_limit_error"}
        return {
            "type": "error",
            "error": {"type": error.code or kinds.get(error.status, "api_error"), "message": str(error)},
        }

    def error_event(self, error):
        return _event("error", error=self.error(error)["error"])


def _messages(wire):
    content = wire["content"]
    blocks = [{"type": "text", "text": content}] if isinstance(content, str) else content
    require(blocks and all(block.get("text", "-").strip() for block in blocks), "A block has empty content.")
    results = [block for block in blocks if block["type"] == "tool_result"]
    require(results == blocks[: len(results)], "tool_result blocks must come first.")
    for result in results:
        text = text_of(result.get("content"))
        yield Message("tool", text, answers=result["tool_use_id"], marked=bool(count_marks(result)))
    if rest := blocks[len(results) :]:
        calls = tuple(Call(b["name"], compact(b["input"]), b["id"]) for b in rest if b["type"] == "tool_use")
        require(all(re.fullmatch(r"[\w-]+", call.id) for call in calls), "tool_use.id has a bad character.")
        thinking = rest[0].get("thinking", "")
        signature = rest[0].get("signature", "")
        hidden = int(signature.rpartition(".")[2]) if signature.count(".") == 2 else 0
        is_marked = bool(count_marks(rest))
        yield Message(wire["role"], text_of(rest), calls, None, thinking, signature, is_marked, hidden)


def _blocks(turn, prefix):
    def pieces(kind, field, text):
        return [{"type": f"{kind}_delta", field: piece} for piece in halves(text)]

    def thinking(text, hidden_tokens=0):
        signature = {"type": "signature_delta", "signature": f"{digest(text)}.{prefix}.{hidden_tokens}"}
        block = {"type": "thinking", "thinking": "", "signature": ""}
        return block, [*pieces("thinking", "thinking", text), signature]

    if turn.reasoning or turn.hidden_tokens:
        yield thinking(turn.reasoning, turn.hidden_tokens)
    if turn.text:
        yield {"type": "text", "text": ""}, pieces("text", "text", turn.text)
    for call in turn.calls:
        if call.thought:
            yield thinking(call.thought)
        block = {"type": "tool_use", "id": call.id, "name": call.name, "input": {}}
        yield block, pieces("input_json", "partial_json", call.arguments)


def _usage(usage, body):
    """The prompt's side is reported when the message starts, and the completion's when it ends."""
    cache = {
        "cache_read_input_tokens": usage.cached_tokens,
        "cache_creation_input_tokens": usage.cache_write_tokens,
    }
    cache = {name: tokens for name, tokens in cache.items() if tokens is not None}
    first = {"input_tokens": usage.prompt_tokens - sum(cache.values()), "output_tokens": 1, **cache}
    if usage.cache_write_tokens:
        for_an_hour = usage.cache_write_tokens if '"ttl":"1h"' in compact(body) else 0
        first["cache_creation"] = {
            "ephemeral_1h_input_tokens": for_an_hour,
            "ephemeral_5m_input_tokens": usage.cache_write_tokens - for_an_hour,
        }
    last = {"output_tokens": usage.completion_tokens}
    if usage.reasoning_tokens is not None:
        last["output_tokens_details"] = {"thinking_tokens": usage.reasoning_tokens}
    return first, last


def _event(kind, **fields):
    return f"event: {kind}\ndata: {json.dumps({'type': kind, **fields})}\n\n"
