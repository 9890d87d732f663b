"""OpenAI's Chat Completions, which most providers and nearly all self-hosted servers speak."""

from agent.context.messages import Message
from agent.models.base import Prompt
from agent.models.transports.base import Endpoint, Json, cache_control
from agent.models.transports.chat_format import chat_message, chat_tools
from agent.models.transports.chat_reader import ChatReader
from agent.models.transports.connection import with_path
from agent.models.transports.http import HttpTransport

# Reasoning that was recorded under another protocol means nothing in this one.
_FOREIGN_REASONING = ("thinking_blocks", "reasoning_items", "provider_specific_fields")
_PLAIN_REASONING = ("reasoning_content", "reasoning")


class ChatTransport(HttpTransport):
    """Speaks Chat Completions, with each provider's habits taken from the table of providers."""

    def url(self) -> str:
        return with_path(self.endpoint.route.base, "/chat/completions")

    def reader(self) -> ChatReader:
        return ChatReader(self.endpoint.route.service)

    def body(self, prompt: Prompt) -> Json:
        endpoint = self.endpoint
        service = endpoint.route.service
        messages = [self._message(message) for message in prompt.messages]
        if endpoint.profile.cache_marks:
            for index in prompt.cache_marks:
                _mark(messages[index], prompt)
        body = {
            "model": endpoint.route.model,
            "messages": messages,
            **common_fields(endpoint, prompt),
            **endpoint.provider_fields(prompt),
        }
        if prompt.grammar and endpoint.takes_grammar:
            body["grammar"] = prompt.grammar
        if endpoint.verbosity:
            body["verbosity"] = endpoint.verbosity
        if endpoint.effort in service.effort_fields:
            body |= service.effort_fields[body.pop("reasoning_effort")]
        return {
            service.renamed_fields.get(name, name): value
            for name, value in body.items()
            if name not in service.refused_fields
        }

    def _message(self, message: Message) -> Json:
        wire = with_accepted_ids(chat_message(message), self.endpoint)
        for name in _FOREIGN_REASONING:
            wire.pop(name, None)
        for call in wire.get("tool_calls", ()):
            call.pop("provider_specific_fields", None)
        if message.role == "assistant":
            self._adapt_reasoning(wire)
        return wire

    def _adapt_reasoning(self, wire: Json) -> None:
        habit = self.endpoint.route.service.reasoning_return
        if habit == "as_received":
            return
        reasoning = "".join(wire.pop(name, "") for name in _PLAIN_REASONING)
        if habit == "required":
            # Even a message that Farthing wrote, or one from another model, must have the field.
            wire["reasoning_content"] = reasoning or " "
        elif habit == "as_content" and reasoning:
            parts: list[Json] = [{"type": "thinking", "thinking": [{"type": "text", "text": reasoning}]}]
            if wire["content"]:
                parts.append({"type": "text", "text": wire["content"]})
            wire["content"] = parts


def common_fields(endpoint: Endpoint, prompt: Prompt) -> Json:
    """The fields that are the same whether the request goes out directly or through litellm."""
    fields: Json = {
        "max_tokens": prompt.completion_limit(endpoint.profile),
        "stream": True,
        "stream_options": {"include_usage": True},
        **endpoint.profile.sampling,
    }
    if prompt.stop:
        fields["stop"] = list(prompt.stop)
    if prompt.tools:
        fields["tools"] = chat_tools(prompt.tools)
        if not prompt.parallel_tool_calls:
            fields["parallel_tool_calls"] = False
    return fields


def with_accepted_ids(wire: Json, endpoint: Endpoint) -> Json:
    if "tool_call_id" in wire:
        wire["tool_call_id"] = endpoint.call_id(wire["tool_call_id"])
    for call in wire.get("tool_calls", ()):
        call["id"] = endpoint.call_id(call["id"])
    return wire


def _mark(wire: Json, prompt: Prompt) -> None:
    """Gateways to Claude take a cache mark on a part of the content."""
    if isinstance(wire["content"], str):
        wire["content"] = [{"type": "text", "text": wire["content"]}]
    if wire["content"]:
        wire["content"][-1]["cache_control"] = cache_control(prompt)
