"""The stretches of a conversation that a fold keeps or drops whole, and their messages.

Roles alternate strictly, and a call is never apart from its result, whatever is dropped.
"""

import json
from dataclasses import dataclass, field, replace
from typing import Any

from agent.context.messages import Message, Piece, Segment
from agent.core.outcome import join_parts
from agent.core.resources import phrases, prompt_text
from agent.core.tokens import count_tokens
from agent.events import Call, Configured, Folded, Notice, Observation, Reply, ToolResult, UserMessage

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
    _rendered: tuple[bool, list[Message]] | None = None

    def add(self, event: ToolResult | Addition) -> None:
        if isinstance(event, ToolResult):
            self.results.append(event)
        else:
            self.additions.append(event)
        self._rendered = None

    def without_thinking(self) -> "Block":
        """Thinking blocks are signed over all that came before, so they cannot outlive a rewrite."""
        if not isinstance(self.lead, Reply) or "thinking_blocks" not in self.lead.extras:
            return self
        extras = {key: value for key, value in self.lead.extras.items() if key != "thinking_blocks"}
        return replace(self, lead=replace(self.lead, extras=extras), _rendered=None)

    def only_lasting(self) -> "Block":
        lasting: list[Addition] = [
            event
            for event in self.additions
            if isinstance(event, UserMessage) or (isinstance(event, Notice) and event.lasting)
        ]
        return self if lasting == self.additions else replace(self, additions=lasting, _rendered=None)

    def messages(self, as_text: bool) -> list[Message]:
        if self._rendered is None or self._rendered[0] != as_text:
            self._rendered = (as_text, self._render(as_text))
        return self._rendered[1]

    def _render(self, as_text: bool) -> list[Message]:
        match self.lead:
            case None:
                return _user([], self.additions)
            case Folded(state=state):
                return [_bridge(), *_user([Piece.of("state", join_parts(state))], self.additions)]
            case Reply(calls=calls) if calls and not as_text:
                return [_assistant(self.lead), *self._tool_messages(calls)]
            case Reply(calls=calls):
                results = [self._result(call, "<tool_response>\n{}\n</tool_response>") for call in calls]
                return [_assistant_in_text(self.lead), *_user(results, self.additions)]

    def _tool_messages(self, calls: tuple[Call, ...]) -> list[Message]:
        spoken = next(
            (n for n, event in enumerate(self.additions) if isinstance(event, UserMessage)),
            len(self.additions),
        )
        pieces = [[self._result(call, "{}")] for call in calls]
        pieces[-1] += map(_piece, self.additions[:spoken])
        messages = [Message.of("tool", p, tool_call_id=c.id) for c, p in zip(calls, pieces, strict=True)]
        if said := _user([], self.additions[spoken:]):
            messages += [_bridge(), *said]
        return messages

    def result_text(self, call: Call) -> str:
        texts = [
            f"[{result.call.name}] {join_parts(result.shown)}" if result.plan else join_parts(result.shown)
            for result in self.results
            if call.id in (result.call.id, result.plan)
        ]
        return "\n".join(filter(None, texts)) or "(no output)"

    def _result(self, call: Call, wrapper: str) -> Piece:
        return Piece.of("results", wrapper.format(self.result_text(call)), call.id)


def system_messages(configured: Configured) -> list[Message]:
    pieces = [Piece.of("system", configured.system)] if configured.system else []
    if configured.model.tool_calls == "text" and configured.tools:
        listing = "\n".join(map(_signature, configured.tools))
        pieces.append(Piece.of("tools", prompt_text("text_calls").format(tools=listing)))
    return [Message.of("system", pieces)] if pieces else []


def schema_tokens(tools: tuple[dict[str, Any], ...]) -> int:
    wire = [{"type": "function", "function": tool} for tool in tools]
    return count_tokens(compact_json(wire)) if tools else 0


def compact_json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def _signature(tool: dict[str, Any]) -> str:
    parameters = tool["parameters"]
    required = parameters.get("required", ())
    names = (name if name in required else f"{name}?" for name in parameters["properties"])
    return f"{tool['name']}({', '.join(names)}): {tool['description']}"


def _piece(event: Addition) -> Piece:
    match event:
        case UserMessage():
            return Piece.of("task", event.text)
        case Notice():
            return Piece.of("task" if event.lasting else "history", event.text, event.topic)
        case Observation():
            return Piece.of("results", join_parts(event.shown), event.source)


def _user(pieces: list[Piece], additions: list[Addition]) -> list[Message]:
    if not pieces and not additions:
        return []
    message = Message.of("user", [*pieces, *map(_piece, additions)])
    if urls := [url for event in additions if isinstance(event, UserMessage) for url in event.images]:
        images = [{"type": "image_url", "image_url": {"url": url}} for url in urls]
        content = [{"type": "text", "text": message.wire["content"]}, *images]
        pictures = Segment("task", _IMAGE_TOKENS * len(images))
        message = Message(message.wire | {"content": content}, (*message.segments, pictures))
    return [message]


def _bridge() -> Message:
    return Message.of("assistant", [Piece.of("state", phrases("state")["bridge"])])


def _assistant(reply: Reply) -> Message:
    functions = [{"name": call.name, "arguments": compact_json(call.arguments)} for call in reply.calls]
    tokens = sum(count_tokens(text) for function in functions for text in function.values())
    calls = [
        {"id": call.id, "type": "function", "function": function, **call.extras}
        for call, function in zip(reply.calls, functions, strict=True)
    ]
    pieces = [Piece.of("history", reply.text), Piece("", Segment("history", tokens + _reasoning(reply)))]
    message = Message.of("assistant", pieces, tool_calls=calls, **reply.extras)
    message.wire["content"] = reply.text if reply.text.strip() else None
    return message


def _assistant_in_text(reply: Reply) -> Message:
    calls = (json.dumps({"name": c.name, "arguments": c.arguments}, ensure_ascii=False) for c in reply.calls)
    text = "\n".join([reply.text, *(f"<tool_call>{call}</tool_call>" for call in calls)]).strip()
    pieces = [Piece.of("history", text or "(no reply)"), Piece("", Segment("history", _reasoning(reply)))]
    return Message.of("assistant", pieces, **reply.extras)


def _reasoning(reply: Reply) -> int:
    """Reasoning takes room in later prompts only where it is sent back."""
    return count_tokens(reply.reasoning) if reply.extras else 0
