"""Chooses the lines of the failures that fit a cap: every failure's essentials before any one's details."""

from collections.abc import Sequence
from typing import NamedTuple

from agent.core.tokens import count_tokens
from agent.testing.logs.grouping import Entry, entries
from agent.testing.logs.lines import clip
from agent.testing.logs.message import ESSENTIAL, Line
from agent.testing.logs.trace import Problem

_COUNT_TOKENS = 10
_LEAST_ENTRY_TOKENS = 4


def fit(problems: Sequence[Problem], cap: int) -> str:
    listed = list(entries(problems))
    by_rank = sorted(range(len(listed)), key=lambda index: listed[index].rank)
    # More entries than this could not be shown even by name.
    kept = sorted(by_rank[: cap // _LEAST_ENTRY_TOKENS])
    page = _Page([listed[index] for index in kept], cap - _COUNT_TOKENS)
    page.fill()
    lines = page.lines()
    if missing := len(problems) - len(page.chosen):
        lines.append(f"[{missing} more not listed]")
    return "\n".join(lines)


class _Offer(NamedTuple):
    """Something that may be added once every group of failures has its essentials."""

    rank: float
    entry: int
    lines: list[Line]
    opens_entry: bool


class _Page:
    """The lines chosen so far, and the room that is left."""

    def __init__(self, listed: list[Entry], room: int):
        self.chosen: dict[int, list[Line]] = {}
        self._entries = listed
        self._room = room
        self._width = max(room // min(len(listed) + 2, 8), 20)

    def fill(self) -> None:
        self._add_essentials()
        cut_short = set()
        for offer in self._offers():
            if offer.opens_entry:
                self._take(offer.entry, offer.lines)
            elif offer.entry in self.chosen and offer.entry not in cut_short:
                lines = [line for line in offer.lines if line not in self.chosen[offer.entry]]
                if not self._take(offer.entry, lines):
                    cut_short.add(offer.entry)  # A diff with a hole in it would mislead.

    def lines(self) -> list[str]:
        lines = []
        for index in sorted(self.chosen):
            lines += self._texts(index, self.chosen[index], with_title=True)
        return lines

    def _add_essentials(self) -> None:
        leaders = [index for index, entry in enumerate(self._entries) if not entry.rank]
        wanted = {index: self._essentials(index) for index in leaders}
        if not self._all_fit(wanted):
            wanted = {index: self._barest(index) for index in leaders}
        # Where even those overflow, a quarter of the room goes to naming the rest.
        spare = 0 if self._all_fit(wanted) else self._room // 4
        for index in leaders:
            self._take(index, wanted[index], spare)
        for index in leaders:
            if index not in self.chosen:
                self._take(index, [] if self._entries[index].title else wanted[index])

    def _offers(self) -> list[_Offer]:
        offers = []
        for index, entry in enumerate(self._entries):
            if entry.rank:
                offers.append(_Offer(entry.rank, index, self._essentials(index), opens_entry=True))
            # Lines of one rank, such as the two sides of a difference, are shown together or not at all.
            by_rank: dict[float, list[Line]] = {}
            for line in entry.lines:
                if line.side and line.rank != ESSENTIAL:
                    by_rank.setdefault(line.rank, []).append(line)
                else:
                    offers.append(_Offer(entry.rank + line.rank, index, [line], opens_entry=False))
            for rank, lines in by_rank.items():
                offers.append(_Offer(entry.rank + rank, index, lines, opens_entry=False))
        return sorted(offers, key=lambda offer: (offer.rank, offer.entry))

    def _essentials(self, index: int) -> list[Line]:
        return [line for line in self._entries[index].lines if line.rank == ESSENTIAL]

    def _barest(self, index: int) -> list[Line]:
        """The message and the place where it was raised, without the place in the test."""
        outer = self._entries[index].outer_frame
        return [line for line in self._essentials(index) if line.position != outer]

    def _all_fit(self, wanted: dict[int, list[Line]]) -> bool:
        return sum(self._cost(index, lines) for index, lines in wanted.items()) <= self._room

    def _texts(self, index: int, lines: list[Line], with_title: bool) -> list[str]:
        title = self._entries[index].title
        indent = " " if title else ""
        texts = [indent + line.text for line in sorted(lines)]
        if title and with_title:
            texts.insert(0, title)
        return [clip(text, self._width) for text in texts]

    def _cost(self, index: int, lines: list[Line]) -> int:
        texts = self._texts(index, lines, with_title=index not in self.chosen)
        return sum(count_tokens(text + "\n") for text in texts)

    def _take(self, index: int, lines: list[Line], spare: int = 0) -> bool:
        cost = self._cost(index, lines)
        if cost > self._room - spare:
            return False
        self._room -= cost
        self.chosen.setdefault(index, []).extend(lines)
        return True
