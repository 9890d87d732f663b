"""Judges whether a failing test has anything to do with the task."""

import re
from collections.abc import Sequence

from agent.code.ranking.failing_tests import test_pieces
from agent.code.ranking.features import asks_for_feature
from agent.code.ranking.index import Index
from agent.code.ranking.pieces import Piece
from agent.code.ranking.references import named_by, used_by
from agent.code.ranking.suspects import TASK_CHARACTERS, task_query
from agent.code.ranking.words import quoted_in, terms
from agent.core.outcome import Failure

_MOST_JUDGED = 50
_MESSAGE_CHARACTERS = 1000
_HOPS = 3
# Of the task's words, a related failure shares at least this much of what the best-matching test shares.
# A red test is more likely to belong to a report of a fault than to a request for a feature.
_LEAST_LIKENESS = 0.25
_LEAST_LIKENESS_TO_FEATURE = 0.5
_PLAIN_LIKENESS = 0.6
# Code that more of the tests call than this is the way into the project, and links a test to nothing.
_MOST_CALLERS = 0.1
_FEW_TESTS = 3
_NAME_OR_CALL = re.compile(r"[\w.]+(?:\(\))?|.{1,4}")
_ABOUT_FAILURES = re.compile(
    r"\b(?:failing|failed|broken|red|flaky)\s+(?:\w+\s+)?(?:tests?|suite|build|ci|checks?)\b"
    r"|\b(?:tests?|suite|build|ci|checks?)\s+(?:\w+\s+){0,2}(?:fails?|failing|failed|failures?|broken?|red)\b"
    r"|\b(?:make|get|fix)\s+(?:\w+\s+){0,2}(?:tests?|suite|build|ci|failures?)\b",
    re.IGNORECASE,
)


def unrelated_failures(index: Index, task: str, failures: Sequence[Failure]) -> list[Failure]:
    """The failures that are clearly about something else. In doubt, a failure is related."""
    likeness = _LEAST_LIKENESS_TO_FEATURE if asks_for_feature(task) else _LEAST_LIKENESS
    return _unlike(index, task, failures, likeness, follows_references=True)


def are_all_doubtful(index: Index, task: str, failures: Sequence[Failure]) -> bool:
    """Whether none of them plainly belongs to the task."""
    return 0 < len(_unlike(index, task, failures, _PLAIN_LIKENESS, follows_references=False)) == len(failures)


def _unlike(
    index: Index, task: str, failures: Sequence[Failure], least_likeness: float, follows_references: bool
) -> list[Failure]:
    task = task[:TASK_CHARACTERS]
    if not failures or len(failures) > _MOST_JUDGED or _ABOUT_FAILURES.search(task):
        return []
    query = task_query(task)
    named = named_by(index, task)
    known_terms = [term for term in query if index.sources.count(term)]
    if not named and len(known_terms) < 3:
        # The task says too little about the code to be about anything but the failures.
        return []
    weights = {term: weight * index.tests.rarity(term) for term, weight in query.items()}
    best = max((_likeness(weights, set(test.terms)) for test in index.tests.pieces), default=0)
    telling = {piece for piece in named if follows_references and _is_telling(index, piece)}
    # A value or an expression can be telling although it has no rare word. A mere name is weighed as a word.
    quotations = [text for text in quoted_in(task) if not _NAME_OR_CALL.fullmatch(text)]
    unrelated = []
    for failure in failures:
        tests = test_pieces(index, failure)
        if not tests or _is_mentioned(failure, task):
            continue
        frames = [piece for piece in map(index.piece_at, index.frames(failure)) if piece]
        said = [failure.name, failure.message[:_MESSAGE_CHARACTERS]]
        said += [test.text for test in tests] + [frame.name for frame in frames]
        if any(quotation in text for quotation in quotations for text in said):
            continue
        likeness = _likeness(weights, set(terms("\n".join(said))))
        if likeness > least_likeness * best or (telling and telling & _reachable(index, tests + frames)):
            continue
        unrelated.append(failure)
    return unrelated


def _likeness(weights: dict[str, float], found: set[str]) -> float:
    return sum(weight for term, weight in weights.items() if term in found)


def _is_mentioned(failure: Failure, task: str) -> bool:
    parts = re.split(r"::| > | \u203a |/", failure.name.partition("[")[0])
    parts += parts[-1].split(".")
    spellings = [part for part in parts if re.search(r"[\W_]|.[A-Z]", part)]
    return any(re.search(rf"(?<!\w){re.escape(spelling)}(?!\w)", task) for spelling in spellings)


def _is_telling(index: Index, piece: Piece) -> bool:
    name = piece.definition.name if piece.definition else ""
    callers = min(map(index.tests.count, terms(name)), default=len(index.tests.pieces))
    return callers <= max(_MOST_CALLERS * len(index.tests.pieces), _FEW_TESTS)


def _reachable(index: Index, starts: list[Piece]) -> set[Piece]:
    """Along references that can mean only one definition."""
    reached = set(starts)
    frontier = set(starts)
    for _ in range(_HOPS):
        used = (used_by(index, piece) for piece in frontier)
        frontier = {piece for found in used for piece in found if found[piece] == 1} - reached
        reached |= frontier
    return reached
