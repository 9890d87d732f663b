"""The tests' scripted provider, made to serve clients that do not stream as well."""

import json
from typing import Any

from tests.scripted import Provider
from tests.scripted.provider import _Handler


class AnyClientProvider(Provider):
    def __enter__(self) -> "AnyClientProvider":
        super().__enter__()
        self._http.RequestHandlerClass = _WholeReplies
        return self

    def _accept(self, wire_format: Any, body: dict[str, Any]) -> Any:
        return super()._accept(wire_format, body | {"stream": True})


class _WholeReplies(_Handler):
    def _stream(self, events: list[str], fault: str | None) -> None:
        if self.server.provider.requests[-1].get("stream"):
            super()._stream(events, fault)
            return
        chunks = [json.loads(event.removeprefix("data: ")) for event in events[:-1]]
        message: dict[str, Any] = {"role": "assistant", "content": ""}
        for delta in (chunk["choices"][0]["delta"] for chunk in chunks):
            message["content"] += delta.get("content", "")
            for piece in delta.get("tool_calls", ()):
                if "id" in piece:
                    message.setdefault("tool_calls", []).append(piece)
                else:
                    message["tool_calls"][-1]["function"]["arguments"] += piece["function"]["arguments"]
        choice = {"index": 0, "message": message, "finish_reason": chunks[-1]["choices"][0]["finish_reason"]}
        counted = self.server.provider.tally[-1]
        usage = {
            name: getattr(counted, name) for name in ("prompt_tokens", "completion_tokens", "total_tokens")
        }
        self._json(200, chunks[0] | {"object": "chat.completion", "choices": [choice], "usage": usage})
