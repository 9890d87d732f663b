"""Chooses the one failing test that a model is told of."""

import textwrap
from dataclasses import dataclass

from agent.code.ranking.failing_tests import distinct, test_pieces
from agent.code.ranking.index import Index
from agent.core.outcome import Failure
from agent.core.resources import phrases
from agent.core.tokens import take_lines
from agent.engine.workflows.proposing.places import lines_to_show
from agent.engine.workflows.proposing.statements import statement_at
from agent.testing.logs.lines import clip

_TEST_TOKENS = 200
_FOLLOWING_TOKENS = 60
_MESSAGE_TOKENS = 130
_FAILURES_COMPARED = 20


@dataclass(frozen=True)
class Case:
    """One failing test, as a model is told of it."""

    failure: Failure
    test: str
    """Its code up to the line that failed and a little beyond, where that was found."""
    path: str
    message: str
    """With the expected and the actual value, where the runner gives them."""


def clearest_case(index: Index, failures: tuple[Failure, ...]) -> Case:
    """The shortest that has both a test to show and a message."""
    cases = [_case(index, failure) for failure in distinct(failures, _FAILURES_COMPARED)]
    return min(cases, key=lambda case: (not case.test, not case.message, len(case.test + case.message)))


def short_message(failure: Failure) -> str:
    lines = [clip(line, _MESSAGE_TOKENS // 2) for line in failure.message.split("\n") if line.strip()]
    return "\n".join(take_lines(lines, _MESSAGE_TOKENS))


def _case(index: Index, failure: Failure) -> Case:
    pieces = test_pieces(index, failure)
    message = short_message(failure) + _origin(index, failure)
    if not pieces:
        return Case(failure, "", "", message)
    file = pieces[-1].file
    definition = pieces[-1].definition
    last = pieces[-1].lines[-1]
    # A table of parameters above the test can be long, and the message shows the one that matters.
    first = file.signature(definition)[0] if definition else pieces[-1].lines[0]
    reached = [line for line in lines_to_show(file, range(first, last + 1)) if line.strip()]
    reached = take_lines(reversed(reached), _TEST_TOKENS)[::-1]
    # What the test goes on to check is part of what a fix must do.
    rest = range(last + 1, definition.end + 1) if definition else range(0)
    following = take_lines(filter(str.strip, lines_to_show(file, rest)), _FOLLOWING_TOKENS)
    if following:
        line = clip(file.lines[statement_at(file, last)[0] - 1].strip(), _MESSAGE_TOKENS // 2)
        message = phrases("proposing")["failing_line"].format(line=line) + message
    return Case(failure, textwrap.dedent("\n".join([*reached, *following])), file.path, message)


def _origin(index: Index, failure: Failure) -> str:
    """The line at which the code under test raised an error, if it did, and the line that led there."""
    told = ""
    for phrase, frame in zip(("origin", "caller"), reversed(index.frames(failure)), strict=False):
        piece = index.piece_at(frame)
        if piece is None or piece.is_test:
            break
        line = clip(piece.file.lines[frame.line - 1].strip(), _MESSAGE_TOKENS // 2)
        told += phrases("proposing")[phrase].format(line=line)
    return told
