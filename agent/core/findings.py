"""What a review finds."""

from dataclasses import dataclass
from typing import Literal

Severity = Literal["high", "medium", "low"]
SEVERITIES: tuple[Severity, ...] = ("high", "medium", "low")
"""The worst first."""


@dataclass(frozen=True)
class ReviewFinding:
    """One defect that a model sees in a change."""

    path: str
    line: int
    """From 1, in the file as it is now."""
    severity: Severity
    text: str
    place_exists: bool = True
    """False if there is no such file or line. The finding is kept, as its words may still be right."""

    @property
    def place(self) -> str:
        return f"{self.path}:{self.line}" + ("" if self.place_exists else " (no such line)")

    def __str__(self) -> str:
        return f"{self.place}: {self.severity}: {self.text}"

    def is_at_least(self, severity: Severity) -> bool:
        return SEVERITIES.index(self.severity) <= SEVERITIES.index(severity)
