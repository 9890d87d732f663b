"""A model behind an API, called through litellm."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any

import httpx

from agent.events import Delta, ModelProfile
from agent.models.base import Completion, Prompt, TransientError
from agent.models.failures import classify
from agent.models.library import litellm_import
from agent.models.routes import COMPATIBLE, OLLAMA, Route
from agent.models.stream import StreamReader
from agent.models.unicode import valid_copy

_CONNECT_SECONDS = 5


class RemoteModel:
    def __init__(self, profile: ModelProfile, route: Route, timeout: float):
        self.profile = profile
        self._route = route
        self._timeout = timeout
        self._has_answered = False

    async def complete(self, prompt: Prompt, on_delta: Callable[[Delta], None]) -> Completion:
        litellm = await litellm_import().result()
        stream = await self._step(litellm.acompletion(**self._request(prompt)))
        reader = StreamReader(stream)
        try:
            while (chunk := await self._step(anext(stream, None), streaming=True)) is not None:
                self._has_answered = True
                for delta in reader.add(chunk):
                    on_delta(delta)
        finally:
            await stream.aclose()
        if not reader.is_finished:
            raise TransientError(f"The reply from {self._route.place} broke off.")
        return reader.completion()

    async def _step(self, step: Awaitable[Any], streaming: bool = False) -> Any:
        """The limit is on silence, so that a slow model may take as long as its reply needs."""
        try:
            async with asyncio.timeout(self._timeout):
                return await step
        except TimeoutError:
            raise TransientError(
                f"{self._route.place} sent nothing for {self._timeout:g} s (the request_timeout setting)."
            ) from None
        except Exception as error:
            failure = classify(error, self._route, self._has_answered, streaming)
            # A server that says it is busy has answered too.
            self._has_answered |= isinstance(failure, TransientError)
            raise failure from None

    def _request(self, prompt: Prompt) -> dict[str, Any]:
        profile, route = self.profile, self._route
        request = {
            "model": route.name,
            # Copies, since litellm changes what it is given.
            "messages": valid_copy(prompt.messages),
            "max_tokens": prompt.completion_limit(profile),
            "stream": True,
            "stream_options": {"include_usage": True},
            # Later than our own limit, whose message is clearer.
            "timeout": httpx.Timeout(self._timeout + 1, connect=_CONNECT_SECONDS),
            "max_retries": 0,
            "num_retries": 0,
            "drop_params": True,
            **profile.sampling,
        }
        for at in prompt.cache_marks if profile.cache_marks else ():
            request["messages"][at]["cache_control"] = {"type": "ephemeral"}
        if prompt.tools:
            request["tools"] = [{"type": "function", "function": tool} for tool in valid_copy(prompt.tools)]
            if not prompt.parallel_tool_calls:
                request["parallel_tool_calls"] = False
        return request | (self._server_options() if route.address else {})

    def _server_options(self) -> dict[str, Any]:
        route = self._route
        assert route.address
        # Given no key, litellm would send whichever it finds in the environment.
        options: dict[str, Any] = {"api_base": route.address, "api_key": route.key or "none"}
        if route.key_variable == "ANTHROPIC_AUTH_TOKEN":
            # It travels in another header, which litellm sets when it finds the token itself.
            del options["api_key"]
        if route.provider in (OLLAMA, "anthropic"):
            options["api_base"] = route.address.removesuffix("/v1")
        if route.provider == OLLAMA:
            options["num_ctx"] = self.profile.context_window
        elif route.provider in COMPATIBLE and "reasoning_effort" in self.profile.sampling:
            # It is otherwise dropped for a model that litellm has not heard of.
            options["allowed_openai_params"] = ["reasoning_effort"]
        return options
