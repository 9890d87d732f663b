"""The stretches of a conversation that a fold keeps or drops whole, and their messages.

Roles alternate strictly, and a call is never apart from its result, whatever is dropped.
"""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from agent.context.messages import Message, Piece, Segment
from agent.context.reasoning import reasoning_of, without_bound_reasoning
from agent.core.accounting import Usage
from agent.core.outcome import join_parts
from agent.core.resources import phrases, prompt_text
from agent.core.tokens import count_tokens
from agent.events import (
    Call,
    Configured,
    Folded,
    ModelProfile,
    Notice,
    Observation,
    Reply,
    ToolResult,
    UserMessage,
)

Addition = UserMessage | Notice | Observation
# Providers scale a large image down to about this.
_IMAGE_TOKENS = 1600


@dataclass
class Block:
    """The opening message; a layer of state; or a step, which is a reply with its results."""

    step: int
    lead: Reply | Folded | None = None
    results: list[ToolResult] = field(default_factory=list)
    additions: list[Addition] = field(default_factory=list)
    origin: str = ""
    """For a step, the model that wrote the reply."""
    usage: Usage | None = None
    """For a step, what the reply was billed."""
    _rendered: list[Message] = field(default_factory=list)
    _rendered_for: ModelProfile | None = None

    def add(self, event: ToolResult | Addition) -> None:
        if isinstance(event, ToolResult):
            self.results.append(event)
        else:
            self.additions.append(event)
        self._rendered_for = None

    def with_addition(self, event: Addition) -> "Block":
        return replace(self, additions=[*self.additions, event], _rendered_for=None)

    def without_thinking(self) -> "Block":
        """As it is sent once the history before it has been rewritten."""
        if not isinstance(self.lead, Reply):
            return self
        extras = without_bound_reasoning(self.lead.extras)
        if extras == self.lead.extras:
            return self
        return replace(self, lead=replace(self.lead, extras=extras), _rendered_for=None)

    def only_lasting(self) -> "Block":
        lasting: list[Addition] = [
            event
            for event in self.additions
            if isinstance(event, UserMessage) or (isinstance(event, Notice) and event.lasting)
        ]
        return self if lasting == self.additions else replace(self, additions=lasting, _rendered_for=None)

    def messages(self, model: ModelProfile) -> list[Message]:
        """As this model is to see them. They are counted once, and kept until something changes."""
        if self._rendered_for is not model:
            self._rendered = self._render(model)
            self._rendered_for = model
        return self._rendered

    def result_text(self, call: Call) -> str:
        texts = [
            f"[{result.call.name}] {join_parts(result.shown)}" if result.plan else join_parts(result.shown)
            for result in self.results
            if call.id in (result.call.id, result.plan)
        ]
        return "\n".join(filter(None, texts)) or "(no output)"

    def _render(self, model: ModelProfile) -> list[Message]:
        if self.lead is None:
            return _user([], self.additions)
        if isinstance(self.lead, Folded):
            state = Piece.of("state", join_parts(self.lead.state))
            return [_bridge(), *_user([state], self.additions)]
        reply = self.lead if self.origin == model.name else _without_reasoning(self.lead)
        pictured = [result for result in self.results if result.outcome.images and model.vision]
        if reply.calls and model.tool_calls == "native":
            answers = self._tool_messages(reply.calls, pictured)
            return [self._assistant(reply, reply.text, reply.calls), *answers]
        results = [self._result(call, "<tool_response>\n{}\n</tool_response>") for call in reply.calls]
        answers = _user(results, self.additions, pictured)
        return [self._assistant(reply, _with_calls_as_text(reply), ()), *answers]

    def _assistant(self, reply: Reply, text: str, calls: tuple[Call, ...]) -> Message:
        words = Piece.of("history", text)
        call_tokens = sum(
            count_tokens(call.name) + count_tokens(compact_json(call.arguments)) for call in calls
        )
        reasoning = reasoning_of(reply, self.origin, self.usage, words.segment.tokens + call_tokens)
        other_tokens = call_tokens + (reasoning.tokens if reasoning else 0)
        pieces = [words, Piece("", Segment("history", other_tokens))]
        return Message.of("assistant", pieces, calls=calls, reasoning=reasoning)

    def _tool_messages(self, calls: tuple[Call, ...], pictured: list[ToolResult]) -> list[Message]:
        """Notices join the last result. The user's words need a message of their own, after a bridge.

        So do images, which Chat Completions does not take in a result.
        """
        from_user = [index for index, event in enumerate(self.additions) if isinstance(event, UserMessage)]
        first_from_user = min(from_user, default=len(self.additions))
        messages = []
        for call in calls:
            pieces = [self._result(call, "{}")]
            if call is calls[-1]:
                pieces += map(_piece, self.additions[:first_from_user])
            messages.append(Message.of("tool", pieces, answers=call.id))
        if said := _user([], self.additions[first_from_user:], pictured):
            messages += [_bridge(), *said]
        return messages

    def _result(self, call: Call, wrapper: str) -> Piece:
        return Piece.of("results", wrapper.format(self.result_text(call)), call.id)


