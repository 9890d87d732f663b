"""Finds the source of a failing test."""

import re

from agent.code.ranking.index import Index
from agent.code.ranking.pieces import Piece
from agent.core.outcome import Failure, Location


def failing_line(index: Index, failure: Failure) -> Location | None:
    """The statement of the test at which it failed, or its last line where the runner does not say."""
    for place in index.frames(failure):
        piece = index.piece_at(place)
        if piece and piece.is_test:
            return place
    name = re.split(r"::|\.| > | \u203a ", failure.name.partition("[")[0])[-1].partition("/")[0]
    file = index.resolve(failure.name.partition("::")[0])
    for piece in index.file(file).pieces if file else index.tests.pieces:
        if piece.definition and piece.definition.name in (name, failure.name):
            return Location(piece.path, piece.definition.end)
    return None


def test_pieces(index: Index, failure: Failure) -> list[Piece]:
    """The test up to where it failed. What follows never ran, and points at code that is not to blame."""
    place = failing_line(index, failure)
    last = index.piece_at(place) if place else None
    if place is None or last is None:
        return []
    end = last.file.statement_end(place.line)
    whole = [piece for piece in last.file.pieces if piece.definition == last.definition]
    pieces = []
    for piece in whole if last.definition else [last]:
        lines = tuple(number for number in piece.lines if number <= end)
        if lines:
            pieces.append(Piece(piece.file, piece.definition, lines))
    return pieces


def distinct(failures: tuple[Failure, ...], most: int) -> list[Failure]:
    """One failure for each place where things went wrong."""
    by_place: dict[object, Failure] = {}
    for failure in failures:
        by_place.setdefault(failure.locations[-1:] or failure.name, failure)
    return list(by_place.values())[:most]
