"""Ranks pieces of source by how likely the task is to need them."""

import math
import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from agent.code.ranking.failing_tests import distinct, test_pieces
from agent.code.ranking.index import Index
from agent.code.ranking.pieces import Piece
from agent.code.ranking.references import keep_best, named_by, used_by
from agent.code.ranking.words import names_in, phrases, terms
from agent.code.syntax.definitions import CALLABLES
from agent.core.outcome import Failure, Location

Executed = Mapping[str, Collection[int]]
"""The lines that one test ran, by file."""
Scores = dict[Piece, float]

TASK_CHARACTERS = 6000
_MOST_FAILURES = 4
_MOST_SIMILAR = 4
_MESSAGE_CHARACTERS = 600
_MOST_FOLLOWED = 12
_HOPS = 3

# What each kind of evidence adds to a piece's score, at its strongest.
_WORDS = 1.0
_NAMED = 0.6
_QUOTED = 0.7
_IN_MODULE = 0.7
_IN_CLASS = 0.6
_FRAME = 0.9
_REACHED = 0.8
_EXECUTED = 2.0
_EXECUTED_BY_SIMILAR = 1.0
# What is left of a score after one step along a reference.
_PER_HOP = 0.7
_NOT_EXECUTED = 0.3
_SIDELINE = 0.4
_FRONT_END = 0.6

_SIDELINES = re.compile(
    r"(^|/)(docs?|examples?|samples?|bench\w*|scripts)/|(^|/)(setup|noxfile|bench\w*|examples?|demo)\.\w+$"
)
_COMMAND_LINE = re.compile(r"(^|/)(cli|bin|cmd|__main__)(/|\.\w+$)")
_ABOUT_COMMAND_LINE = re.compile(
    r"\b(?:cli|commands?|subcommand|flags?|terminal|shell)\b|\B--?[a-z]", re.IGNORECASE
)
_LITERAL = re.compile(r"""["'`/{(\[]|\b\d|\b(?:[Tt]rue|[Ff]alse)\b""")
_TYPE = re.compile(r"\b(?:TypeVar|TypeAlias|getLogger|require)\b|= *[\w.]+\[")
_PASTED_FRAME = re.compile(r'File "([^"\n]{1,300})", line (\d{1,9})|([\w./-]{1,300}\.\w{1,5}):(\d{1,9})')


@dataclass(frozen=True)
class Evidence:
    """What is known about a task. Any part may be empty."""

    task: str
    failures: tuple[Failure, ...] = ()
    failing: Sequence[Executed] = ()
    """What each of some failing tests executed, or what stands in for them."""
    passing: Sequence[Executed] = ()
    by_likeness: bool = False
    """`failing` holds tests that pass and only resemble the task, which is weaker evidence."""
    failing_names: Sequence[str] = ()
    """The tests of `failing`, in the same order, where they are known."""


@dataclass(frozen=True)
class Suspect:
    """A piece of source, and the strength of the evidence for it."""

    piece: Piece
    score: float
    """Comparable within one ranking. Below 1, nothing but some shared words speaks for the piece."""
    is_referred_to: bool = False
    """The task or a failure names it, or code that they point at uses it."""


def rank(index: Index, evidence: Evidence) -> list[Suspect]:
    """The likeliest first. Tests are never suspects."""
    suspicion = suspicion_of_lines(evidence)
    if suspicion:
        index.include({path: max(by_line.values()) for path, by_line in suspicion.items()})
    task = evidence.task[:TASK_CHARACTERS]
    failures = distinct(evidence.failures, _MOST_FAILURES)
    tests = [piece for failure in failures for piece in test_pieces(index, failure)]
    messages = "\n".join(failure.message[:_MESSAGE_CHARACTERS] for failure in failures)

    words = _by_words(index, task, messages, tests)
    named = named_by(index, task)
    keep_best(named, named_by(index, messages), 0.7)
    frames = _by_frames(index, task, failures)
    quoted = _by_quotation(index, f"{task}\n{messages}")
    scores = _sum((words, _WORDS), (named, _NAMED), (frames, _FRAME), (quoted, _QUOTED))

    scores = _sum((scores, 1), (_in_named_modules(task, words), _IN_MODULE))
    scores = _sum((scores, 1), (_in_named_classes(named, words), _IN_CLASS))

    starts = dict.fromkeys(tests, 1 / _PER_HOP)
    for pointed_at in (named, frames, quoted):
        keep_best(starts, pointed_at)
    keep_best(starts, _best(words, 3), 0.6)
    reached = _reach(index, starts, words)
    scores = _sum((scores, 1), (reached, _REACHED))

    executed = _by_execution(index, suspicion)
    if executed and evidence.by_likeness:
        scores = _sum((scores, 1), (executed, _EXECUTED_BY_SIMILAR))
    elif executed:
        for piece in scores:
            # The body of a class runs on import, so no test is seen to execute it.
            if piece not in executed and (piece.is_callable or piece not in named):
                scores[piece] *= _NOT_EXECUTED
        scores = _sum((scores, 0.6), (executed, _EXECUTED))
    _add_values(index, scores, words, evidence.failing if executed and not evidence.by_likeness else ())

    is_about_command_line = bool(_ABOUT_COMMAND_LINE.search(task))
    suspects = []
    for piece, score in scores.items():
        if not piece.is_test and (piece in frames or not _is_filler(piece)):
            is_pointed_at = piece in frames or piece in named or piece in executed
            weight = _weight_of_file(piece.path, is_pointed_at or is_about_command_line)
            suspects.append(Suspect(piece, score * weight, piece in reached or piece in named))
    return sorted(suspects, key=lambda each: (-each.score, each.piece.path, each.piece.lines))


