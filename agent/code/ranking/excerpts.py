"""Chooses the exact lines to show for ranked suspects, within a cap on tokens."""

from collections.abc import Iterable, Sequence

from agent.code.ranking.failing_tests import distinct, test_pieces
from agent.code.ranking.features import LONGEST_EXAMPLE
from agent.code.ranking.index import Index
from agent.code.ranking.pieces import File, Piece
from agent.code.ranking.suspects import Suspect
from agent.core.outcome import Code, Failure
from agent.core.tokens import estimate_tokens, fits

# A gap of this many lines costs about as much as the header that it would need.
_BRIDGED_LINES = 2
_NEIGHBOURS = 2
_LONGEST_DOCSTRING = 5
_LONGEST_SIGNATURE = 6
_LONGEST_WHOLE_CLASS = 8
# The first suspect is shown whole up to this length, so that it can be edited without another read.
_LONGEST_FIRST = 60
_MOST_TESTS = 2
# A suspect that scores less than this share of the first is worth its tokens only if it has very few.
_STRONG_SHARE = 0.5
_FIRST_FEW = 3
_VERY_FEW_TOKENS = 60


class Excerpts:
    """Lines gathered from several files. None is held twice, and together they stay within the cap."""

    def __init__(self, cap: int):
        self.cap = cap
        self._lines: dict[File, set[int]] = {}
        self._tokens: dict[File, int] = {}

    @property
    def tokens(self) -> int:
        return sum(self._tokens.values())

    def add(self, file: File, lines: Iterable[int], most: int | None = None) -> bool:
        """Adds all of the lines, or none if they would pass the cap or cost more than `most` tokens."""
        wanted = {number for number in lines if 1 <= number <= len(file.lines)}
        if not wanted:
            return False
        together = self._lines.get(file, set()) | wanted
        tokens = sum(estimate_tokens(str(code)) + 1 for code in _as_code(file, together))
        extra = tokens - self._tokens.get(file, 0)
        if self.tokens + extra > self.cap or (most is not None and extra > most):
            return False
        self._lines[file] = together
        self._tokens[file] = tokens
        return True

    def fill_first_file(self, most: int, least_parts: int) -> None:
        """Shows it whole, beyond the cap, if it has at most `most` tokens. A model would read the gaps."""
        file = next(iter(self._lines), None)
        if file is None or sum(code.end > code.start for code in self.by_file()[0]) < least_parts:
            return
        if fits(file.text, most):
            self._lines[file] = set(range(1, len(file.lines) + 1))
            self._tokens[file] = estimate_tokens(file.text)

    def holds(self, piece: Piece) -> bool:
        return self._lines.get(piece.file, set()).issuperset(piece.lines)

    def by_file(self) -> list[list[Code]]:
        """Files in the order in which they were first added, each from top to bottom."""
        return [_as_code(file, lines) for file, lines in self._lines.items() if lines]

    def code(self) -> list[Code]:
        return [code for parts in self.by_file() for code in parts]


def show_suspects(suspects: Sequence[Suspect], cap: int, as_example: bool = False) -> Excerpts:
    """As many as come near the first in score, so a clear first suspect is shown with little else.

    An example for new code keeps its docstring, which has to be copied or extended too.
    """
    excerpts = Excerpts(cap)
    for place, suspect in enumerate(suspects):
        share = suspect.score / suspects[0].score
        piece = suspect.piece
        if share < _STRONG_SHARE:
            if suspect.is_referred_to and place < _FIRST_FEW:
                excerpts.add(piece.file, lines_for(piece), most=_VERY_FEW_TOKENS)
            continue
        if place == 0:
            if as_example:
                _add_example(excerpts, piece)
            excerpts.add(piece.file, lines_for(piece, _LONGEST_FIRST), most=cap * 2 // 3)
        # The weaker the suspect, the less it may cost.
        excerpts.add(piece.file, lines_for(piece), most=round(cap * share**2))
    return excerpts


def _add_example(excerpts: Excerpts, piece: Piece) -> None:
    """The widest definition around the piece that is short enough: its class, or else its function."""
    for owner in piece.file.owners(piece.lines[0]):
        whole = range(owner.start, owner.end + 1)
        if len(whole) <= LONGEST_EXAMPLE and excerpts.add(piece.file, whole, most=excerpts.cap * 2 // 3):
            return


def show_failing_tests(index: Index, failures: tuple[Failure, ...], report: str, cap: int) -> Excerpts:
    """Each test up to where it failed, or as many of those last lines as fit."""
    excerpts = Excerpts(cap)
    for failure in distinct(failures, _MOST_TESTS):
        pieces = test_pieces(index, failure)
        if not pieces:
            continue
        file = pieces[0].file
        definition = pieces[0].definition
        signature = file.signature(definition) if definition else range(0)
        body = [number for piece in pieces for number in piece.lines if number >= signature.stop]
        # A test that the report quotes whole would add nothing, and tempts small models to edit it.
        texts = [file.lines[number - 1].strip() for number in body]
        if all(text in report for text in texts if any(map(str.isalnum, text))):
            continue
        while body and not excerpts.add(file, [*signature, *body]):
            body = body[max(len(body) // 3, 1) :]
    return excerpts


def lines_for(piece: Piece, longest_whole: int = 0) -> set[int]:
    """The piece under the signatures of what it lies in. A function is whole if it is short enough."""
    file = piece.file
    definition = piece.definition
    lines = set(range(piece.lines[0], piece.lines[-1] + 1))
    if definition is not None:
        docstring = file.docstring(definition)
        whole = range(definition.start, definition.end + 1)
        if len(whole) - len(docstring) <= (longest_whole if piece.is_callable else _LONGEST_WHOLE_CLASS):
            lines = set(whole)
        if piece.is_value or (piece.is_callable and not lines.issuperset(set(whole).difference(docstring))):
            around = range(piece.lines[0] - _NEIGHBOURS, piece.lines[-1] + _NEIGHBOURS + 1)
            lines.update(number for number in around if piece.is_value or number in whole)
        if len(docstring) > _LONGEST_DOCSTRING:
            lines.difference_update(docstring)
    for owner in file.owners(piece.lines[0]):
        signature = file.signature(owner)
        lines.update(signature if len(signature) <= _LONGEST_SIGNATURE else signature[:1])
    return lines


def _as_code(file: File, lines: set[int]) -> list[Code]:
    spans: list[list[int]] = []
    for number in sorted(lines):
        if not file.lines[number - 1].strip():
            continue
        gap = file.lines[spans[-1][1] : number - 1] if spans else []
        if spans and sum(1 for line in gap if line.strip()) <= _BRIDGED_LINES:
            spans[-1][1] = number
        else:
            spans.append([number, number])
    return [file.code(start, end) for start, end in spans]
