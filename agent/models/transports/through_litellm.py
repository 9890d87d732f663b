"""Every provider that has no transport of its own, called through litellm.

Its chunks are read one by one: its own builder invents usage, drops calls that have no id, and fills in
arguments that were cut off.
"""

import os
from collections.abc import AsyncGenerator, Iterator
from types import ModuleType
from typing import Any
from urllib.parse import urlsplit

import httpx

from agent.core.environment import set_for_library
from agent.models.base import Prompt
from agent.models.providers import OLLAMA, Provider
from agent.models.routes import is_loopback
from agent.models.transports.base import (
    BrokenStreamError,
    Endpoint,
    Json,
    RefusedError,
    Transport,
    UnreachableError,
    cache_control,
)
from agent.models.transports.chat import common_fields, with_accepted_ids
from agent.models.transports.chat_format import chat_message
from agent.models.transports.chat_reader import ChatReader
from agent.models.transports.litellm_import import litellm_import
from agent.models.unicode import valid_copy

_CONNECT_SECONDS = 5
# litellm's errors are caused by those of httpx, or of its successor inside the OpenAI SDK.
_NOT_CONNECTED = {"ConnectError", "ConnectTimeout", "ProxyError"}


class LitellmTransport(Transport):
    """Hands litellm a request in the Chat Completions format, and lets it translate."""

    def __init__(self, endpoint: Endpoint):
        super().__init__(endpoint)
        if is_loopback(endpoint.route.base):
            _exempt_from_proxies(endpoint.route.base)
        self._import = litellm_import()
        self._litellm: ModuleType | None = None

    async def prepare(self) -> None:
        self._litellm = await self._import.result()

    def reader(self) -> "LitellmReader":
        return LitellmReader(self.endpoint.route.service)

    def body(self, prompt: Prompt) -> Json:
        endpoint = self.endpoint
        route = endpoint.route
        messages = [with_accepted_ids(chat_message(message), endpoint) for message in prompt.messages]
        if endpoint.profile.cache_marks:
            for index in prompt.cache_marks:
                messages[index]["cache_control"] = cache_control(prompt)
        name = f"openai/responses/{route.model}" if route.asks_for_responses else route.name
        body = {"model": name, "messages": messages, **common_fields(endpoint, prompt)}
        body |= endpoint.provider_fields(prompt)
        if route.asks_for_responses:
            # The provider would otherwise keep the user's code, and the reasoning would not come back.
            body["store"] = False
            body["extra_body"] = {"include": ["reasoning.encrypted_content"]}
        if route.provider == OLLAMA:
            body["num_ctx"] = endpoint.profile.context_window
        return body

    async def events(self, body: Json, prompt: Prompt) -> AsyncGenerator[Json]:
        assert self._litellm
        stream = None
        try:
            # litellm changes what it is given, so it gets a copy.
            stream = await self._litellm.acompletion(**self._options() | valid_copy(body))
            async for chunk in stream:
                for choice in chunk.choices[:1]:
                    yield {"choices": [_choice(choice, stream)]}
        except Exception as error:
            raise _translated(error, is_streaming=stream is not None) from error
        finally:
            if stream is not None:
                await stream.aclose()
        yield {"usage": _usage(stream), "service_tier": _service_tier(stream)}

    def _options(self) -> Json:
        route = self.endpoint.route
        options: Json = {
            # The caller limits silence, with a clearer message.
            "timeout": httpx.Timeout(86_400, connect=_CONNECT_SECONDS),
            "max_retries": 0,
            "num_retries": 0,
            "drop_params": True,
        }
        if self.endpoint.extra_headers:
            options["extra_headers"] = dict(self.endpoint.extra_headers)
        if route.address:
            has_own_paths = route.provider in (OLLAMA, "anthropic")
            options["api_base"] = route.address.removesuffix("/v1") if has_own_paths else route.address
        # A token travels in another header, which litellm sets when it finds the token itself.
        if (route.address or route.key) and route.key_variable != "ANTHROPIC_AUTH_TOKEN":
            # Given no key, litellm would send a server whichever it finds in the environment.
            options["api_key"] = route.key or "none"
        if route.address and route.service.transport == "chat" and self.endpoint.effort:
            # It is otherwise dropped for a model that litellm has not heard of.
            options["allowed_openai_params"] = ["reasoning_effort"]
        return options


