"""Failures with one cause are told once; the others in the group add only what differs."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from agent.testing.logs.message import Line
from agent.testing.logs.trace import Problem

_VALUES = re.compile(r"0x[0-9a-f]+|\d+|'[^']*'|\"[^\"]*\"")
_ADDRESS = re.compile(r"0x[0-9a-f]{6,}")
_MAX_MEMBERS = 20
_MAX_TWINS = 2
"""Cases of one parametrised test that fail in exactly the same way, and are still named."""


@dataclass(frozen=True)
class Entry:
    """One failure as it is listed."""

    title: str
    lines: tuple[Line, ...]
    rank: float
    """0 for the first of a group."""
    outer_frame: int | None = None
    """As in `Problem`."""


def shape(message: str) -> str:
    """The message without its values."""
    return _VALUES.sub("#", message)


def entries(problems: Iterable[Problem]) -> Iterator[Entry]:
    groups: dict[object, list[Problem]] = {}
    for problem in problems:
        groups.setdefault(_cause(problem), []).append(problem)
    for first, *others in groups.values():
        title = first.title
        if others and title:
            title += f" (and {len(others)} like it)"
        yield Entry(title, first.lines, 0, first.outer_frame)
        yield from _members(first, others)


def _cause(problem: Problem) -> object:
    if not problem.headline:
        return problem.title
    place = problem.failure.locations[-1:] if problem.title else ()
    return place, shape(problem.headline)


def _members(first: Problem, others: list[Problem]) -> Iterator[Entry]:
    said = {_without_addresses(line.text) for line in first.lines}
    test = _without_parameters(first)
    shown = 0
    twins = 0
    for problem in _rarest_first(others):
        new = _new_lines(problem, said)
        if not new and _without_parameters(problem) == test:
            twins += 1
            if twins > _MAX_TWINS or not problem.title:
                continue
        shown += 1
        title = f"{problem.title} (likewise)" if problem.title else ""
        yield Entry(title, new, shown / 2)
        if shown == _MAX_MEMBERS:
            return


def _new_lines(problem: Problem, said: set[str]) -> tuple[Line, ...]:
    return tuple(line for line in problem.lines if _without_addresses(line.text) not in said)


def _rarest_first(problems: list[Problem]) -> list[Problem]:
    """One of each message before any repeat, so that an odd one out is not lost among its like."""
    variants: dict[object, list[Problem]] = {}
    for problem in problems:
        failure = problem.failure
        variants.setdefault((_without_addresses(failure.message), failure.locations[:1]), []).append(problem)
    ordered = [same[0] for same in sorted(variants.values(), key=len)]
    for same in variants.values():
        ordered += same[1:_MAX_MEMBERS]
    return ordered


def _without_addresses(text: str) -> str:
    return _ADDRESS.sub("", text)


def _without_parameters(problem: Problem) -> str:
    return problem.failure.name.partition("[")[0]
