"""Turns a ranking into what a message shows: the failing test, the suspects and their surroundings."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from agent.code.ranking.excerpts import Excerpts, show_failing_tests, show_suspects
from agent.code.ranking.features import asks_for_feature, example_among, example_first
from agent.code.ranking.index import Index
from agent.code.ranking.pieces import Piece
from agent.code.ranking.references import named_by
from agent.code.ranking.relevance import are_all_doubtful
from agent.code.ranking.surroundings import changelog_fragment, closest_test, surroundings
from agent.code.ranking.suspects import TASK_CHARACTERS, Evidence, Suspect, rank
from agent.code.ranking.words import terms
from agent.core.outcome import Code, Part
from agent.core.policy import Policy
from agent.core.resources import phrases

# Below the first score, next to nothing speaks for a suspect. Below the second, only some shared words do.
_FAINT = 0.5
_CLEAR = 1.2
_LEAST_SHARE_NAMED = 0.35
_FIRST_FEW = 3
_MANY_PARTS = 3
_ENOUGH_WORDS = 3
# How many suspects may be shown. Without a failure the later ones are seldom right.
_MOST_WITH_FAILURES = 10
_MOST_FROM_WORDS = 5
_MOST_WHEN_UNCLEAR = 2
_LEAST_SHARE_OF_EXAMPLE = 0.7


@dataclass(frozen=True)
class Related:
    """The code that goes with a task."""

    parts: tuple[Part, ...] = ()
    files: tuple[str, ...] = ()
    """The source files shown, that of the first suspect first."""
    is_clear: bool = False
    """More than a word or two points at this code."""


def find_related(index: Index, evidence: Evidence, policy: Policy, report: str = "") -> Related:
    """`report` is what the model is told of the failures anyway."""
    suspects = rank(index, evidence)
    if evidence.failures or (evidence.failing and not evidence.by_likeness):
        return _for_failures(index, evidence, suspects, policy, report)
    if not suspects or suspects[0].score < _FAINT:
        return Related()
    task = evidence.task[:TASK_CHARACTERS]
    if asks_for_feature(task):
        return _for_feature(index, task, example_first(index, task, suspects), policy)
    return _for_words(index, task, suspects, policy)


def find_unseen(index: Index, task: str, policy: Policy, is_in_view: Callable[[Code], bool]) -> Related:
    """For a later message: only what it names and the model cannot see, which it would have to read first."""
    named = named_by(index, task[:TASK_CHARACTERS])
    suspects = rank(index, Evidence(task)) if named else []
    wanted = [each for each in suspects[:_FIRST_FEW] if named.get(each.piece) == 1]
    unseen = [each for each in wanted if not is_in_view(each.piece.code)]
    sources = show_suspects(unseen, policy.opening_code_tokens // 2, as_example=asks_for_feature(task))
    after = _rest_of_first(unseen, sources)
    if wanted and asks_for_feature(task):
        after += _additions(index, task, suspects, policy, is_in_view)
    return _related(sources, after, is_clear=True)


def _for_failures(
    index: Index, evidence: Evidence, suspects: list[Suspect], policy: Policy, report: str
) -> Related:
    cap = policy.opening_code_tokens
    if policy.opening_skips_unrelated and are_all_doubtful(index, evidence.task, evidence.failures):
        suspects = _behind_the_words(index, evidence.task, suspects)
    tests = show_failing_tests(index, evidence.failures, report, cap // 4)
    sources = show_suspects(suspects[:_MOST_WITH_FAILURES], cap - tests.tokens)
    # With a failure to go by, the first suspect is usually enough, so the rest of its file is worth less.
    sources.fill_first_file(policy.opening_file_tokens // 2, _MANY_PARTS)
    places = _places(suspects, sources, policy.opening_places)
    if policy.opening_places and not evidence.failures:
        places += _place_of_tests(index, evidence.task[:TASK_CHARACTERS], suspects)
    return _related(sources, places, is_clear=True, tests=tests.code())


def _behind_the_words(index: Index, task: str, suspects: list[Suspect]) -> list[Suspect]:
    """The failure may be about something else, so what the task alone points at comes first."""
    from_words = rank(index, Evidence(task))[:_MOST_WHEN_UNCLEAR]
    if not suspects or not from_words or from_words[0].score <= _CLEAR:
        return suspects
    scale = suspects[0].score / from_words[0].score
    return [*(replace(each, score=each.score * scale) for each in from_words), *suspects]


def _for_words(index: Index, task: str, suspects: list[Suspect], policy: Policy) -> Related:
    is_clear = suspects[0].score > _CLEAR
    most = _MOST_FROM_WORDS if is_clear else _MOST_WHEN_UNCLEAR
    sources = show_suspects(suspects[:most], policy.opening_code_tokens * 2 // 3)
    sources.fill_first_file(policy.opening_file_tokens, _MANY_PARTS - 1)
    # The less is known, the more it is worth to name a place.
    after = _places(suspects, sources, 2 * policy.opening_places)
    if policy.opening_places:
        after += _place_of_tests(index, task, suspects)
    return _related(sources, after, is_clear or _shares_words(task, suspects[0]))


def _for_feature(index: Index, task: str, suspects: list[Suspect], policy: Policy) -> Related:
    best = suspects[0].score
    is_clear = best > _CLEAR
    first_few = suspects[: _FIRST_FEW if is_clear else 1]
    examples = [each for each in first_few if each.score >= _LEAST_SHARE_OF_EXAMPLE * best]
    sources = show_suspects(examples, policy.opening_code_tokens, as_example=is_clear)
    sources.fill_first_file(policy.opening_file_tokens, least_parts=1)
    after = _places(suspects, sources, 2 * policy.opening_places)
    shown = {code.path: code for code in sources.code()}

    def is_shown(code: Code) -> bool:
        return code.path in shown and code.text in shown[code.path].text

    after += _additions(index, task, suspects, policy, is_shown)
    if policy.opening_feature_tokens and (fragment := changelog_fragment(index)):
        after.append(phrases("notices")["opening_fragment"].format(path=fragment))
    return _related(sources, after, is_clear or _shares_words(task, suspects[0]))


def _additions(
    index: Index, task: str, suspects: list[Suspect], policy: Policy, is_known: Callable[[Code], bool]
) -> list[Part]:
    """Where a feature's test, docs and changelog entry go."""
    if not policy.opening_feature_tokens:
        return []
    found = surroundings(index, task, example_among(suspects), policy.opening_feature_tokens)
    unknown = [code for code in found if not is_known(code)]
    return [phrases("notices")["opening_surroundings"], *unknown] if unknown else []


