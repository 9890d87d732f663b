"""The stretches of code that a model is shown and may rewrite."""

import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from agent.code.ranking.pieces import File, Piece
from agent.code.ranking.suspects import Suspect
from agent.code.syntax.definitions import Definition
from agent.core.errors import ToolError
from agent.core.tokens import count_tokens
from agent.engine.workflows.proposing.statements import statement_at
from agent.workspace.paths import Paths

_MOST_PLACES = 40
# Reading a prompt takes a small server seconds for each function, so unlikely ones wait for their turn.
_MOST_SHOWN = 4
_LEAST_SHARE_SHOWN = 0.65
_SHORT_TOKENS = 100
_LONGEST_DOCSTRING = 2
"""In lines. A model writes out again whatever it is shown."""
_SMALL_FILE_TOKENS = 150
_TELLING_LENGTH = 15


@dataclass(frozen=True)
class Place:
    """A definition, a part of a long one, or a whole file."""

    file: File
    definition: Definition | None
    lines: range
    score: float = 0.0

    @property
    def path(self) -> str:
        return self.file.path

    @property
    def is_part(self) -> bool:
        """Whether the definition has code that is not shown."""
        return self.definition is not None and not self.shows(self.definition)

    @property
    def is_long(self) -> bool:
        """Whether writing all of it again would take much longer than the correction."""
        return self.is_part or count_tokens(self.text) > _SHORT_TOKENS

    @property
    def title(self) -> str:
        """For people."""
        name = f" {self.definition.qualname}" if self.definition else ""
        return f"{self.path}:{self.lines[0]}-{self.lines[-1]}{name}"

    def shows(self, definition: Definition) -> bool:
        return self.file.signature(definition)[0] in self.lines and definition.end in self.lines

    def holds(self, other: "Place") -> bool:
        return other.path == self.path and other.lines[0] in self.lines and other.lines[-1] in self.lines

    def is_repeated_in(self, code: str) -> bool:
        """Whether the code has any of this place's longer lines."""
        own = {line.strip() for line in self.text.split("\n")}
        return any(len(line) > _TELLING_LENGTH and line in own for line in map(str.strip, code.split("\n")))

    @cached_property
    def text(self) -> str:
        return textwrap.dedent("\n".join(lines_to_show(self.file, self.lines))).strip("\n")


def lines_to_show(file: File, numbers: range) -> list[str]:
    """Without long docstrings."""
    docstrings = map(file.docstring, file.definitions)
    hidden = {line for docstring in docstrings if len(docstring) > _LONGEST_DOCSTRING for line in docstring}
    return [file.lines[number - 1] for number in numbers if number not in hidden]


def places_of(suspects: Sequence[Suspect], paths: Paths, most_tokens: int) -> list[Place]:
    """The likeliest first. None is longer than `most_tokens`, which a reply must have room to repeat."""
    places: list[Place] = []
    for suspect in suspects:
        if len(places) >= _MOST_PLACES:
            break
        if _may_write(paths, suspect.piece.path):
            found = _within(suspect.piece, suspect.score, most_tokens)
            places += [place for place in found if not any(known.holds(place) for known in places)]
    return places


def with_surroundings(places: Sequence[Place], most_tokens: int) -> list[Place]:
    """As many of the first places as fit. A small file is taken whole, for its imports and constants."""
    shown: list[Place] = []
    for place in places[:_MOST_SHOWN]:
        whole = _whole_file(place.file)
        is_worth_reading = whole or place.score >= _LEAST_SHARE_SHOWN * places[0].score
        if not is_worth_reading or any(known.holds(place) for known in shown):
            continue
        wider = whole or place
        most_tokens -= count_tokens(wider.text)
        if most_tokens < 0:
            return shown or [place]
        shown.append(wider)
    return shown


def _whole_file(file: File) -> Place | None:
    if count_tokens(file.text) > _SMALL_FILE_TOKENS or any(piece.is_test for piece in file.pieces):
        return None
    return Place(file, None, range(1, len(file.lines) + 1))


def _within(piece: Piece, score: float, most_tokens: int) -> Iterator[Place]:
    definition = piece.definition
    if definition:
        whole = Place(
            piece.file, definition, range(_first_line(piece.file, definition), definition.end + 1), score
        )
        if count_tokens(whole.text) <= most_tokens:
            yield whole
            return
    parts = [piece.lines]
    while parts:
        lines = parts.pop(0)
        start = statement_at(piece.file, lines[0]).start
        place = Place(piece.file, definition, range(start, statement_at(piece.file, lines[-1]).stop), score)
        if count_tokens(place.text) <= most_tokens:
            yield place
        elif len(lines) > 1:
            middle = len(lines) // 2
            parts[:0] = [lines[:middle], lines[middle:]]


def _first_line(file: File, definition: Definition) -> int:
    """With its decorators, and without a long comment above it."""
    signature = file.signature(definition)[0]
    return definition.start if signature - definition.start <= _LONGEST_DOCSTRING else signature


def _may_write(paths: Paths, name: str) -> bool:
    try:
        paths.for_writing(name)
    except ToolError:
        return False
    return True
