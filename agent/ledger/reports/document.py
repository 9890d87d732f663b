"""What a report is made of. All text is bare: each format escapes it in its own way."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

FOLD_MARK = "▼"
# Okabe and Ito's palette, whose colours stay apart for colour-blind readers.
PART_COLOURS = {
    "system": "#999999",
    "tools": "#56b4e9",
    "task": "#009e73",
    "state": "#cc79a7",
    "history": "#0072b2",
    "results": "#e69f00",
}


@dataclass(frozen=True)
class Facts:
    """Named values, one to a line."""

    title: str
    pairs: Sequence[tuple[str, str]]


@dataclass(frozen=True)
class Table:
    """Rows of cells under headings, with a note below."""

    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[str]]
    text: Sequence[int] = (0,)
    """The columns that hold words. The others hold figures."""
    note: str = ""


@dataclass(frozen=True)
class Remark:
    """A sentence on its own."""

    text: str


@dataclass(frozen=True)
class Curve:
    """Prompt tokens by request and part."""

    title: str
    turns: list[int]
    parts: dict[str, list[int]]
    folded: list[bool]

    @property
    def heights(self) -> list[int]:
        return [sum(column) for column in zip(*self.parts.values(), strict=True)]

    def thinned(self, most: int) -> "Curve":
        """With at most this many bars. Neighbouring requests share one, which shows the tallest of them."""
        heights = self.heights
        requests = len(heights)
        bars = min(requests, most)
        groups = [range(bar * requests // bars, (bar + 1) * requests // bars) for bar in range(bars)]
        kept = [max(group, key=lambda at: heights[at]) for group in groups]
        return Curve(
            self.title,
            [self.turns[at] for at in kept],
            {part: [values[at] for at in kept] for part, values in self.parts.items()},
            [any(self.folded[at] for at in group) for group in groups],
        )


Section = Facts | Table | Remark | Curve


@dataclass(frozen=True)
class Report:
    """What a command has to say: sections for people, and data for `--json`."""

    sections: list[Section]
    data: dict[str, Any] = field(default_factory=dict)
