"""Chooses what to show of a file or a class that is too large to show whole."""

from collections.abc import Iterable
from itertools import takewhile

from agent.code.ranking.excerpts import Excerpts, lines_for
from agent.code.ranking.index import Corpus
from agent.code.ranking.pieces import File, Piece
from agent.code.ranking.words import terms
from agent.code.syntax.definitions import VALUES
from agent.core.outcome import Code

# Leaving out fewer lines saves less than the next header costs.
_SHORTEST_LEFT_OUT = 4
_COMMENT_STARTS = ("#", "//", "/*", "*")
_MOST_RELEVANT = 4
# A piece that scores less than this share of the best is not worth its tokens.
_LEAST_SHARE = 0.6
_LONGEST_WHOLE = 60
_IMPORT_TOKENS = 200


def without_long_comments(file: File, span: range, task: str) -> list[Code]:
    """The lines, less the licence and the middle of each long docstring or doc comment.

    The definition nearest to the task keeps its docstring, which the task may have to extend or imitate.
    """
    nearest = [piece.definition for piece in _relevant(file, span, task)[:1]]
    comments = [_heading(file)]
    for definition in file.definitions:
        if definition not in nearest:
            comments += [file.docstring(definition), _comment_at(file, definition.start)]
    left_out: set[int] = set()
    for comment in comments:
        if len(comment) - 2 >= _SHORTEST_LEFT_OUT:
            left_out.update(comment[1:-1])
    return _as_code(file, (number for number in span if number not in left_out))


def nearest_to_task(file: File, span: range, task: str, cap: int) -> list[Code]:
    """The definitions that share most rare words with the task, and a whole file's imports."""
    excerpts = Excerpts(cap)
    for piece in _relevant(file, span, task):
        if not excerpts.add(file, lines_for(piece, _LONGEST_WHOLE)):
            excerpts.add(file, lines_for(piece))
    if excerpts.tokens and len(span) == len(file.lines):
        first = min(found.start for found in file.definitions if found.kind not in VALUES)
        excerpts.add(file, range(_heading(file).stop, first), most=_IMPORT_TOKENS)
    return excerpts.code()


def _relevant(file: File, span: range, task: str) -> list[Piece]:
    pieces = [piece for piece in file.pieces if piece.is_callable and piece.lines[0] in span]
    scores = Corpus(pieces).scores(dict.fromkeys(terms(task), 1.0))
    ranked = sorted(scores, key=scores.__getitem__, reverse=True)[:_MOST_RELEVANT]
    return [piece for piece in ranked if scores[piece] >= _LEAST_SHARE * scores[ranked[0]]]


def _heading(file: File) -> range:
    """The comment or the docstring that opens a file."""
    first = file.lines[0].lstrip("r")
    if not first.startswith('"""') or first.count('"""') > 1:
        return _comment_at(file, 1)
    closing = (number for number, line in enumerate(file.lines[1:], 2) if '"""' in line)
    return range(1, next(closing, 0) + 1)


def _comment_at(file: File, start: int) -> range:
    def is_comment(number: int) -> bool:
        line = file.lines[number - 1].lstrip()
        # "#include", "#define" and "#[derive]" are code.
        return line.startswith(_COMMENT_STARTS) and not (line[0] == "#" and line[1:2].strip("#! "))

    length = sum(1 for _ in takewhile(is_comment, range(start, len(file.lines) + 1)))
    return range(start, start + length)


def _as_code(file: File, numbers: Iterable[int]) -> list[Code]:
    spans: list[list[int]] = []
    for number in numbers:
        if spans and spans[-1][1] == number - 1:
            spans[-1][1] = number
        else:
            spans.append([number, number])
    return [file.code(start, end) for start, end in spans]
