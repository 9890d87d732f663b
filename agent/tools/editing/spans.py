"""Finds a long passage from its two ends."""

from itertools import islice

from agent.code.syntax.definitions import definitions
from agent.core.errors import ToolError
from agent.core.outcome import split_lines
from agent.tools.editing.edits import ELISION, Span
from agent.tools.editing.matching import Match, PlaceError, ambiguous, line_offset, occurrences
from agent.tools.editing.raw_bytes import Replacement

_MOST_CANDIDATES = 9


def match_span(name: str, text: str, span: Span) -> Match:
    head, tail = _ends(span)
    starts = list(islice(occurrences(text, head), _MOST_CANDIDATES))
    if not starts:
        raise ToolError(f"The text before {ELISION} was not found in {name}.")
    if len(starts) > 1:
        raise ambiguous(span, [text.count("\n", 0, start) for start in starts])
    start = starts[0]
    tail_start = text.find(tail, start + len(head))
    if tail_start < 0:
        raise ToolError(f"The text after {ELISION} was not found after its start in {name}.")
    end = tail_start + len(tail)
    rival = text.find(tail, end, _end_of_doubt(name, text, start, end))
    if rival >= 0:
        lines = [text.count("\n", 0, position + len(tail) - 1) for position in (tail_start, rival)]
        raise PlaceError(
            f"The span could end at line {lines[0] + 1} or {lines[1] + 1}. Give more of its end.",
            [range(max(line - 1, 0), line + 2) for line in lines],
        )
    if ELISION in span.new and ELISION not in text[start:end]:
        raise ToolError(f"new must be written out whole, without {ELISION}.")
    return Match(Replacement(start, end, span.new))


def _ends(span: Span) -> tuple[str, str]:
    head, _, tail = span.old.partition(ELISION)
    if not (head.strip() and tail.strip()) or ELISION in tail:
        raise ToolError(f"Give the span's first words, {ELISION} once, and its last words.")
    # A closing brace is told from the others by its indentation, so the line break before it is kept.
    last_line = tail.lstrip(" ")
    if last_line.startswith("\n") and not any(character.isalnum() for character in last_line):
        return head.rstrip(), "\n" + last_line.lstrip("\n")
    return head.rstrip(), tail.lstrip()


def _end_of_doubt(name: str, text: str, start: int, end: int) -> int:
    """How far a second match of the span's end could be the one meant: to the end of its definition."""
    first_line = text.count("\n", 0, start) + 1
    last_line = text.count("\n", 0, end - 1) + 1
    around_end = [found for found in definitions(name, text) if found.start <= last_line <= found.end]
    if not around_end:
        return len(text)
    around_both = [found for found in around_end if found.start <= first_line]
    limit = around_both[-1] if around_both else around_end[0]
    return line_offset(split_lines(text), limit.end)
