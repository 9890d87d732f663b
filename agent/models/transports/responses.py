"""OpenAI's Responses."""

from dataclasses import dataclass, field
from typing import Any

from agent.context.blocks import compact_json
from agent.context.messages import Message
from agent.core.accounting import Usage
from agent.events import Call
from agent.models.base import Prompt
from agent.models.transports.base import Json, OpenCall, Reader, count_in, text_in
from agent.models.transports.connection import with_path
from agent.models.transports.http import HttpTransport, stream_error
from agent.models.transports.layout import Part, Text, in_order, layout_of

_SMALLEST_LIMIT = 16
_REASONING_KEYS = ("type", "id", "summary", "content", "encrypted_content")


class ResponsesTransport(HttpTransport):
    """Speaks Responses without server-side state: each request carries the whole conversation."""

    def url(self) -> str:
        return with_path(self.endpoint.route.base, "/responses")

    def reader(self) -> "ResponsesReader":
        return ResponsesReader()

    def body(self, prompt: Prompt) -> Json:
        endpoint = self.endpoint
        body: Json = {
            "model": endpoint.route.model,
            "input": self._input(prompt),
            "max_output_tokens": max(prompt.completion_limit(endpoint.profile), _SMALLEST_LIMIT),
            "stream": True,
            # The provider would otherwise keep the user's code.
            "store": False,
            **endpoint.sampling("temperature", "top_p"),
            **endpoint.provider_fields(prompt),
        }
        if endpoint.entry.get("supports_reasoning") or not endpoint.entry:
            # With nothing stored, this is the only way for reasoning to reach the next request.
            body["include"] = ["reasoning.encrypted_content"]
        if endpoint.effort:
            body["reasoning"] = {"effort": endpoint.effort}
        if endpoint.verbosity:
            body["text"] = {"verbosity": endpoint.verbosity}
        if prompt.tools:
            body["tools"] = [_tool(tool) for tool in prompt.tools]
            if not prompt.parallel_tool_calls:
                body["parallel_tool_calls"] = False
        return body

    def _input(self, prompt: Prompt) -> list[Json]:
        """Newer models cache only up to a breakpoint. They set one at the end, which a fold makes useless."""
        takes_marks = self.endpoint.entry.get("supports_prompt_cache_breakpoint")
        marks = set(prompt.cache_marks) - {len(prompt.messages) - 1} if takes_marks else set()
        items = []
        for index, message in enumerate(prompt.messages):
            items += self._items(message)
            if index in marks and message.role in ("system", "user"):
                items[-1]["content"][-1]["prompt_cache_breakpoint"] = {"mode": "explicit"}
        return items

    def _items(self, message: Message) -> list[Json]:
        if message.role == "tool":
            call_id = self.endpoint.call_id(message.answers)
            return [{"type": "function_call_output", "call_id": call_id, "output": message.text}]
        if message.role == "assistant":
            items = [self._written_item(part) for part in in_order(message, "reasoning_items")]
            # Reasoning is refused unless what it led to follows it, and a cut reply may end without that.
            while items and items[-1]["type"] == "reasoning":
                items.pop()
            return items
        content: list[Json] = [{"type": "input_text", "text": message.text}]
        content += [{"type": "input_image", "image_url": url, "detail": "auto"} for url in message.images]
        return [{"type": "message", "role": message.role, "content": content}]

    def _written_item(self, part: Part) -> Json:
        if isinstance(part, Text):
            phase = {"phase": part.phase} if part.phase else {}
            return {"type": "message", "role": "assistant", "content": part.text, **phase}
        if isinstance(part, Call):
            return {
                "type": "function_call",
                "call_id": self.endpoint.call_id(part.id),
                "name": part.name,
                "arguments": compact_json(part.arguments),
            }
        return {"type": "reasoning", "summary": []} | _reasoning_item(part)


def _tool(tool: Json) -> Json:
    # Unless strict is false, the provider makes every optional argument required.
    return {"type": "function", **tool, "parameters": _with_open_objects(tool["parameters"]), "strict": False}


def _with_open_objects(schema: Any) -> Any:
    """An object that lists no properties takes any, but here only if it says so."""
    if isinstance(schema, list):
        return [_with_open_objects(item) for item in schema]
    if not isinstance(schema, dict):
        return schema
    schema = {key: _with_open_objects(value) for key, value in schema.items()}
    if schema.get("type") == "object" and "properties" not in schema:
        schema.setdefault("additionalProperties", True)
    return schema


