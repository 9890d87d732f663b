"""Learns from a provider's refusals what it will not take, and leaves that out of later requests."""

import re
from dataclasses import replace

from agent.context.blocks import compact_json
from agent.context.messages import Message
from agent.models.base import Prompt
from agent.models.transports.base import Json, RefusedError

_BAD_REASONING = re.compile(
    r"`(redacted_)?thinking`|thinking block|invalid_encrypted_content|of type 'reasoning'"
    r"|reasoning(_content|_details)?\W.{0,40}(unsupported|not permitted)",
    re.IGNORECASE,
)
_OTHER_LIMIT = re.compile(r"[Uu]se \W?max_completion_tokens")
# Groq counts the completion limit towards a limit of tokens a minute, before it runs the request.
_RATE_LIMIT = re.compile(r"Limit (?P<limit>\d+), Requested (?P<requested>\d+)")
# A reply with less room than this could not hold a useful call, so the prompt must shrink instead.
_LEAST_COMPLETION = 256
_MARGIN_TOKENS = 64
# Fields that only save money or shape sampling. A request is still right without them.
# Each is given with the words by which a provider's error may name it.
_OPTIONAL_FIELDS = {
    "stream_options": "stream_options",
    "prompt_cache_key": "prompt_cache_key",
    "service_tier": "service_tier",
    "verbosity": "verbosity",
    "text": "verbosity",
    "include": "encrypted.content",
    "reasoning_effort": "reasoning_?effort",
    "reasoning": r"reasoning\.effort",
    "think": "does not support thinking",
    "parallel_tool_calls": "parallel_tool_calls",
    "temperature": "temperature",
    "top_p": "top_p",
    "stop": r"\bstop\b",
    "grammar": "grammar",
}


class Adjustments:
    """What one endpoint has refused so far. Each lesson is learnt once, so retries cannot go on for ever."""

    def __init__(self) -> None:
        self._dropped_reasoning: set[str] = set()
        self._dropped_fields: set[str] = set()
        self._renames_limit = False
        self._most_tokens: int | None = None
        """For prompt and completion together, with the prompt in our own count."""

    def apply_to_prompt(self, prompt: Prompt) -> Prompt:
        if self._dropped_reasoning:
            prompt = replace(prompt, messages=[self._without_dropped(message) for message in prompt.messages])
        if self._most_tokens is not None:
            room = max(self._most_tokens - _size(prompt), _LEAST_COMPLETION)
            prompt = replace(prompt, max_tokens=min(prompt.max_tokens, room))
        return prompt

    def apply_to_body(self, body: Json) -> Json:
        body = {name: value for name, value in body.items() if name not in self._dropped_fields}
        if self._renames_limit and "max_tokens" in body:
            body["max_completion_tokens"] = body.pop("max_tokens")
        return body

    def learn(self, refusal: RefusedError, prompt: Prompt, body: Json) -> str | None:
        """Says what the next request will do differently, or None if nothing would help."""
        if refusal.status == 413:
            return self._lower_limit(refusal, prompt)
        if refusal.status not in (400, 422):
            return None
        if _BAD_REASONING.search(refusal.body) and self._drop_reasoning(prompt):
            return "without its earlier reasoning"
        if _OTHER_LIMIT.search(refusal.body) and not self._renames_limit:
            self._renames_limit = True
            return "with max_completion_tokens"
        for name, words in _OPTIONAL_FIELDS.items():
            if name in body and name not in self._dropped_fields and re.search(words, refusal.body, re.I):
                self._dropped_fields.add(name)
                return f"without the field {name}"
        return None

    def _lower_limit(self, refusal: RefusedError, prompt: Prompt) -> str | None:
        counts = _RATE_LIMIT.search(refusal.body)
        if not counts:
            return None
        excess = max(int(counts["requested"]) - int(counts["limit"]), 0) + _MARGIN_TOKENS
        room = prompt.max_tokens - excess
        self._most_tokens = _size(prompt) + room
        if room < _LEAST_COMPLETION:
            return None
        return f"with room for {room:,} tokens of reply"

    def _drop_reasoning(self, prompt: Prompt) -> bool:
        """For good: what the model thinks next is bound to the history without it."""
        sent = {compact_json(message.reasoning.fields) for message in prompt.messages if message.reasoning}
        self._dropped_reasoning |= sent
        return bool(sent)

    def _without_dropped(self, message: Message) -> Message:
        if message.reasoning and compact_json(message.reasoning.fields) in self._dropped_reasoning:
            return replace(message, reasoning=None)
        return message


def _size(prompt: Prompt) -> int:
    return sum(message.tokens for message in prompt.messages)
