"""What the readers share."""

import re
from dataclasses import replace
from typing import ClassVar

from agent.core.outcome import Tally
from agent.testing.logs.message import ESSENTIAL
from agent.testing.logs.trace import Problem, Trace

MAX_PROBLEMS = 30_000
_DETAILED_PROBLEMS = 500
_SUMMARY_LINES = 8


class Reader:
    """Collects one runner's failures and counts from the lines of a log."""

    SIGN: ClassVar[str]
    """Matches the start of a line of this runner's. The reader sleeps until a block has one."""
    RUNNER: ClassVar[str] = ""
    """Empty for a reader that is not of one test runner."""

    def __init__(self) -> None:
        self.problems: list[Problem] = []
        self.summary: list[str] = []
        self.counted: int | None = None
        """The failures that the runner itself counted; None until it has."""
        self.last_counted: int | None = None
        """The failures in its last count alone. A log may hold several runs."""
        self.tally: Tally | None = None
        self.stopped_early = False
        self.trace: Trace | None = None
        """The failure being read. While there is one, no other reader is shown a line."""

    def read(self, line: str) -> bool:
        """Takes the next line, and says whether it was this runner's."""
        raise NotImplementedError

    def finish(self) -> None:
        """The output has ended."""
        self.close()

    @property
    def complete(self) -> bool:
        return not self.stopped_early and self.counted == len(self.problems)

    def open(self, trace: Trace) -> None:
        self.close()
        self.trace = trace

    def close(self) -> None:
        if self.trace is not None:
            self.add(self.trace.problem())
        self.trace = None

    def add(self, problem: Problem) -> None:
        if len(self.problems) >= MAX_PROBLEMS:
            self.stopped_early = True
            return
        if len(self.problems) >= _DETAILED_PROBLEMS:
            problem = replace(problem, lines=tuple(line for line in problem.lines if line.rank == ESSENTIAL))
        self.problems.append(problem)

    def summarise(self, line: str, failures: int | None = None) -> None:
        self.close()
        self.summary[_SUMMARY_LINES - 1 :] = [re.sub(" {2,}", " ", line.strip())]
        if failures is not None:
            self.counted = (self.counted or 0) + failures
            self.last_counted = failures

    def count(self, ran: int = 0, skipped: int = 0) -> None:
        so_far = self.tally or Tally()
        self.tally = Tally(max(so_far.ran + ran, 0), so_far.skipped + skipped)


def total(pattern: str, line: str) -> int:
    """The sum of the numbers that the pattern's one group finds."""
    return sum(map(int, re.findall(pattern, line)))