class LitellmReader(ChatReader):
    """Also keeps the fields in which litellm carries other protocols' reasoning."""

    def __init__(self, provider: Provider):
        super().__init__(provider)
        self._thinking: list[Json] = []
        self._items: list[Json] = []
        self._signatures: list[str] = []

    def read_delta(self, delta: Json) -> None:
        super().read_delta(delta)
        self._thinking += delta.get("thinking_blocks", ())
        self._items += delta.get("reasoning_items", ())
        self._signatures += delta.get("provider_specific_fields", {}).get("thought_signatures") or ()

    def extras(self) -> Json:
        extras: Json = {
            "thinking_blocks": list(_signed_blocks(self._thinking)),
            "reasoning_items": self._items,
        }
        if not any(extras.values()):
            extras = super().extras()
        if self._signatures:
            extras["provider_specific_fields"] = {"thought_signatures": self._signatures}
        return extras


def _exempt_from_proxies(address: str) -> None:
    """litellm's clients take their proxy from the environment alone."""
    host = urlsplit(address).hostname or ""
    exempt = os.environ.get("no_proxy") or os.environ.get("NO_PROXY") or ""
    if exempt != "*" and host not in exempt.split(","):
        set_for_library("no_proxy", f"{exempt},{host}".removeprefix(","))


def _choice(choice: Any, stream: Any) -> Json:
    wire: Json = {"delta": choice.delta.model_dump(exclude_none=True, warnings=False)}
    # On most routes litellm makes up an ending for a stream that just stops.
    if stream.received_finish_reason or stream.intermittent_finish_reason:
        wire["finish_reason"] = choice.finish_reason
    fields = getattr(choice, "provider_specific_fields", None) or {}
    wire["native_finish_reason"] = fields.get("native_finish_reason")
    return wire


def _usage(stream: Any) -> Json | None:
    # These are the chunks as they came; the usage that ends the stream is litellm's own work.
    reports = [getattr(chunk, "usage", None) for chunk in reversed(stream.chunks)]
    report = next((report for report in reports if report and report.prompt_tokens), None)
    if report is None:
        return None
    usage: Json = report.model_dump(exclude_none=True, warnings=False)
    # In Anthropic's format, litellm has already put zeros and guesses in place of missing fields.
    if sent := getattr(stream.completion_stream, "_cumulative_usage", None):
        usage["prompt_tokens_details"] = {
            "cached_tokens": sent.get("cache_read_input_tokens"),
            "cache_write_tokens": sent.get("cache_creation_input_tokens"),
        }
        thinking = (sent.get("output_tokens_details") or {}).get("thinking_tokens")
        usage["completion_tokens_details"] = {"reasoning_tokens": thinking}
    return usage


def _service_tier(stream: Any) -> str | None:
    return next(filter(None, (getattr(chunk, "service_tier", None) for chunk in stream.chunks)), None)


def _signed_blocks(pieces: list[Json]) -> Iterator[Json]:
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


def _translated(error: Exception, is_streaming: bool) -> Exception:
    causes = list(_causes(error))
    for cause in causes:
        if type(cause).__name__ in _NOT_CONNECTED:
            return UnreachableError(str(cause) or "no answer")
    # The names of litellm's classes, and the codes of their causes, say what kind of error it is.
    kinds = " ".join(f"{type(cause).__name__} {getattr(cause, 'code', '')}" for cause in causes)
    body = f"{error}\n Original exception: {kinds} {' '.join(map(str, causes[1:]))}"
    # Gemini's request goes out only when its stream is first read, so a refusal can come while streaming.
    for cause in causes:
        if type(cause).__name__ == "HTTPStatusError":
            response = cause.response  # type: ignore[attr-defined]
            return RefusedError(response.status_code, body, response.headers.get("retry-after", ""))
    if any(base.__name__ == "TransportError" for cause in causes for base in type(cause).__mro__):
        return BrokenStreamError(str(error))
    # litellm gives this class, with a status of 500, to any exception that it did not foresee.
    if is_streaming or type(error).__name__ == "APIConnectionError":
        return RefusedError(None, body, in_stream=is_streaming)
    return RefusedError(getattr(error, "status_code", None), body)


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    seen = set()
    while error is not None and id(error) not in seen:
        seen.add(id(error))
        yield error
        error = error.__cause__ or error.__context__
