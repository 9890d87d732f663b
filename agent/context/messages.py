"""A request as a list of messages, each knowing which part of the bill its tokens belong to."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any, Literal

from agent.core.accounting import Split
from agent.core.tokens import count_tokens

PromptPart = Literal["system", "tools", "task", "state", "history", "results"]
# What a chat template spends on a message's role and delimiters.
FRAMING_TOKENS = 4


@dataclass(frozen=True)
class Segment:
    part: PromptPart
    tokens: int
    source: str = ""
    """The call's id for a result; otherwise an observation's source, a notice's topic, or nothing."""


@dataclass(frozen=True)
class Piece:
    """Text on its way into a message."""

    text: str
    segment: Segment

    @staticmethod
    def of(part: PromptPart, text: str, source: str = "") -> "Piece":
        return Piece(text, Segment(part, count_tokens(text), source))


@dataclass(frozen=True)
class Message:
    wire: dict[str, Any]
    """In OpenAI's format."""
    segments: tuple[Segment, ...] = field(compare=False)

    @property
    def tokens(self) -> int:
        return sum(segment.tokens for segment in self.segments)

    @staticmethod
    def of(role: str, pieces: list[Piece], **fields: Any) -> "Message":
        first, *rest = (piece.segment for piece in pieces)
        framed = Segment(first.part, first.tokens + FRAMING_TOKENS, first.source)
        content = "\n\n".join(piece.text for piece in pieces if piece.text)
        return Message({"role": role, "content": content, **fields}, (framed, *rest))


@dataclass(frozen=True)
class Request:
    messages: tuple[Message, ...]
    tools: tuple[dict[str, Any], ...] = ()
    tool_tokens: int = 0
    cache_marks: tuple[int, ...] = ()

    @property
    def tokens(self) -> int:
        return self.tool_tokens + sum(message.tokens for message in self.messages)

    @property
    def segments(self) -> list[Segment]:
        """In the order in which providers cache them."""
        return [Segment("tools", self.tool_tokens), *(s for m in self.messages for s in m.segments)]

    @property
    def split(self) -> Split:
        totals: Counter[str] = Counter()
        for segment in self.segments:
            totals[segment.part] += segment.tokens
        return Split(**totals)

    @property
    def wire(self) -> list[dict[str, Any]]:
        return [message.wire for message in self.messages]

    def shared_tokens(self, earlier: "Request | None") -> int:
        """The tokens of the leading messages that `earlier` had too: what a cache could serve."""
        if earlier is None or earlier.tools != self.tools:
            return 0
        shared = self.tool_tokens
        for mine, theirs in zip(self.messages, earlier.messages, strict=False):
            if mine is not theirs and mine != theirs:
                break
            shared += mine.tokens
        return shared
