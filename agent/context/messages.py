"""A request as a list of messages in no provider's format. Each transport translates them into its own.

Every message knows which part of the bill its tokens belong to.
"""

from collections import Counter
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from agent.core.accounting import Split
from agent.core.tokens import count_tokens
from agent.events import Call

Role = Literal["system", "user", "assistant", "tool"]
PromptPart = Literal["system", "tools", "task", "state", "history", "results"]
# What a chat template spends on a message's role and delimiters.
FRAMING_TOKENS = 4


@dataclass(frozen=True)
class Segment:
    """A number of tokens, and what they are spent on."""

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
class Reasoning:
    """What a model thought while it wrote a reply, in the form in which its provider wants it back."""

    origin: str
    """The model that wrote it. No other is sent it: a provider refuses another's fields and signatures."""
    fields: dict[str, Any]
    tokens: int = 0
    """The room that it takes in a prompt. Much of it may be hidden from us."""


@dataclass(frozen=True)
class Message:
    """One message of a conversation."""

    role: Role
    text: str
    images: tuple[str, ...] = ()
    """As data URLs."""
    calls: tuple[Call, ...] = ()
    answers: str = ""
    """For a tool's message, the id of the call that it is the result of."""
    reasoning: Reasoning | None = None
    segments: tuple[Segment, ...] = field(default=(), compare=False)

    @property
    def tokens(self) -> int:
        return sum(segment.tokens for segment in self.segments)

    @staticmethod
    def of(role: Role, pieces: list[Piece], **fields: Any) -> "Message":
        segments = [piece.segment for piece in pieces]
        segments[0] = replace(segments[0], tokens=segments[0].tokens + FRAMING_TOKENS)
        text = "\n\n".join(piece.text for piece in pieces if piece.text)
        return Message(role, text, segments=tuple(segments), **fields)


@dataclass(frozen=True)
class Request:
    """All that a model is shown in one turn."""

    messages: tuple[Message, ...]
    tools: tuple[dict[str, Any], ...] = ()
    tool_tokens: int = 0
    cache_marks: tuple[int, ...] = ()

    @property
    def tokens(self) -> int:
        return self.tool_tokens + sum(message.tokens for message in self.messages)

    @property
    def reasoning_tokens(self) -> int:
        return sum(message.reasoning.tokens for message in self.messages if message.reasoning)

    @property
    def segments(self) -> list[Segment]:
        """In the order in which providers cache them."""
        segments = [Segment("tools", self.tool_tokens)]
        for message in self.messages:
            segments += message.segments
        return segments

    @property
    def split(self) -> Split:
        totals: Counter[str] = Counter()
        for segment in self.segments:
            totals[segment.part] += segment.tokens
        return Split(**totals)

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
