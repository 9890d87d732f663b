"""Anthropic's Messages."""

import json
from dataclasses import dataclass, field

from agent.context.messages import Message
from agent.core.accounting import Usage
from agent.events import Call
from agent.models.base import Prompt
from agent.models.effort import reasons_by_default
from agent.models.routes import Route
from agent.models.transports.base import (
    Json,
    OpenCall,
    Reader,
    cache_control,
    count_in,
    split_image,
    text_in,
)
from agent.models.transports.connection import with_path
from agent.models.transports.http import HttpTransport, stream_error
from agent.models.transports.layout import Part, Text, in_order, layout_of

_VERSION_HEADER = {"anthropic-version": "2023-06-01"}
# Older models take a number of thinking tokens in place of a level.
_THINKING_BUDGETS = {"minimal": 1024, "low": 1024, "medium": 2048, "high": 4096, "xhigh": 8192, "max": 16384}
_SMALLEST_BUDGET = 1024
_CUT_ENDINGS = ("max_tokens", "model_context_window_exceeded")


def key_headers(route: Route) -> dict[str, str]:
    key = route.key
    if not key:
        return _VERSION_HEADER
    if key.startswith("sk-ant-oat"):
        return _VERSION_HEADER | {"Authorization": f"Bearer {key}", "anthropic-beta": "oauth-2025-04-20"}
    if route.key_variable == "ANTHROPIC_AUTH_TOKEN":
        return _VERSION_HEADER | {"Authorization": f"Bearer {key}"}
    return _VERSION_HEADER | {"x-api-key": key}