def _shares_words(task: str, suspect: Suspect) -> bool:
    return len(suspect.piece.terms.keys() & terms(task)) >= _ENOUGH_WORDS


def _related(sources: Excerpts, after: list[Part], is_clear: bool, tests: Sequence[Code] = ()) -> Related:
    # Models attend most to what they read last, so the first suspect's file goes there.
    code = [*tests, *(code for file in reversed(sources.by_file()) for code in file)]
    heading = [phrases("notices")["opening_code"]] if code else []
    files = tuple(file[0].path for file in sources.by_file())
    return Related((*heading, *code, *after), files, is_clear)


def _places(suspects: Sequence[Suspect], shown: Excerpts, most: int) -> list[Part]:
    """A place costs a dozen tokens, and lets the model read the next suspect without searching for it."""
    further: dict[str, list[str]] = {}
    named = {suspect.piece.definition for suspect in suspects[:1]}
    for suspect in suspects:
        piece = suspect.piece
        if len(named) > most or suspect.score < _LEAST_SHARE_NAMED * suspects[0].score:
            break
        if (piece.is_callable or piece.is_value) and piece.definition not in named and not shown.holds(piece):
            named.add(piece.definition)
            further.setdefault(piece.path, []).append(_lines_and_name(piece))
    parts = _rest_of_first(suspects, shown)
    if further:
        places = "; ".join(f"{path}:{', '.join(spans)}" for path, spans in further.items())
        parts.append(phrases("notices")["opening_places"].format(places=places))
    return parts


def _rest_of_first(suspects: Sequence[Suspect], shown: Excerpts) -> list[Part]:
    """Where the first suspect begins and ends, if it was too long to show whole."""
    if not suspects or not (suspects[0].piece.is_callable or suspects[0].piece.is_value):
        return []
    first = suspects[0].piece
    if all(shown.holds(piece) for piece in first.file.pieces if piece.definition == first.definition):
        return []
    return [phrases("notices")["opening_whole"].format(place=f"{first.path}:{_lines_and_name(first)}")]


def _lines_and_name(piece: Piece) -> str:
    assert piece.definition
    return f"{piece.definition.start}-{piece.definition.end} {piece.name}"


def _place_of_tests(index: Index, task: str, suspects: Sequence[Suspect]) -> list[Part]:
    example = example_among(suspects)
    test = closest_test(index, task, example) if example else None
    if test is None:
        return []
    place = f"{test.path}:{test.lines[0]}-{test.lines[-1]}"
    return [phrases("notices")["opening_test"].format(place=place, length=len(test.file.lines))]
