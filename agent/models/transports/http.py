"""The part that the direct transports share: post a JSON body, and stream the JSON events that answer it."""

import json
from abc import abstractmethod
from collections.abc import AsyncGenerator, AsyncIterator
from functools import cached_property

import httpx2

from agent.models.base import Prompt
from agent.models.transports.base import (
    BrokenStreamError,
    Json,
    RefusedError,
    Transport,
    UnreachableError,
)
from agent.models.transports.connection import CONNECT_ERRORS, SETUP_ERRORS, Connection
from agent.models.unicode import valid_text

# Stands for the `[DONE]` line with which OpenAI's streams end.
END_OF_STREAM: Json = {"type": "end_of_stream"}

_CONNECT_SECONDS = 5
# Long enough to outlast most tool calls, which saves the next request a TLS handshake.
_KEEP_ALIVE_SECONDS = 30
_LARGEST_EVENT_BYTES = 32_000_000
_LONGEST_ERROR_BYTES = 100_000


class HttpTransport(Transport):
    """A transport that talks to the provider itself."""

    @abstractmethod
    def url(self) -> str: ...

    def key_headers(self) -> dict[str, str]:
        key = self.endpoint.route.key
        return {"Authorization": f"Bearer {key}"} if key else {}

    async def decode(self, response: httpx2.Response) -> AsyncIterator[Json]:
        """Reads server-sent events."""
        # Small servers often label their stream as plain text, or not at all.
        response.headers["content-type"] = "text/event-stream"
        async for event in httpx2.EventSource(response, _LARGEST_EVENT_BYTES):
            if event.data == "[DONE]":
                yield END_OF_STREAM
            elif event.data:
                yield parse_event(event.data)

    async def events(self, body: Json, prompt: Prompt) -> AsyncGenerator[Json]:
        content = valid_text(json.dumps(body, ensure_ascii=False, separators=(",", ":"))).encode()
        try:
            async with self._client.stream(
                "POST", self.url(), content=content, headers=self._headers(prompt)
            ) as response:
                await _raise_if_refused(response)
                response.encoding = "utf-8"
                if _media_type(response) == "application/json":
                    # The server does not stream, or reports an error under HTTP 200.
                    yield parse_event((await response.aread()).decode(errors="replace"))
                    return
                async for event in self.decode(response):
                    yield event
        except CONNECT_ERRORS as error:
            raise UnreachableError(self._connection.describe_failure(error)) from error
        except httpx2.HTTPError as error:
            raise BrokenStreamError(str(error)) from error

    def _headers(self, prompt: Prompt) -> httpx2.Headers:
        headers = httpx2.Headers({"Content-Type": "application/json"})
        headers.update(self.key_headers())
        headers.update(self.endpoint.provider_headers(prompt))
        headers.update(self.endpoint.extra_headers)
        return headers

    @property
    def _connection(self) -> Connection:
        return Connection(self.endpoint.route.base)

    @cached_property
    def _client(self) -> httpx2.AsyncClient:
        try:
            return httpx2.AsyncClient(
                # The caller limits silence, with a clearer message.
                timeout=httpx2.Timeout(None, connect=_CONNECT_SECONDS),
                limits=httpx2.Limits(keepalive_expiry=_KEEP_ALIVE_SECONDS),
                **self._connection.client_options(),
            )
        except SETUP_ERRORS as error:
            raise UnreachableError(self._connection.describe_failure(error)) from error


def parse_event(text: str) -> Json:
    try:
        event = json.loads(text, strict=False)
    except (ValueError, RecursionError):
        event = None
    if not isinstance(event, dict):
        raise BrokenStreamError(f"it sent {text[:80]!r}, which is not a JSON object")
    return event


def stream_error(error: object) -> RefusedError:
    """For an error that arrives as an event. Some providers put the HTTP status in its code."""
    code = error.get("code") if isinstance(error, dict) else None
    status = code if isinstance(code, int) else None
    return RefusedError(status, json.dumps({"error": error}, ensure_ascii=False), in_stream=True)


def _media_type(response: httpx2.Response) -> str:
    content_type: str = response.headers.get("content-type", "")
    return content_type.partition(";")[0].strip().lower()


async def _raise_if_refused(response: httpx2.Response) -> None:
    if response.is_success and _media_type(response) == "text/html":
        raise RefusedError(response.status_code, "That is a web page. The address usually ends in /v1.")
    if response.is_success:
        return
    if response.is_redirect:
        # Following it would hand the key and the code to an address that the user did not choose.
        target = response.headers.get("location", "another address")
        raise RefusedError(response.status_code, f"It has moved to {target}. Give that as the address.")
    body = b""
    async for piece in response.aiter_bytes():
        body += piece
        if len(body) > _LONGEST_ERROR_BYTES:
            break
    retry_after = response.headers.get("retry-after", "")
    raise RefusedError(response.status_code, body.decode(errors="replace"), retry_after)
