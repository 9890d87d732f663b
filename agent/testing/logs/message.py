"""One error's message, of any length, kept in bounded memory with its lines ranked."""

from typing import NamedTuple

from agent.testing.logs.differences import (
    BOTH_SIDES,
    is_quoted_whole,
    narrow_comparison,
    narrow_pair,
    side_of,
)
from agent.testing.logs.lines import shorten

ESSENTIAL = 0.0
CAUSE = 1.0
LONGEST_KEPT = 1000

_MOST_PLAIN_LINES = 30
_MOST_CHANGED_LINES = 40
_PLAIN_LINES_BESIDE_A_DIFF = 3


class Line(NamedTuple):
    """A line that may be shown, and how much it matters."""

    position: int
    rank: float
    """Lower ranks are the last to be cut."""
    text: str
    side: str = ""
    """Set where the line belongs to one of two values that differ: its sign in a diff, or its label."""


class Message:
    """A headline and its details. The lines that a diff changes matter most, wherever they stand."""

    def __init__(self, position: int, headline: str):
        self.headline = Line(position, CAUSE, narrow_comparison(headline), side_of(headline))
        self._plain: list[Line] = []
        self._changed: list[Line] = []
        self._context: list[Line] = []
        """The lines just before and after changed ones, which say where a change is."""
        self._previous = self.headline

    def add(self, position: int, text: str) -> None:
        if is_quoted_whole(self.headline.text, text):
            return
        side = side_of(text)
        if not side and self._previous.text.endswith((":", ": |-")):
            side = self._previous.side  # A label on a line of its own is followed by its value.
        line = Line(position, CAUSE, text, side)
        if side:
            self._add_changed(line)
        else:
            self._add_plain(line)
        self._previous = line

    def lines(self) -> list[Line]:
        """The headline, then the details in the order in which they were printed."""
        plain = self._plain
        if len(self._changed) > 1 and len(plain) > _MOST_PLAIN_LINES // 3:
            plain = plain[:_PLAIN_LINES_BESIDE_A_DIFF]
        # Where a line is in two lists, the later list gives it its rank.
        lines = (*self._context, *plain, *_narrowed([self.headline, *self._changed]))
        by_position = {line.position: line for line in lines}
        return [_shortened(line) for line in sorted(by_position.values())]

    def _add_changed(self, line: Line) -> None:
        if len(self._changed) >= _MOST_CHANGED_LINES:
            return
        if not self._previous.side:
            self._add_context(self._previous)
        if line.side == BOTH_SIDES:
            line = line._replace(text=narrow_comparison(line.text))
        pair = len(self._changed) // 2 + 1
        self._changed.append(line._replace(rank=CAUSE + pair / 4))

    def _add_plain(self, line: Line) -> None:
        if len(self._plain) < _MOST_PLAIN_LINES:
            rank = CAUSE + (len(self._plain) + 1) / 3
            self._plain.append(Line(line.position, rank, narrow_comparison(line.text)))
        if self._previous.side:
            self._add_context(line)

    def _add_context(self, line: Line) -> None:
        if len(self._context) < 2 * _MOST_CHANGED_LINES:
            self._context.append(line._replace(rank=CAUSE + 1 + len(self._changed) / 4))


def gist(lines: list[Line]) -> str:
    """Of a message's lines, the few that tell this failure from another."""
    headline, *details = lines
    best = sorted(details, key=lambda line: line.rank)[:3]
    return "\n".join(line.text for line in (headline, *sorted(best)))


def _narrowed(lines: list[Line]) -> list[Line]:
    """Sets each long line against its counterpart on the other side, and drops what the two share."""
    sides: dict[str, list[Line]] = {}
    for line in lines:
        if line.side not in ("", BOTH_SIDES) and len(line.text) > LONGEST_KEPT // 6:
            sides.setdefault(line.side, []).append(line)
    if len(sides) != 2:
        return lines
    texts = {}
    for first, second in zip(*sides.values(), strict=False):
        texts[first.position], texts[second.position] = narrow_pair(first.text, second.text)
    return [line._replace(text=texts.get(line.position, line.text)) for line in lines]


def _shortened(line: Line) -> Line:
    if len(line.text) <= LONGEST_KEPT:
        return line
    return line._replace(text=shorten(line.text, LONGEST_KEPT))
