"""Joins litellm's chunks into a completion.

litellm's own builder invents usage, drops calls that have no id, and fills in arguments that were cut off.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from agent.core.accounting import Usage
from agent.events import Delta
from agent.models.base import Completion, RawCall


@dataclass
class _OpenCall:
    id: str
    name: str = ""
    arguments: list[str] = field(default_factory=list)
    extras: dict[str, Any] = field(default_factory=dict)


class StreamReader:
    def __init__(self, stream: Any):
        self._stream = stream
        self._source = stream.completion_stream
        self._text: list[str] = []
        self._reasoning: list[str] = []
        self._calls: list[_OpenCall] = []
        self._call_at: dict[int, _OpenCall] = {}
        self._lists: defaultdict[str, list[Any]] = defaultdict(list)
        self._endings: set[str | None] = set()

    @property
    def is_finished(self) -> bool:
        """On most routes litellm makes up an ending for a stream that just stops."""
        return bool(self._stream.received_finish_reason or self._stream.intermittent_finish_reason)

    def add(self, chunk: Any) -> Iterator[Delta]:
        for choice in chunk.choices[:1]:
            self._endings.add(choice.finish_reason)
            delta = choice.delta.model_dump(exclude_none=True, warnings=False)
            for piece in delta.get("tool_calls", ()):
                self._add_to_call(piece)
            for key in ("thinking_blocks", "reasoning_items", "reasoning_details"):
                self._lists[key] += delta.get(key, ())
            signatures = delta.get("provider_specific_fields", {}).get("thought_signatures")
            self._lists["thought_signatures"] += signatures or ()
            if reasoning := delta.get("reasoning_content"):
                self._reasoning.append(reasoning)
                yield Delta("reasoning", reasoning)
            if text := delta.get("content"):
                self._text.append(text)
                yield Delta("text", text)

    def completion(self) -> Completion:
        calls = tuple(RawCall(c.id, c.name, "".join(c.arguments), c.extras) for c in self._calls)
        reasoning = "".join(self._reasoning)
        extras = self._extras(reasoning)
        cut_short, filtered = "length" in self._endings, "content_filter" in self._endings
        return Completion("".join(self._text), calls, self._usage(), reasoning, extras, cut_short, filtered)

    def _add_to_call(self, piece: dict[str, Any]) -> None:
        index, call_id, function = piece.get("index", 0), piece.get("id", ""), piece.get("function", {})
        call = self._call_at.get(index)
        # Some servers number every call 0.
        if call is None or (call.name and function.get("name") and call_id and call_id != call.id):
            call = self._call_at[index] = _OpenCall(call_id)
            self._calls.append(call)
        call.id, call.name = call.id or call_id, call.name or function.get("name", "")
        call.arguments.append(function.get("arguments", ""))
        for key in ("provider_specific_fields", "extra_content"):
            if value := piece.get(key) or function.get(key):
                call.extras[key] = call.extras.get(key, {}) | value

    def _extras(self, reasoning: str) -> dict[str, Any]:
        lists = self._lists
        extras: dict[str, Any] = {
            "thinking_blocks": list(_signed_blocks(lists["thinking_blocks"])),
            "reasoning_items": lists["reasoning_items"],
            "reasoning_details": _joined_details(lists["reasoning_details"]),
        }
        if not any(extras.values()):
            extras["reasoning_content"] = reasoning
        if signatures := lists["thought_signatures"]:
            extras["provider_specific_fields"] = {"thought_signatures": signatures}
        return {key: value for key, value in extras.items() if value}

    def _usage(self) -> Usage | None:
        # These are the chunks as they came; the usage that ends the stream is litellm's own work.
        reports = [usage for chunk in self._stream.chunks if (usage := getattr(chunk, "usage", None))]
        report = next((usage for usage in reversed(reports) if usage.prompt_tokens), None)
        if report is None:
            return None
        cached = getattr(report.prompt_tokens_details, "cached_tokens", None)
        usage = Usage(
            report.prompt_tokens,
            # Some servers count reasoning in the total alone, and bill it as output all the same.
            max(report.completion_tokens, report.total_tokens - report.prompt_tokens),
            # Some put this count beside the prompt's, not among its details.
            getattr(report, "cached_tokens", None) if cached is None else cached,
            getattr(report.prompt_tokens_details, "cache_creation_tokens", None),
            getattr(report.completion_tokens_details, "reasoning_tokens", None),
        )
        # In Anthropic's format, litellm has already put zeros and guesses in place of missing fields.
        if sent := getattr(self._source, "_cumulative_usage", None):
            return replace(
                usage,
                cached_tokens=sent.get("cache_read_input_tokens"),
                cache_write_tokens=sent.get("cache_creation_input_tokens"),
                reasoning_tokens=(sent.get("output_tokens_details") or {}).get("thinking_tokens"),
            )
        return usage


def _signed_blocks(pieces: list[dict[str, Any]]) -> Iterator[dict[str, Any]]:
    """A signature ends a block. One that was cut off before it cannot be sent back."""
    text: list[str] = []
    for piece in pieces:
        if piece.get("type") == "redacted_thinking":
            yield piece
            continue
        text.append(piece.get("thinking", ""))
        if signature := piece.get("signature"):
            yield {"type": "thinking", "thinking": "".join(text), "signature": signature}
            text = []


def _joined_details(pieces: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """OpenRouter streams the text of each detail in pieces that share a type and an index."""
    details: list[dict[str, Any]] = []
    for piece in pieces:
        last = details[-1] if details else {}
        if "data" in piece or not last or any(last.get(key) != piece.get(key) for key in ("type", "index")):
            details.append(piece)
            continue
        joined = {key: (last.get(key) or "") + piece[key] for key in ("text", "summary") if piece.get(key)}
        details[-1] = last | {key: value for key, value in piece.items() if value} | joined
    return details
