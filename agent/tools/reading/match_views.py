"""Ways to show a search's matches, from the most telling to the briefest."""

from collections import Counter
from collections.abc import Iterator
from itertools import groupby

from agent.code.ripgrep import Match
from agent.code.syntax.definitions import NAMESPACES, VALUES, Definition, definitions, enclosing
from agent.code.syntax.languages import language_of
from agent.tools.answers import counted
from agent.workspace.paths import Paths
from agent.workspace.text import as_shown

_PARSED_BYTES = 600_000

Placed = list[tuple[Match, Definition | None]]


def place(paths: Paths, matches: list[Match]) -> Placed:
    """Each match with the definition around it, as far as the budget for parsing goes."""
    placed: Placed = []
    budget = _PARSED_BYTES
    for name, group in groupby(matches, key=lambda match: match.path):
        found = []
        try:
            if language_of(name) and (size := (paths.root / name).stat().st_size) <= budget:
                budget -= size
                found = definitions(name, as_shown((paths.root / name).read_bytes()))
        except OSError:
            pass  # It went away after ripgrep saw it.
        found = [each for each in found if each.kind not in VALUES | NAMESPACES and each.end > each.start]
        placed += [(match, enclosing(found, match.line)) for match in group]
    return placed


def by_file(placed: Placed) -> Iterator[str]:
    """Every line, indented under its definition where it has one."""
    for name, in_file in groupby(placed, key=lambda pair: pair[0].path):
        yield name
        for around, group in groupby(in_file, key=lambda pair: pair[1]):
            matches = [match for match, _ in group]
            if around is None:
                yield from map(_line, matches)
            elif len(matches) == 1 and _is_signature(matches[0], around):
                yield f"{_line(matches[0])} [{around.start}-{around.end}]"
            else:
                yield f"[{around.qualname} {around.start}-{around.end}]"
                yield from (f" {_line(match)}" for match in matches)


def by_definition(placed: Placed, few: int) -> Iterator[str]:
    """A count in place of the lines of each definition that has more than `few`."""
    for name, in_file in groupby(placed, key=lambda pair: pair[0].path):
        pairs = list(in_file)
        yield f"{name} ({len(pairs)})"
        counts = Counter(around for _, around in pairs if around)
        sparse = {around for around, count in counts.items() if count <= few}
        for match, around in pairs:
            if around is None or around in sparse:
                yield _line(match)
            elif count := counts.pop(around, 0):
                yield f"[{around.qualname} {around.start}-{around.end}] {counted(count, 'hit')}"


def _is_signature(match: Match, around: Definition) -> bool:
    """Then the line already says what a label would."""
    return around.name == around.qualname and around.name in match.text


def _line(match: Match) -> str:
    return f"{match.line}:{match.text.strip()}"
