"""Turns a ranking into what a message shows: the failing test, the suspects and their surroundings."""

from collections.abc import Sequence
from dataclasses import dataclass

from agent.code.ranking.excerpts import Excerpts, show_failing_tests, show_suspects
from agent.code.ranking.index import Index
from agent.code.ranking.pieces import Piece
from agent.code.ranking.references import named_by
from agent.code.ranking.surroundings import (
    asks_for_feature,
    changelog_fragment,
    closest_test,
    example_among,
    surroundings,
)
from agent.code.ranking.suspects import TASK_CHARACTERS, Evidence, Suspect, rank
from agent.core.outcome import Part
from agent.core.policy import Policy
from agent.core.resources import phrases

# Up to this score, nothing but some shared words speaks for a suspect.
_UNSURE = 1.2
_LEAST_SHARE_NAMED = 0.35
_FIRST_FEW = 3


@dataclass(frozen=True)
class Related:
    """The code that goes with a task."""

    parts: tuple[Part, ...] = ()
    files: tuple[str, ...] = ()
    """The source files shown, that of the first suspect first."""
    is_clear: bool = False
    """The task names one of the first suspects, or more than its words point at the first."""


def find_related(index: Index, evidence: Evidence, policy: Policy, report: str = "") -> Related:
    """`report` is what the model is told of the failures anyway."""
    words = phrases("notices")
    task = evidence.task[:TASK_CHARACTERS]
    suspects = rank(index, evidence)
    is_clear = _is_clear(index, task, suspects)
    is_feature = not evidence.failures and asks_for_feature(task)

    cap = policy.opening_code_tokens
    tests = show_failing_tests(index, evidence.failures, report, cap // 4)
    room = cap - tests.tokens if is_clear or evidence.failures else cap * 2 // 3
    sources = show_suspects(suspects, room, as_example=is_feature)
    # Models attend most to what they read last, so the first suspect's file goes there.
    code = [*tests.code(), *(code for file in reversed(sources.by_file()) for code in file)]
    if not code:
        return Related()

    parts: list[Part] = [words["opening_code"], *code]
    parts += _rest_of_first(suspects, sources)
    if places := _further_places(suspects, sources, policy.opening_places):
        parts.append(words["opening_places"].format(places=places))
    if is_feature and policy.opening_feature_tokens:
        parts += _for_feature(index, task, suspects, policy.opening_feature_tokens)
    elif not evidence.failures and policy.opening_places:
        parts += _place_of_tests(index, task, suspects)
    return Related(tuple(parts), tuple(file[0].path for file in sources.by_file()), is_clear)


def _is_clear(index: Index, task: str, suspects: Sequence[Suspect]) -> bool:
    if not suspects or suspects[0].score <= _UNSURE:
        return False
    named = named_by(index, task)
    return any(suspect.piece in named for suspect in suspects[:_FIRST_FEW]) or suspects[0].score > 1.5


def _rest_of_first(suspects: Sequence[Suspect], shown: Excerpts) -> list[Part]:
    """Where the first suspect's function ends, if it was too long to show whole."""
    if not suspects or not suspects[0].piece.is_callable:
        return []
    first = suspects[0].piece
    if all(shown.holds(piece) for piece in first.file.pieces if piece.definition == first.definition):
        return []
    return [phrases("notices")["opening_whole"].format(place=_place_of(first))]


def _place_of(piece: Piece) -> str:
    assert piece.definition
    return f"{piece.path}:{piece.definition.start}-{piece.definition.end} {piece.definition.name}"


def _further_places(suspects: Sequence[Suspect], shown: Excerpts, most: int) -> str:
    """A place costs a dozen tokens, and lets the model read the next suspect without searching for it."""
    places: dict[str, None] = {}
    for suspect in suspects:
        piece = suspect.piece
        if len(places) == most or suspect.score < _LEAST_SHARE_NAMED * suspects[0].score:
            break
        if piece.is_callable and piece.definition != suspects[0].piece.definition and not shown.holds(piece):
            places[_place_of(piece)] = None
    return ", ".join(places)


def _for_feature(index: Index, task: str, suspects: Sequence[Suspect], cap: int) -> list[Part]:
    words = phrases("notices")
    code = surroundings(index, task, suspects, cap)
    parts: list[Part] = [words["opening_surroundings"], *code] if code else []
    if fragment := changelog_fragment(index):
        parts.append(words["opening_fragment"].format(path=fragment))
    return parts


def _place_of_tests(index: Index, task: str, suspects: Sequence[Suspect]) -> list[Part]:
    example = example_among(suspects)
    test = closest_test(index, task, example) if example else None
    if test is None:
        return []
    place = f"{test.path}:{test.lines[0]}-{test.lines[-1]}"
    return [phrases("notices")["opening_test"].format(place=place, length=len(test.file.lines))]
