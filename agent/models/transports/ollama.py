"""Ollama's own chat protocol. Its Chat Completions endpoint cannot set the window, or forbid a cut prompt."""

import json
from collections.abc import AsyncIterator

import httpx2

from agent.context.messages import Message
from agent.core.accounting import Usage
from agent.models.base import Prompt
from agent.models.transports.base import Json, OpenCall, Reader, count_in, split_image, text_in
from agent.models.transports.chat_format import chat_tools
from agent.models.transports.connection import with_path
from agent.models.transports.http import HttpTransport, parse_event, stream_error

_LEVELS = {"none": "low", "minimal": "low", "xhigh": "high", "max": "high"}


class OllamaTransport(HttpTransport):
    """Speaks /api/chat, which streams one JSON object a line."""

    def url(self) -> str:
        return with_path(self.endpoint.route.base.removesuffix("/v1"), "/api/chat")

    def reader(self) -> "OllamaReader":
        return OllamaReader()

    async def decode(self, response: httpx2.Response) -> AsyncIterator[Json]:
        # Reading by lines would also split at the Unicode line separators that a JSON string may hold.
        pending = ""
        async for text in response.aiter_text():
            *lines, pending = (pending + text).split("\n")
            for line in filter(str.strip, lines):
                yield parse_event(line)
        if pending.strip():
            yield parse_event(pending)

    def body(self, prompt: Prompt) -> Json:
        endpoint = self.endpoint
        options = endpoint.sampling("temperature", "top_p", "seed")
        options["num_predict"] = prompt.completion_limit(endpoint.profile)
        if prompt.stop:
            options["stop"] = list(prompt.stop)
        if endpoint.profile.context_window:
            options["num_ctx"] = endpoint.profile.context_window
        tool_names = {call.id: call.name for message in prompt.messages for call in message.calls}
        body: Json = {
            "model": endpoint.route.model,
            "messages": [_message(message, tool_names) for message in prompt.messages],
            "stream": True,
            # A prompt that is too long is then refused, and can be folded. Ollama would cut it silently.
            "truncate": False,
            "shift": False,
            "options": options,
        }
        if prompt.tools:
            body["tools"] = chat_tools(prompt.tools)
        if endpoint.effort and "gpt-oss" in endpoint.route.model:
            # This family takes one of three levels, and cannot stop thinking. All others take a switch.
            body["think"] = _LEVELS.get(endpoint.effort, endpoint.effort)
        elif endpoint.effort:
            body["think"] = endpoint.effort != "none"
        return body


def _message(message: Message, tool_names: dict[str, str]) -> Json:
    wire: Json = {"role": message.role, "content": message.text}
    if message.images:
        wire["images"] = [split_image(url)[1] for url in message.images]
    if message.answers:
        wire["tool_call_id"] = message.answers
        wire["tool_name"] = tool_names.get(message.answers, "")
    if message.calls:
        wire["tool_calls"] = [
            {"id": call.id, "function": {"name": call.name, "arguments": call.arguments}}
            for call in message.calls
        ]
    if message.reasoning and "reasoning_content" in message.reasoning.fields:
        wire["thinking"] = message.reasoning.fields["reasoning_content"]
    return wire


class OllamaReader(Reader):
    """Joins the lines of one reply. Each call comes whole."""

    def read(self, event: Json) -> None:
        if event.get("error"):
            raise stream_error({"message": event["error"]})
        message = event.get("message") or {}
        self.add_reasoning(message.get("thinking"))
        self.add_text(message.get("content"))
        for call in message.get("tool_calls") or ():
            function = call["function"]
            arguments = json.dumps(function.get("arguments") or {}, ensure_ascii=False)
            self.calls.append(OpenCall(text_in(call, "id"), text_in(function, "name"), [arguments]))
        if event.get("done"):
            self.is_finished = True
            self.cut_short = event.get("done_reason") == "length"
            if prompt := count_in(event, "prompt_eval_count"):
                self.usage = Usage(prompt, count_in(event, "eval_count") or 0)

    def extras(self) -> Json:
        return {"reasoning_content": self.reasoning}