def system_messages(configured: Configured) -> list[Message]:
    pieces = [Piece.of("system", configured.system)] if configured.system else []
    if configured.model.tool_calls == "text" and configured.tools:
        listing = "\n".join(map(_signature, configured.tools))
        pieces.append(Piece.of("tools", prompt_text("text_calls").format(tools=listing)))
    return [Message.of("system", pieces)] if pieces else []


def schema_tokens(tools: tuple[dict[str, Any], ...]) -> int:
    """Providers do not say how they present tools, so they are counted as they are most often sent."""
    wrapped = [{"type": "function", "function": tool} for tool in tools]
    return count_tokens(compact_json(wrapped)) if tools else 0


def compact_json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def _signature(tool: dict[str, Any]) -> str:
    parameters = tool["parameters"]
    required = parameters.get("required", ())
    names = []
    for name, schema in parameters["properties"].items():
        spelling = name if name in required else f"{name}?"
        if item_fields := schema.get("items", {}).get("properties"):
            spelling += ": [{" + ", ".join(item_fields) + "}]"
        names.append(spelling)
    return f"{tool['name']}({', '.join(names)}): {tool['description']}"


def _piece(event: Addition) -> Piece:
    match event:
        case UserMessage():
            return Piece.of("task", event.text)
        case Notice():
            return Piece.of("task" if event.lasting else "history", event.text, event.topic)
        case Observation():
            return Piece.of("results", join_parts(event.shown), event.source)


def _user(
    pieces: list[Piece], additions: list[Addition], pictured: Sequence[ToolResult] = ()
) -> list[Message]:
    pieces = [*pieces, *map(_caption, pictured), *map(_piece, additions)]
    if not pieces:
        return []
    images = tuple(url for event in additions if isinstance(event, UserMessage) for url in event.images)
    if images:
        pieces.append(Piece("", Segment("task", _IMAGE_TOKENS * len(images))))
    read = tuple(url for result in pictured for url in result.outcome.images)
    return [Message.of("user", pieces, images=read + images)]


def _caption(result: ToolResult) -> Piece:
    """Says which file an image is, and books the image to the call that read it."""
    text = result.outcome.text
    tokens = count_tokens(text) + _IMAGE_TOKENS * len(result.outcome.images)
    return Piece(text, Segment("results", tokens, result.plan or result.call.id))


def _bridge() -> Message:
    """A few words from the assistant, where two messages from the user's side would otherwise meet."""
    return Message.of("assistant", [Piece.of("state", phrases("state")["bridge"])])


def _without_reasoning(reply: Reply) -> Reply:
    calls = tuple(replace(call, extras={}) for call in reply.calls)
    return replace(reply, calls=calls, extras={})


def _with_calls_as_text(reply: Reply) -> str:
    lines = [reply.text]
    for call in reply.calls:
        written = json.dumps({"name": call.name, "arguments": call.arguments}, ensure_ascii=False)
        lines.append(f"<tool_call>{written}</tool_call>")
    return "\n".join(lines).strip() or "(no reply)"
