"""Reads the problems in a check's output, tells the new ones from the old, and puts them briefly."""

import os
import re
from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from agent.core.clipping import clip
from agent.core.tokens import take_lines
from agent.testing.detect import read_or_nothing
from agent.testing.logs.lines import without_escapes

_PATH = r"(?P<path>\S.{0,400}?\.\w{1,8})"
_LINE = r"(?P<line>\d{1,9})"
_ON_ONE_LINE = (
    re.compile(rf"\s*{_PATH}:{_LINE}(?::\d+)*(?::| -) (?P<message>.+)"),  # mypy, pyright, ruff, gcc, go
    re.compile(rf"\s*{_PATH}\({_LINE},\d+\): (?P<message>.+)"),  # tsc
)
_UNDER_FILE = re.compile(rf"\s+{_LINE}:\d+\s+(?P<message>(?:error|warning)\s.+)")  # eslint
_UNDER_MESSAGE = re.compile(rf"\s*--> {_PATH}:{_LINE}:\d+")  # rustc, ruff's full form
_NO_ERROR = re.compile(r"(?:warning|note|information|hint)\b", re.IGNORECASE)
_SEVERITY = re.compile(r"^error:?\s+|\[\*\] ")
_LINE_NUMBER = re.compile(r"(?<=line )\d+|(?<=:)\d+")
_LONGEST_LINE = 2000
_LONGEST_MESSAGE = 300
_PLACES_SHOWN = 5


@dataclass(frozen=True)
class Problem:
    """One complaint about one line."""

    path: str
    """From the root, if the file is there. Otherwise as it was printed."""
    line: int
    message: str
    source: str = ""
    """The text of the line, by which the problem is known again after it has moved."""

    @property
    def gist(self) -> str:
        """A message may name another line, which moves too."""
        return _LINE_NUMBER.sub("", self.message)


def read_problems(output: str, root: Path, folder: Path) -> list[Problem]:
    """Errors only. `folder` is where the check ran."""

    @cache
    def locate(printed: str) -> tuple[str, list[str]]:
        for base in (root / folder, root):
            file = Path(os.path.normpath(base / printed))
            if file.is_relative_to(root) and os.access(file, os.F_OK):
                return file.relative_to(root).as_posix(), read_or_nothing(file).split("\n")
        return printed.replace(f"{root}/", ""), []

    problems = []
    for printed, line, message in _complaints(without_escapes(output).replace("\0", "")):
        if not _NO_ERROR.match(message):
            path, lines = locate(printed)
            message = _SEVERITY.sub("", message).replace(f"{root}/", "")
            problems.append(problem_at(path, line, message, lines))
    return problems


def problem_at(path: str, line: int, message: str, lines: Sequence[str]) -> Problem:
    source = lines[line - 1].strip() if 0 < line <= len(lines) else ""
    return Problem(path, line, clip(message, _LONGEST_MESSAGE), source)


def _complaints(output: str) -> Iterator[tuple[str, int, str]]:
    heading = ""
    for whole_line in output.splitlines():
        line = whole_line[:_LONGEST_LINE]
        if found := _UNDER_FILE.match(line):
            yield heading, int(found["line"]), found["message"]
        elif found := _UNDER_MESSAGE.match(line):
            yield found["path"], int(found["line"]), heading
        elif found := next(filter(None, (form.match(line) for form in _ON_ONE_LINE)), None):
            yield found["path"], int(found["line"]), found["message"]
        elif line[:1].strip():
            heading = line.strip()


def new_problems(now: Sequence[Problem], before: Sequence[Problem]) -> list[Problem]:
    """Each old problem excuses one that is like it, be that on a moved line or in a renamed file."""
    likenesses: tuple[Callable[[Problem], Hashable], ...] = (
        lambda problem: (problem.path, problem.gist, problem.source),
        lambda problem: (problem.gist, problem.source),
        lambda problem: (problem.path, problem.gist),
    )
    new = list(now)
    unmatched = list(before)
    for likeness in likenesses:
        new, unmatched = _without(new, unmatched, likeness), _without(unmatched, new, likeness)
    return new


def _without(
    problems: list[Problem], others: list[Problem], likeness: Callable[[Problem], Hashable]
) -> list[Problem]:
    excuses = Counter(map(likeness, others))
    rest = []
    for problem in problems:
        excuses[likeness(problem)] -= 1
        if excuses[likeness(problem)] < 0:
            rest.append(problem)
    return rest


def condense(problems: Sequence[Problem], cap: int) -> str:
    """Each message once, with its places, in about `cap` tokens."""
    by_message: dict[str, list[Problem]] = {}
    for problem in problems:
        by_message.setdefault(problem.message, []).append(problem)
    rows = [f"{_places(alike)}: {message}" for message, alike in by_message.items()]
    shown = take_lines(rows, cap) or rows[:1]
    left_out = sum(map(len, list(by_message.values())[len(shown) :]))
    return "\n".join([*shown, f"and {left_out:,} more"] if left_out else shown)


def _places(problems: Sequence[Problem]) -> str:
    lines_by_path: dict[str, list[str]] = {}
    for problem in problems[:_PLACES_SHOWN]:
        lines_by_path.setdefault(problem.path, []).append(str(problem.line))
    places = " ".join(f"{path}:{','.join(lines)}" for path, lines in lines_by_path.items())
    more = len(problems) - _PLACES_SHOWN
    return f"{places} and {more:,} more places" if more > 0 else places
