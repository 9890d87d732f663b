"""Anthropic's messages."""

import json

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
    def __init__(self):
        self.cache = MarkedCache()
        self._thought_before = set()

    def read(self, body):
        require(count_marks(body) <= 4, "A maximum of 4 blocks with cache_control may be provided.")
        require(body.get("max_tokens"), "max_tokens is required.")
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
            self._check_thinking(message, prefix)
        return conversation

    def _check_thinking(self, message, prefix):
        """A block may be left out only once the history before it has changed, and then it must be."""
        if message.signature:
            of_text, _, of_history = message.signature.partition(".")
            require(of_text == digest(message.reasoning), "`thinking` blocks cannot be modified.")
            require(of_history == prefix, "The `thinking` block is bound to a different conversation.")
        elif message.calls:
            require((prefix, message.calls[0].id) not in self._thought_before, "Expected a `thinking` block.")

    def events(self, body, conversation, turn, usage):
        prefix = conversation.prefixes[-1]
        if turn.reasoning:
            self._thought_before.update((prefix, call.id) for call in turn.calls)
        first, last = ({"usage": part} if turn.report_usage else {} for part in _usage(usage))
        message = {"id": "scripted", "type": "message", "role": "assistant", "model": body["model"]}
        yield _event("message_start", message=message | {"content": []} | first)
        for index, (block, deltas) in enumerate(_blocks(turn, prefix)):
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
            "error": {"type": kinds.get(error.status, "api_error"), "message": str(error)},
        }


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
        thinking, signature = rest[0].get("thinking", ""), rest[0].get("signature", "")
        yield Message(wire["role"], text_of(rest), calls, None, thinking, signature, bool(count_marks(rest)))


def _blocks(turn, prefix):
    def pieces(kind, field, text):
        return [{"type": f"{kind}_delta", field: piece} for piece in halves(text)]

    if turn.reasoning:
        signature = {"type": "signature_delta", "signature": f"{digest(turn.reasoning)}.{prefix}"}
        yield (
            {"type": "thinking", "thinking": ""},
            [*pieces("thinking", "thinking", turn.reasoning), signature],
        )
    if turn.text:
        yield {"type": "text", "text": ""}, pieces("text", "text", turn.text)
    for call in turn.calls:
        block = {"type": "tool_use", "id": call.id, "name": call.name, "input": {}}
        yield block, pieces("input_json", "partial_json", call.arguments)


def _usage(usage):
    """The prompt's side is reported when the message starts, and the completion's when it ends."""
    cache = {
        "cache_read_input_tokens": usage.cached_tokens,
        "cache_creation_input_tokens": usage.cache_write_tokens,
    }
    cache = {name: tokens for name, tokens in cache.items() if tokens is not None}
    last = {"output_tokens": usage.completion_tokens}
    if usage.reasoning_tokens is not None:
        last["output_tokens_details"] = {"thinking_tokens": usage.reasoning_tokens}
    return {"input_tokens": usage.prompt_tokens - sum(cache.values()), "output_tokens": 1, **cache}, last


def _event(kind, **fields):
    return f"event: {kind}\ndata: {json.dumps({'type': kind, **fields})}\n\n"