def task_query(task: str) -> dict[str, float]:
    """The task's terms. Those that it repeats, or spells as code, weigh more."""
    query = {term: 1 + math.log(count) / 2 for term, count in Counter(terms(task)).items()}
    for term in set(terms(" ".join(names_in(task)))) & query.keys():
        query[term] *= 1.3
    return query


def similar_tests(index: Index, task: str) -> list[Piece]:
    """The tests that share the most with a report. What only they execute is the feature that it is about."""
    scores = index.tests.scores(task_query(task[:TASK_CHARACTERS]))
    tests = {
        piece: score for piece, score in scores.items() if piece.is_callable and "test" in piece.name.lower()
    }
    return list(_best(tests, _MOST_SIMILAR))


def _by_words(index: Index, task: str, messages: str, tests: list[Piece]) -> Scores:
    query = dict.fromkeys(terms("\n".join([messages, *(test.text for test in tests)])), 0.3)
    query |= dict.fromkeys(terms(" ".join(test.name for test in tests)), 0.7)
    query |= task_query(task)
    scores = index.sources.scores(query)
    for piece in scores:
        if piece.definition is None:
            # Imports and export lists hold every name and do nothing.
            scores[piece] *= _SIDELINE
    best = max(scores.values(), default=1)
    return {piece: score / best for piece, score in scores.items()}


def _in_named_modules(task: str, words: Scores) -> Scores:
    """Such as the module in `validate.Length` or `validate.py`. A package's own name says nothing."""
    modules = {part for name in names_in(task) for part in name.split(".")[:-1]}
    found = {piece: 1.0 for piece in words if piece.file.module in modules}
    folders = {folder for piece in words for folder in piece.path.split("/")[:-1]}
    if len(found) > len(words) / 2:
        return {}
    return {piece: score for piece, score in found.items() if piece.file.module not in folders}


def _in_named_classes(named: Scores, words: Scores) -> Scores:
    """The members of a class that the task names, each as far as it shares the task's words."""
    classes = {(piece.path, piece.name) for piece in named if piece.is_class}
    members = (piece for piece in words if (piece.path, piece.name.rpartition(".")[0]) in classes)
    return {piece: words[piece] for piece in members if piece not in named}


def _by_frames(index: Index, task: str, failures: list[Failure]) -> Scores:
    """The innermost frame counts most. A traceback pasted into the task counts like a failure's."""
    pasted = [
        Location(_from_elsewhere(index, found[1] or found[3]), int(found[2] or found[4]))
        for found in _PASTED_FRAME.finditer(task)
    ]
    scores: Scores = {}
    for failure in [*failures, Failure("", locations=tuple(pasted))]:
        pieces = [index.piece_at(place) for place in reversed(index.frames(failure))]
        sources = [piece for piece in pieces if piece and not piece.is_test]
        for depth, piece in enumerate(sources):
            keep_best(scores, {piece: 0.75**depth})
    return scores


def _from_elsewhere(index: Index, path: str) -> str:
    """Our name for a file that lay under other folders on the reporter's machine."""
    parts = path.replace("\\", "/").split("/")
    tails = ("/".join(parts[start:]) for start in range(max(len(parts) - 1, 1)))
    return next(filter(None, map(index.resolve, tails)), path)


