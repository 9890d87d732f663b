"""What the model is asked. All questions on one failure begin alike, so that a server's cache serves them."""

import textwrap
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import PurePath

from agent.code.ranking.failing_tests import distinct, test_pieces
from agent.code.ranking.index import Index
from agent.context.messages import Message, Piece, PromptPart, Request
from agent.core.outcome import Failure
from agent.core.resources import phrases
from agent.core.tokens import count_tokens, take_lines
from agent.engine.requests import ReplyForm
from agent.engine.workflows.proposing.places import Place, with_surroundings
from agent.engine.workflows.proposing.statements import with_block
from agent.testing.logs.lines import clip

# Left to itself, a small model often stops after the cause, or goes on to explain its code.
REPLY_FORM = ReplyForm(stop=("\n```\n\n",), grammar=phrases("proposing")["grammar"])

_TASK_TOKENS = 500
_TEST_TOKENS = 200
_MESSAGE_TOKENS = 130
_FAILURES_COMPARED = 20
# What is left of a place's likelihood after a miss. A small model mostly misses at the right place too.
_PER_MISS = 0.65


@dataclass(frozen=True)
class Case:
    """One failing test, as a model is told of it."""

    failure: Failure
    test: str
    """Its code up to the line that failed, where that was found."""
    path: str
    message: str
    """With the expected and the actual value, where the runner gives them."""


@dataclass(frozen=True)
class Question:
    """One request for a candidate."""

    messages: tuple[Message, ...]
    places: tuple[Place, ...]
    """The code that it shows. If it asks about one place, that comes first."""
    is_focused: bool = False
    is_follow_up: bool = False

    @property
    def request(self) -> Request:
        return Request(self.messages)

    @property
    def subject(self) -> str:
        """For people."""
        return self.places[0].title if self.is_focused else "the likeliest code"

    def followed_up(self, reply: str, problem: str) -> "Question":
        again = phrases("proposing")["again"].format(problem=problem)
        closed = reply if reply.count("```") % 2 == 0 else f"{reply.rstrip()}\n```"
        answer = Message.of("assistant", [Piece.of("history", closed)])
        messages = (*self.messages, answer, Message.of("user", [Piece.of("results", again)]))
        return Question(messages, self.places, self.is_focused, is_follow_up=True)


def clearest_case(index: Index, failures: tuple[Failure, ...]) -> Case:
    """The shortest that has both a test to show and a message."""
    cases = [_case(index, failure) for failure in distinct(failures, _FAILURES_COMPARED)]
    return min(cases, key=lambda case: (not case.test, not case.message, len(case.test + case.message)))


def short_message(failure: Failure) -> str:
    lines = [clip(line, _MESSAGE_TOKENS // 2) for line in failure.message.split("\n") if line.strip()]
    return "\n".join(take_lines(lines, _MESSAGE_TOKENS))


class Questions:
    """Asks about one case: first about all the likeliest code, and then about each place by its score."""

    def __init__(
        self, task: str, case: Case, places: Sequence[Place], code_tokens: int, redact: Callable[[str], str]
    ):
        self.case = case
        self.places = places
        self._redact = redact
        self._shown = tuple(with_surroundings(places, code_tokens))
        self._times_asked: dict[Place | None, int] = dict.fromkeys([None, *places], 0)
        self._likeliest = places[0]
        words = phrases("proposing")
        test = _fenced(case.path, case.test) if case.test else ""
        failure = words["failure"].format(name=clip(case.failure.name, 40), test=test, message=case.message)
        self._opening = [
            self._piece("task", words["task"].format(task=clip(task, _TASK_TOKENS))),
            self._piece("results", "\n\n".join(map(_shown, self._shown))),
            self._piece("results", failure),
        ]

    def next(self) -> Question:
        place = max(self._times_asked, key=self._urgency)
        self._times_asked[place] += 1
        words = phrases("proposing")
        request = words["lines" if (place or self._likeliest).is_long else "function"]
        if place and place.definition and not place.is_part and self._shows(place):
            request = words["in_shown"].format(name=place.definition.qualname, request=request)
        elif place:
            request = words["in_place"].format(code=_shown(place), request=request)
        system = Message.of("system", [Piece.of("system", words["system"])])
        user = Message.of("user", [*self._opening, self._piece("results", request)])
        places = (place, *self._shown) if place else self._shown
        return Question((system, user), places, is_focused=place is not None)

    def note_miss(self, reply: str) -> None:
        """For a question that left the choice to the model. What it chose counts as asked about."""
        for place in self._times_asked:
            if place and place.is_repeated_in(reply):
                self._times_asked[place] += 1

    def _shows(self, place: Place) -> bool:
        return any(each.holds(place) for each in self._shown)

    def _urgency(self, place: Place | None) -> float:
        """Each miss makes a place less likely, so the others get their turn."""
        likelihood = (place.score / self._likeliest.score) ** 2 if place else 1
        return likelihood * _PER_MISS ** self._times_asked[place]

    def _piece(self, part: PromptPart, text: str) -> Piece:
        return Piece.of(part, self._redact(text).encode(errors="replace").decode())


def _case(index: Index, failure: Failure) -> Case:
    pieces = test_pieces(index, failure)
    message = short_message(failure) + _origin(index, failure)
    if not pieces:
        return Case(failure, "", "", message)
    file = pieces[0].file
    definition = pieces[0].definition
    # A table of parameters above the test can be long, and the message shows the one that matters.
    first = file.signature(definition)[0] if definition else 0
    numbers = [number for piece in pieces for number in piece.lines if number >= first]
    last = pieces[-1].lines[-1]
    # A test that expects an error fails at the head of the block that should have raised it.
    lines = [file.lines[number - 1] for number in (*numbers, *range(last + 1, with_block(file, last) + 1))]
    if count_tokens("\n".join(lines)) > _TEST_TOKENS:
        lines = take_lines(reversed(lines), _TEST_TOKENS)[::-1]
    return Case(failure, textwrap.dedent("\n".join(lines)), file.path, message)


def _origin(index: Index, failure: Failure) -> str:
    """The line at which the code under test raised an error, if it did."""
    frames = index.frames(failure)
    piece = index.piece_at(frames[-1]) if frames else None
    if piece is None or piece.is_test:
        return ""
    line = clip(piece.file.lines[frames[-1].line - 1].strip(), _MESSAGE_TOKENS // 2)
    return phrases("proposing")["origin"].format(line=line)


def _shown(place: Place) -> str:
    words = phrases("proposing")
    heading = place.path
    if place.definition:
        name = place.definition.qualname
        heading = words["part" if place.is_part else "definition"].format(path=place.path, name=name)
    return f"{heading}:\n{_fenced(place.path, place.text)}".rstrip()


def _fenced(path: str, code: str) -> str:
    return f"```{PurePath(path).suffix.removeprefix('.')}\n{code}\n```\n"
