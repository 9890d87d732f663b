"""Reads a Chat Completions stream, in all the dialects that providers and servers have made of it."""

import json
import math
from typing import TypeGuard

from agent.core.accounting import Usage
from agent.models.providers import Provider
from agent.models.transports.base import Json, OpenCall, Reader, count_in, text_in
from agent.models.transports.http import END_OF_STREAM, stream_error

# Endings that mean the provider gave up, however complete the text looks.
_FAILED_ENDINGS = ("error", "insufficient_system_resource", "network_error", "abort")
_CUT_ENDINGS = ("length", "model_length")
_MALFORMED_CALL = "MALFORMED_FUNCTION_CALL"


class ChatReader(Reader):
    """Joins the chunks of one Chat Completions reply."""

    def __init__(self, provider: Provider):
        super().__init__()
        self._provider = provider
        self._call_at: dict[object, OpenCall] = {}
        self._reasoning_field = "reasoning_content"
        self._details: list[Json] = []

    def read(self, event: Json) -> None:
        if event is END_OF_STREAM:
            # A few servers never name an ending, but they count tokens only for a whole reply.
            self.is_finished = self.is_finished or self.usage is not None
            return
        # Groq has a place of its own for the usage.
        if report := event.get("usage") or (event.get("x_groq") or {}).get("usage"):
            self.read_usage(report)
        self.service_tier = event.get("service_tier") or self.service_tier
        choice = (event.get("choices") or [{}])[0]
        if choice.get("native_finish_reason") == _MALFORMED_CALL:
            self.reject_call("", "It was malformed.")
            return
        if error := event.get("error") or choice.get("error"):
            raise stream_error(error)
        self.read_delta(choice.get("delta") or choice.get("message") or {})
        self._read_ending(choice.get("finish_reason"))

    def read_delta(self, delta: Json) -> None:
        # Some servers send the same reasoning under both names.
        for name in ("reasoning_content", "reasoning"):
            if delta.get(name):
                self._reasoning_field = name
                self.add_reasoning(delta[name])
                break
        for detail in delta.get("reasoning_details") or ():
            self._add_detail(detail)
        content = delta.get("content")
        if isinstance(content, list):
            self._read_parts(content)
        else:
            self.add_text(content or delta.get("refusal"))
        for piece in delta.get("tool_calls") or ():
            self._add_to_call(piece)

    def read_usage(self, report: Json) -> None:
        prompt = count_in(report, "prompt_tokens")
        if not prompt:
            return
        details = report.get("prompt_tokens_details")
        cached = count_in(details, "cached_tokens")
        if cached is None:
            cached = count_in(report, "cached_tokens", "prompt_cache_hit_tokens", "num_cached_tokens")
        # Some servers count reasoning in the total alone, and bill it as output all the same.
        beyond_prompt = (count_in(report, "total_tokens") or 0) - prompt
        self.usage = Usage(
            prompt,
            max(count_in(report, "completion_tokens") or 0, beyond_prompt),
            cached,
            count_in(details, "cache_write_tokens", "cache_creation_tokens"),
            count_in(report.get("completion_tokens_details"), "reasoning_tokens"),
        )
        self.reported_cost = self._cost_in(report)

    def extras(self) -> Json:
        if self._details:
            return {"reasoning_details": self._details}
        if self._provider.reasoning_return == "never":
            return {}
        return {self._reasoning_field: self.reasoning}

    def _read_ending(self, ending: str | None) -> None:
        if ending in _FAILED_ENDINGS:
            raise stream_error({"message": f"It ended the reply with {ending}."})
        if ending:
            self.is_finished = True
        if ending in _CUT_ENDINGS:
            self.cut_short = True
        if ending == "content_filter":
            self.filtered = True

    def _read_parts(self, parts: list[Json]) -> None:
        """Mistral sends reasoning as parts of the content."""
        for part in parts:
            for thought in part.get("thinking") or ():
                self.add_reasoning(thought.get("text"))
            self.add_text(part.get("text"))

    def _add_to_call(self, piece: Json) -> None:
        function = piece.get("function") or {}
        call_id = str(piece.get("id") or "")
        name = text_in(function, "name")
        arguments = function.get("arguments") or ""
        if not isinstance(arguments, str):
            arguments = json.dumps(arguments, ensure_ascii=False)
        call = self._call_at.get(piece.get("index"))
        if call is None or _starts_another(call, call_id, name, arguments):
            call = OpenCall()
            self._call_at[piece.get("index")] = call
            self.calls.append(call)
        call.id = call.id or call_id
        call.name = call.name or name
        call.arguments.append(arguments)
        # Gemini's signature of a call comes in one of these.
        for key in ("provider_specific_fields", "extra_content"):
            if value := piece.get(key) or function.get(key):
                call.extras[key] = call.extras.get(key, {}) | value

    def _add_detail(self, piece: Json) -> None:
        """OpenRouter streams the text of each detail in pieces that share a type and an index."""
        last = self._details[-1] if self._details else None
        if not last or "data" in piece or any(last.get(key) != piece.get(key) for key in ("type", "index")):
            self._details.append(dict(piece))
            return
        for key, value in piece.items():
            if value and key in ("text", "summary"):
                last[key] = (last.get(key) or "") + value
            elif value:
                last[key] = value

    def _cost_in(self, report: Json) -> float | None:
        field = self._provider.cost_field
        if not field or not _is_amount(report.get(field)):
            return None
        dollars: float = report[field] * self._provider.cost_unit
        # With the user's own key for the model's maker, OpenRouter's cost is only its fee.
        upstream = (report.get("cost_details") or {}).get("upstream_inference_cost")
        if report.get("is_byok") and _is_amount(upstream):
            dollars += upstream
        return dollars


def _is_amount(value: object) -> TypeGuard[float]:
    return isinstance(value, int | float) and math.isfinite(value) and value >= 0


def _starts_another(call: OpenCall, call_id: str, name: str, arguments: str) -> bool:
    """Small servers give every call the same index, and the same id or none.

    Others repeat the name in every piece of one call, so a name alone does not start a new one.
    """
    if not name or not call.name:
        return False
    if name != call.name or (call_id and call.id and call_id != call.id):
        return True
    return arguments.lstrip().startswith("{") and _is_json("".join(call.arguments))


def _is_json(text: str) -> bool:
    try:
        json.loads(text, strict=False)
    except (ValueError, RecursionError):
        return False
    return True