class AnthropicTransport(HttpTransport):
    """Speaks Messages, to Anthropic or to a server that imitates it."""

    def url(self) -> str:
        return with_path(self.endpoint.route.base.removesuffix("/v1"), "/v1/messages")

    def key_headers(self) -> dict[str, str]:
        return key_headers(self.endpoint.route)

    def reader(self) -> "AnthropicReader":
        return AnthropicReader()

    def body(self, prompt: Prompt) -> Json:
        endpoint = self.endpoint
        max_tokens = prompt.completion_limit(endpoint.profile)
        body: Json = {"model": endpoint.route.model, "max_tokens": max_tokens, "stream": True}
        body |= self._conversation(prompt)
        body |= endpoint.sampling("temperature", "top_p")
        body |= self._thinking(max_tokens)
        if prompt.tools:
            body["tools"] = [
                {"name": tool["name"], "description": tool["description"], "input_schema": tool["parameters"]}
                for tool in prompt.tools
            ]
            if not prompt.parallel_tool_calls:
                body["tool_choice"] = {"type": "auto", "disable_parallel_tool_use": True}
        return body

    def _conversation(self, prompt: Prompt) -> Json:
        fields: Json = {}
        messages: list[Json] = []
        for index, message in enumerate(prompt.messages):
            blocks = self._blocks(message)
            can_be_marked = blocks and "thinking" not in blocks[-1]["type"]
            if index in prompt.cache_marks and self.endpoint.profile.cache_marks and can_be_marked:
                blocks[-1]["cache_control"] = cache_control(prompt)
            role = "assistant" if message.role == "assistant" else "user"
            if message.role == "system":
                fields["system"] = blocks
            elif messages and messages[-1]["role"] == role:
                # The results of one reply's calls share a message.
                messages[-1]["content"] += blocks
            else:
                messages.append({"role": role, "content": blocks})
        return fields | {"messages": messages}

    def _blocks(self, message: Message) -> list[Json]:
        if message.role == "tool":
            call_id = self.endpoint.call_id(message.answers)
            return [{"type": "tool_result", "tool_use_id": call_id, "content": message.text}]
        blocks = [self._block(part) for part in in_order(message, "thinking_blocks")]
        for url in message.images:
            media_type, data = split_image(url)
            source = {"type": "base64", "media_type": media_type, "data": data}
            blocks.append({"type": "image", "source": source})
        return blocks

    def _block(self, part: Part) -> Json:
        if isinstance(part, Text):
            return {"type": "text", "text": part.text}
        if isinstance(part, Call):
            call_id = self.endpoint.call_id(part.id)
            return {"type": "tool_use", "id": call_id, "name": part.name, "input": part.arguments}
        return part

    def _thinking(self, max_tokens: int) -> Json:
        effort = self.endpoint.effort
        entry = self.endpoint.entry
        if effort is None:
            return {}
        if effort == "none":
            return {"thinking": {"type": "disabled"}} if reasons_by_default(entry) or not entry else {}
        # A model that the catalogue lacks is most likely newer than it.
        if entry.get("supports_adaptive_thinking") or not entry:
            return {
                "thinking": {"type": "adaptive", "display": "summarized"},
                "output_config": {"effort": "low" if effort == "minimal" else effort},
            }
        # The budget counts towards the limit, and must leave room for an answer.
        budget = min(_THINKING_BUDGETS.get(effort, _SMALLEST_BUDGET), max_tokens // 2)
        if budget < _SMALLEST_BUDGET:
            return {}
        return {"thinking": {"type": "enabled", "budget_tokens": budget}}


@dataclass
class _Block:
    """A content block whose pieces are still arriving."""

    start: Json
    pieces: list[str] = field(default_factory=list)
    signature: str = ""


class AnthropicReader(Reader):
    """Joins the events of one Messages reply."""

    def __init__(self) -> None:
        super().__init__()
        self._blocks: dict[int, _Block] = {}
        self._counts: Json = {}

    def read(self, event: Json) -> None:
        match event.get("type"):
            case "message_start":
                self._read_usage(event["message"].get("usage"))
            case "content_block_start":
                self._start(event["index"], event["content_block"])
            case "content_block_delta":
                self._extend(self._blocks[event["index"]], event["delta"])
            case "content_block_stop":
                self._stop(self._blocks[event["index"]])
            case "message_delta":
                self._read_usage(event.get("usage"))
                self._read_ending(event["delta"].get("stop_reason"))
            case "error":
                raise stream_error(event.get("error"))

    def extras(self) -> Json:
        thinking = []
        layout: list[Json] = []
        for block in self._blocks.values():
            text = "".join(block.pieces)
            match block.start["type"]:
                case "text":
                    layout.append({"kind": "text", "length": len(text)})
                case "tool_use":
                    layout.append({"kind": "call"})
                case "redacted_thinking":
                    layout.append({"kind": "reasoning"})
                    thinking.append(block.start)
                # A block that was cut off before its signature cannot be sent back.
                case "thinking" if block.signature:
                    layout.append({"kind": "reasoning"})
                    thinking.append({"type": "thinking", "thinking": text, "signature": block.signature})
        return {"thinking_blocks": thinking, "layout": layout_of(layout)}

    def _start(self, index: int, start: Json) -> None:
        block = _Block(start)
        self._blocks[index] = block
        if start["type"] == "tool_use":
            self.calls.append(OpenCall(text_in(start, "id"), text_in(start, "name"), block.pieces))
        else:
            self._extend(block, start)

    def _extend(self, block: _Block, delta: Json) -> None:
        self.add_text(delta.get("text"))
        self.add_reasoning(delta.get("thinking"))
        block.pieces += [text_in(delta, key) for key in ("text", "thinking", "partial_json")]
        block.signature += text_in(delta, "signature")

    def _stop(self, block: _Block) -> None:
        # Some gateways send a call's arguments whole, at its start.
        if block.start.get("input") and not any(block.pieces):
            block.pieces.append(json.dumps(block.start["input"]))

    def _read_ending(self, ending: str | None) -> None:
        self.is_finished = ending is not None
        self.cut_short = ending in _CUT_ENDINGS
        self.filtered = ending == "refusal"

    def _read_usage(self, report: Json | None) -> None:
        """Counts are running totals, and a later report leaves out those that have not changed."""
        self._counts |= {key: value for key, value in (report or {}).items() if value is not None}
        counts = self._counts
        read = count_in(counts, "cache_read_input_tokens")
        written = count_in(counts, "cache_creation_input_tokens")
        prompt = (count_in(counts, "input_tokens") or 0) + (read or 0) + (written or 0)
        if not prompt:
            return
        thinking = count_in(counts.get("output_tokens_details"), "thinking_tokens")
        self.usage = Usage(prompt, count_in(counts, "output_tokens") or 0, read, written, thinking)
        self.long_cache_tokens = count_in(counts.get("cache_creation"), "ephemeral_1h_input_tokens")