def _reasoning_item(item: Json) -> Json:
    return {key: item[key] for key in _REASONING_KEYS if item.get(key) is not None}


@dataclass
class _Item:
    """An output item whose pieces are still arriving."""

    fields: Json
    pieces: list[str] = field(default_factory=list)


class ResponsesReader(Reader):
    """Joins the events of one response."""

    def __init__(self) -> None:
        super().__init__()
        self._items: list[_Item] = []

    def read(self, event: Json) -> None:
        match event.get("type"):
            case "response.output_item.added":
                self._start(event["item"])
            case "response.output_item.done":
                self._finish(event["item"])
            case "response.output_text.delta" | "response.refusal.delta":
                self._item_of(event, "message").pieces.append(text_in(event, "delta"))
                self.add_text(event["delta"])
            case "response.reasoning_summary_text.delta" | "response.reasoning_text.delta":
                self.add_reasoning(event["delta"])
            case "response.function_call_arguments.delta":
                self._item_of(event, "function_call").pieces.append(text_in(event, "delta"))
            case "response.completed" | "response.incomplete" | "response.failed":
                self._read_ending(event["response"])
            case "error":
                raise stream_error(event.get("error") or event)
            case None if event.get("error"):
                raise stream_error(event["error"])

    def extras(self) -> Json:
        reasoning = []
        layout: list[Json] = []
        for item in self._items:
            fields = item.fields
            if fields["type"] == "message":
                phase = {"phase": fields["phase"]} if fields.get("phase") else {}
                layout.append({"kind": "text", "length": len("".join(item.pieces)), **phase})
            elif fields["type"] == "function_call":
                layout.append({"kind": "call"})
            # An item with only an id would refer to something that the provider was told not to store.
            elif fields["type"] == "reasoning" and (fields.get("encrypted_content") or fields.get("content")):
                layout.append({"kind": "reasoning"})
                reasoning.append(_reasoning_item(fields))
        return {"reasoning_items": reasoning, "layout": layout_of(layout)}

    def _start(self, fields: Json) -> _Item:
        item = _Item(fields)
        self._items.append(item)
        if fields["type"] == "function_call":
            self.calls.append(OpenCall(text_in(fields, "call_id"), text_in(fields, "name"), item.pieces))
        return item

    def _finish(self, fields: Json) -> None:
        """The whole item. Some servers send nothing of it before this."""
        item = self._find(fields["type"], _id_of(fields)) or self._start(fields)
        item.fields = fields
        if fields["type"] == "function_call" and fields.get("arguments"):
            item.pieces[:] = [text_in(fields, "arguments")]
        if fields["type"] == "message" and not item.pieces:
            for part in fields.get("content") or ():
                item.pieces.append(text_in(part, "text") or text_in(part, "refusal"))
                self.add_text(item.pieces[-1])

    def _find(self, kind: str, item_id: str | None) -> _Item | None:
        for item in reversed(self._items):
            if item.fields["type"] == kind and item_id in (None, _id_of(item.fields), item.fields.get("id")):
                return item
        return None

    def _item_of(self, event: Json, kind: str) -> _Item:
        item_id = event.get("item_id")
        found = self._find(kind, item_id) or self._find(kind, None)
        return found or self._start({"type": kind, "id": item_id})

    def _read_ending(self, response: Json) -> None:
        self._read_usage(response.get("usage") or {})
        self.service_tier = response.get("service_tier")
        if response.get("error") or response.get("status") == "failed":
            raise stream_error(response.get("error"))
        reason = (response.get("incomplete_details") or {}).get("reason")
        self.is_finished = True
        self.filtered = reason == "content_filter"
        self.cut_short = response.get("status") == "incomplete" and not self.filtered

    def _read_usage(self, report: Json) -> None:
        prompt = count_in(report, "input_tokens")
        if not prompt:
            return
        details = report.get("input_tokens_details")
        self.usage = Usage(
            prompt,
            count_in(report, "output_tokens") or 0,
            count_in(details, "cached_tokens"),
            count_in(details, "cache_write_tokens"),
            count_in(report.get("output_tokens_details"), "reasoning_tokens"),
        )


def _id_of(item: Json) -> str | None:
    return item.get("call_id") or item.get("id")