def _by_quotation(index: Index, text: str) -> Scores:
    wanted = phrases(text)
    candidates = _best(index.sources.scores(dict.fromkeys(terms(text), 1)), 200)
    shared = {piece: len(wanted & phrases(piece.text)) for piece in candidates}
    return {piece: min(count / 3, 1) for piece, count in shared.items() if count}


def _reach(index: Index, starts: Scores, words: Scores) -> Scores:
    """What the starting pieces use, and what that uses. Shared words decide which trails are followed."""
    reached: Scores = {}
    frontier = starts
    for _ in range(_HOPS):
        found: Scores = {}
        for piece, strength in _best(frontier, _MOST_FOLLOWED).items():
            used = used_by(index, piece)
            # Each of many callees is less likely to matter than an only one.
            spread = max(len({each.name for each in used}), 1) ** -0.15
            for target, sureness in used.items():
                affinity = 0.75 + 0.5 * words.get(target, 0)
                keep_best(found, {target: min(strength * _PER_HOP * sureness * spread * affinity, 1)})
        frontier = {piece: score for piece, score in found.items() if score > reached.get(piece, 0)}
        reached |= frontier
    return reached


def suspicion_of_lines(evidence: Evidence) -> dict[str, dict[int, float]]:
    failing = Counter((path, line) for run in evidence.failing for path in run for line in run[path])
    passing = Counter((path, line) for run in evidence.passing for path in run for line in run[path])
    found: dict[str, dict[int, float]] = {}
    for (path, line), count in failing.items():
        found.setdefault(path, {})[line] = _suspicion(count, passing[path, line], len(evidence.failing))
    return found


def _by_execution(index: Index, suspicion: dict[str, dict[int, float]]) -> Scores:
    """A piece is as suspicious as its most suspicious line."""
    scores: Scores = {}
    for piece in index.sources.pieces:
        by_line = suspicion.get(piece.path, {})
        values = [by_line[line] for line in piece.lines if line in by_line]
        if values and not piece.is_value:
            # A getter that only a failing test happens to call has little room for a fault.
            scores[piece] = max(values) * min(0.55 + 0.15 * len(values), 1)
    # When every line is also run by passing tests, the differences between lines say little.
    best = max([0.5, *scores.values()])
    return {piece: score / best for piece, score in scores.items()}


def _suspicion(failing: int, passing: int, all_failing: int) -> float:
    """Highest for a line that every failing test runs and no passing test does.

    This is Ochiai's measure, but milder on a line that only some failing tests run: they may have two causes.
    """
    return math.sqrt(failing / (failing + passing)) * math.pow(failing / all_failing, 0.3)


def _add_values(index: Index, scores: Scores, words: Scores, failing: Sequence[Executed]) -> None:
    """No test executes a constant or a pattern, so it takes its score from the code that uses it."""
    for _ in range(2):
        for piece, score in _best(scores, _MOST_FOLLOWED).items():
            lines = None
            if failing and piece.definition and piece.is_callable:
                lines = set(piece.file.signature(piece.definition))
                lines.update(line for run in failing for line in run.get(piece.path, ()))
            for target, sureness in used_by(index, piece, lines).items():
                if target.is_value and _holds_data(target):
                    keep_best(scores, {target: score * sureness * (0.7 + 0.25 * words.get(target, 0))})


def _weight_of_file(path: str, may_be_command_line: bool) -> float:
    """Scripts and a library's command line repeat its words, and seldom hold what a task is about."""
    if _SIDELINES.search(path):
        return _SIDELINE
    return _FRONT_END if _COMMAND_LINE.search(path) and not may_be_command_line else 1


def _is_filler(piece: Piece) -> bool:
    """What lies between the methods of a class. Its first line is shown with any of them."""
    owner = piece.definition
    if owner is None or not piece.is_class:
        return False
    return any(owner.contains(found) and found.kind in CALLABLES for found in piece.file.definitions)


def _holds_data(value: Piece) -> bool:
    """Unlike an alias or a type, which is seldom wrong and tells a reader little."""
    return bool(_LITERAL.search(value.text)) and not _TYPE.search(value.text)


def _best(scores: Scores, count: int) -> Scores:
    return dict(sorted(scores.items(), key=lambda item: -item[1])[:count])


def _sum(*weighted: tuple[Scores, float]) -> Scores:
    total: Scores = {}
    for scores, weight in weighted:
        for piece, score in scores.items():
            total[piece] = total.get(piece, 0) + score * weight
    return total
