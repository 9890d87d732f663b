"""Failures with one cause are told once; the others in the group add only what differs."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from agent.testing.logs.trace import Line, Problem

_VALUES = re.compile(r"0x[0-9a-f]+|\d+|'[^']*'|\"[^\"]*\"")
_ADDRESS = re.compile(r"0x[0-9a-f]{6,}")
_MAX_MEMBERS, _MAX_TWINS = 20, 2


@dataclass(frozen=True)
class Entry:
    title: str
    lines: tuple[Line, ...]
    rank: float
    """0 for the first of a group."""


def shape(message: str) -> str:
    """The message without its values."""
    return _VALUES.sub("#", message)


def entries(problems: Iterable[Problem]) -> Iterator[Entry]:
    groups: dict[object, list[Problem]] = {}
    for problem in problems:
        place = problem.failure.locations[-1:] if problem.title else ()
        cause = (place, shape(problem.headline)) if problem.headline else problem.title
        groups.setdefault(cause, []).append(problem)
    for first, *others in groups.values():
        more = f" (and {len(others)} like it)" if others and first.title else ""
        yield Entry(first.title + more, first.lines, 0)
        yield from _members(first, others)


def _members(first: Problem, others: list[Problem]) -> Iterator[Entry]:
    """Those whose message is rarest come first, so that an odd one out is not lost among its like."""
    variants: dict[str, list[Problem]] = {}
    for problem in others:
        variants.setdefault(_ADDRESS.sub("", problem.failure.message), []).append(problem)
    said = {_ADDRESS.sub("", line.text) for line in first.lines}
    test = _without_parameters(first)
    ordered = [problem for same in sorted(variants.values(), key=len) for problem in same[:1]]
    ordered += [problem for same in variants.values() for problem in same[1:_MAX_MEMBERS]]
    shown = twins = 0
    for problem in ordered:
        new = tuple(line for line in problem.lines if _ADDRESS.sub("", line.text) not in said)
        if not new and _without_parameters(problem) == test:
            twins += 1
            if twins > _MAX_TWINS or not problem.title:
                continue
        shown += 1
        yield Entry(problem.title and f"{problem.title} (likewise)", new, shown / 2)
        if shown == _MAX_MEMBERS:
            return


def _without_parameters(problem: Problem) -> str:
    return problem.failure.name.partition("[")[0]
