"""Chooses the lines of the failures that fit a cap: every failure's essentials before any one's details."""

from collections.abc import Sequence

from agent.core.tokens import count_tokens
from agent.testing.logs.grouping import Entry, entries
from agent.testing.logs.lines import clip
from agent.testing.logs.trace import ESSENTIAL, Line, Problem

_COUNT_TOKENS = 10
_LEAST_ENTRY_TOKENS = 4


def fit(problems: Sequence[Problem], cap: int) -> str:
    listed = list(entries(problems))
    # More entries than this could not be shown even by name.
    kept = sorted(range(len(listed)), key=lambda index: listed[index].rank)[: cap // _LEAST_ENTRY_TOKENS]
    page = _Page([listed[index] for index in sorted(kept)], cap - _COUNT_TOKENS)
    page.fill()
    lines = page.lines()
    if missing := len(problems) - len(page.chosen):
        lines.append(f"[{missing} more not listed]")
    return "\n".join(lines)


class _Page:
    def __init__(self, listed: list[Entry], room: int):
        self._entries = listed
        self._room = room
        self._width = max(room // min(len(listed) + 2, 8), 20)
        self.chosen: dict[int, list[Line]] = {}

    def fill(self) -> None:
        firsts = [index for index, entry in enumerate(self._entries) if not entry.rank]
        # Where the essentials alone overflow, a quarter of the room goes to naming the rest.
        crowded = sum(self._cost(index, self._essentials(index)) for index in firsts) > self._room
        spare = self._room // 4 if crowded else 0
        for index in firsts:
            self._take(index, self._essentials(index), spare)
        for index in firsts:
            if index not in self.chosen:
                self._take(index, [] if self._entries[index].title else self._essentials(index))
        offers = [(entry.rank, index, -1) for index, entry in enumerate(self._entries) if entry.rank]
        for index, entry in enumerate(self._entries):
            offers += [(entry.rank + line.rank, index, n) for n, line in enumerate(entry.lines) if line.rank]
        cut = set()
        for _, index, n in sorted(offers):
            if n < 0:
                self._take(index, self._essentials(index))
            elif (
                index in self.chosen
                and index not in cut
                and not self._take(index, [self._entries[index].lines[n]])
            ):
                cut.add(index)  # A diff with a hole in it would mislead.

    def _essentials(self, index: int) -> list[Line]:
        return [line for line in self._entries[index].lines if line.rank == ESSENTIAL]

    def _texts(self, index: int, lines: list[Line], titled: bool) -> list[str]:
        title = self._entries[index].title
        indent = " " if title else ""
        texts = [title] * (titled and bool(title)) + [indent + line.text for line in sorted(lines)]
        return [clip(text, self._width) for text in texts]

    def _cost(self, index: int, lines: list[Line]) -> int:
        return sum(count_tokens(text + "\n") for text in self._texts(index, lines, index not in self.chosen))

    def _take(self, index: int, lines: list[Line], spare: int = 0) -> bool:
        cost = self._cost(index, lines)
        if cost > self._room - spare:
            return False
        self._room -= cost
        self.chosen.setdefault(index, []).extend(lines)
        return True

    def lines(self) -> list[str]:
        return [
            text for index in sorted(self.chosen) for text in self._texts(index, self.chosen[index], True)
        ]
