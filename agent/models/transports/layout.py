"""Keeps the order in which a reply's reasoning, text and calls were written.

A reply is stored as one text, a list of calls and a list of reasoning blocks. Anthropic and OpenAI want
them back interleaved as they came, so the order is stored beside them as the reply's `layout`.
"""

from dataclasses import dataclass

from agent.context.messages import Message
from agent.events import Call
from agent.models.transports.base import Json


@dataclass(frozen=True)
class Text:
    """A stretch of a reply's text."""

    text: str
    phase: str | None = None
    """OpenAI's label for it: commentary, or the final answer."""


Part = Json | Text | Call
"""A block of reasoning, a stretch of text, or a call."""


def layout_of(parts: list[Json]) -> list[Json]:
    """`parts` each have a `kind`. Text and calls alone need no layout, since the text always leads."""
    is_needed = any(part["kind"] == "reasoning" or part.get("phase") for part in parts)
    return parts if is_needed else []


def in_order(message: Message, reasoning_field: str) -> list[Part]:
    fields = message.reasoning.fields if message.reasoning else {}
    blocks = list(fields.get(reasoning_field, ()))
    calls = list(message.calls)
    text = message.text
    layout = fields.get("layout", ())
    if sum(slot.get("length", 0) for slot in layout) != len(text):
        layout = _with_text_in_one_piece(layout, len(text))

    parts: list[Part] = []
    for slot in layout:
        if slot["kind"] == "text":
            parts.append(Text(text[: slot["length"]], slot.get("phase")))
            text = text[slot["length"] :]
        elif slot["kind"] == "call" and calls:
            parts.append(calls.pop(0))
        elif slot["kind"] == "reasoning" and blocks:
            parts.append(blocks.pop(0))
    # What has no slot takes the usual order. That is everything, in a reply without a layout.
    parts += [*blocks, Text(text), *calls]
    return [part for part in parts if not isinstance(part, Text) or part.text.strip()]


def _with_text_in_one_piece(layout: list[Json], length: int) -> list[Json]:
    """The text has changed since it came, as when a secret was taken out. It all goes in its first slot."""
    slots = []
    for slot in layout:
        if slot["kind"] == "text":
            slots.append(slot | {"length": length})
            length = 0
        else:
            slots.append(slot)
    return slots
