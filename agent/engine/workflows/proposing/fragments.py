"""Finds the lines that a few rewritten lines stand for, where no name tells."""

import re
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher

from agent.code.ranking.pieces import File
from agent.tools.editing.indentation import indent_of

_TOKEN = re.compile(r"\w+|\S")
_LEAST_LIKENESS = 0.45
_MOST_LINES_DROPPED = 4
_MOST_LINES_ADDED = 8
_LONGEST_FRAGMENT = 60
_WIDEST_STEP = 4


def likest_lines(file: File, within: range, fragment: Sequence[str]) -> tuple[float, range] | None:
    """The stretch that most resembles the fragment, with their likeness from 0 to 1."""
    length = sum(bool(line.strip()) for line in fragment)
    if length > _LONGEST_FRAGMENT:
        return None
    numbers = [number for number in within if file.lines[number - 1].strip()]
    tokens = [_TOKEN.findall(file.lines[number - 1]) for number in numbers]
    matcher = SequenceMatcher(None, [], _TOKEN.findall("\n".join(fragment)), autojunk=False)
    best = None
    best_likeness = _LEAST_LIKENESS
    for first in range(len(numbers)):
        shortest = max(length - _MOST_LINES_ADDED, 1)
        for end in range(first + shortest, min(first + length + _MOST_LINES_DROPPED, len(numbers)) + 1):
            matcher.set_seq1([token for line in tokens[first:end] for token in line])
            if matcher.quick_ratio() > best_likeness and (likeness := matcher.ratio()) > best_likeness:
                best_likeness = likeness
                best = range(numbers[first], numbers[end - 1] + 1)
    return (best_likeness, best) if best else None


def indented_like(old: Sequence[str], fragment: Sequence[str]) -> Iterator[list[str]]:
    """Ways to indent the fragment, the likeliest first. Lines that it repeats tell how far it has moved."""
    real_indents = {line.strip(): indent_of(line) for line in reversed(old) if line.strip()}
    filled = [line for line in fragment if line.strip()]
    anchors = [
        (real_indents[line.strip()], indent_of(line)) for line in filled if line.strip() in real_indents
    ]
    first = (indent_of(old[0]), indent_of(filled[0]))
    shifts = [_shift(real, sent) for real, sent in [*anchors, first]]
    likeliest = sorted(shifts, key=shifts.count, reverse=True)
    if _wraps(filled, old[0]):
        likeliest.insert(0, _shift(*first))
    for added, removed in dict.fromkeys(likeliest):
        moved = [added + line.removeprefix(removed) if line.strip() else "" for line in fragment]
        yield moved
        # A model often begins its first line at the margin, wherever that belongs.
        yield [indent_of(old[0]) + moved[0].lstrip(), *moved[1:]]


def _wraps(fragment: Sequence[str], line: str) -> bool:
    """Whether the fragment puts a new block around the line, which is then meant to move."""
    depth = len(indent_of(fragment[0]))
    repeats = (each for each in fragment[1:] if each.strip() == line.strip())
    return any(0 < len(indent_of(each)) - depth <= _WIDEST_STEP for each in repeats)


def _shift(real: str, sent: str) -> tuple[str, str]:
    """What to put before a line, and what to take from its start."""
    if len(real) >= len(sent):
        return real[: len(real) - len(sent)], ""
    return "", sent[: len(sent) - len(real)]
