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
    title: str
    pairs: Sequence[tuple[str, str]]


@dataclass(frozen=True)
class Table:
    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[str]]
    text: Sequence[int] = (0,)
    """The columns that hold words. The others hold figures."""
    note: str = ""


@dataclass(frozen=True)
class Remark:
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
        """With the tallest of each run of requests standing for the run, and its folds."""
        heights, count = self.heights, min(len(self.turns), most)
        runs = [range(at * len(heights) // count, (at + 1) * len(heights) // count) for at in range(count)]
        kept = [max(run, key=heights.__getitem__) for run in runs]
        return Curve(
            self.title,
            [self.turns[at] for at in kept],
            {part: [values[at] for at in kept] for part, values in self.parts.items()},
            [any(self.folded[at] for at in run) for run in runs],
        )


Section = Facts | Table | Remark | Curve


@dataclass(frozen=True)
class Report:
    sections: list[Section]
    data: dict[str, Any] = field(default_factory=dict)
    """The same for scripts."""
