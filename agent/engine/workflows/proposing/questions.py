"""What the model is asked. All questions on one failure begin alike, so that a server's cache serves them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import PurePath

from agent.context.messages import Message, Piece, PromptPart, Request
from agent.core.resources import phrases
from agent.engine.requests import ReplyForm
from agent.engine.workflows.proposing.choices import Choices
from agent.engine.workflows.proposing.leads import Leads
from agent.engine.workflows.proposing.places import Place, with_surroundings
from agent.engine.workflows.proposing.splicing import code_blocks
from agent.testing.logs.lines import clip

# Left to itself, a small model often stops after the cause, or goes on to explain its code.
_REWRITE = ReplyForm(stop=("\n```\n\n",), grammar=phrases("proposing")["rewrite_grammar"])

_TASK_TOKENS = 500
# What is left of a place's likelihood after a miss. A small model mostly misses at the right place too.
_PER_MISS = 0.85
# Scores lie close together, while the first place holds the fault far more often than the third.
_SCORE_POWER = 4
# In which order a place gets the two kinds of question, over and over. A rewrite of long code is slow.
_KINDS_FOR_SHORT = ("function", "correction")
_KINDS_FOR_LONG = ("correction", "correction", "lines")


@dataclass(frozen=True)
class Question:
    """One request for a candidate."""

    messages: tuple[Message, ...]
    places: tuple[Place, ...]
    """The code that it shows. If it asks about one place, that comes first."""
    form: ReplyForm
    is_focused: bool = False
    misses_shown: int = 0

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
        return replace(self, messages=messages, misses_shown=self.misses_shown + 1)


class Questions:
    """Asks about one case: first about all the likeliest code, and then about each place by its score."""

    def __init__(
        self, task: str, leads: Leads, places: Sequence[Place], code_tokens: int, redact: Callable[[str], str]
    ):
        self.count = 0
        """How many have been asked."""
        self._redact = redact
        self._choices = Choices(leads, redact)
        self._shown = tuple(with_surroundings(places, code_tokens))
        self._places_shown = [place for place in places if self._shows(place)]
        self._times_asked: dict[Place | None, int] = dict.fromkeys([None, *places], 0)
        self._likeliest = places[0]
        words = phrases("proposing")
        case = leads.case
        test = _fenced(case.path, case.test) if case.test else ""
        failure = words["failure"].format(name=clip(case.failure.name, 40), test=test, message=case.message)
        self._opening = [
            self._piece("task", words["task"].format(task=clip(task, _TASK_TOKENS))),
            self._piece("results", "\n\n".join(map(_shown, self._shown))),
            self._piece("results", failure),
        ]

    def next(self) -> Question:
        place = max(self._times_asked, key=self._urgency)
        request, form = self._request_for(place)
        self._times_asked[place] += 1
        self.count += 1
        words = phrases("proposing")
        if place and place.definition and not place.is_part and self._shows(place):
            request = words["in_shown"].format(name=place.definition.qualname, request=request)
        elif place:
            request = words["in_place"].format(code=_shown(place), request=request)
        system = Message.of("system", [Piece.of("system", words["system"])])
        user = Message.of("user", [*self._opening, self._piece("results", request)])
        places = (place, *self._shown) if place else self._shown
        return Question((system, user), places, form, is_focused=place is not None)

    def note_miss(self, question: Question, reply: str) -> None:
        """Where the choice of place was left to the model, what it chose counts as asked about."""
        blocks = code_blocks(reply)
        if len(blocks) > 1:
            self._choices.note_miss(blocks[0])
        for place in self._times_asked:
            if place and not question.is_focused and place.is_repeated_in(reply):
                self._times_asked[place] += 1

    def _request_for(self, place: Place | None) -> tuple[str, ReplyForm]:
        words = phrases("proposing")
        kinds = _KINDS_FOR_LONG if (place or self._likeliest).is_long else _KINDS_FOR_SHORT
        kind = kinds[self._times_asked[place] % len(kinds)]
        if kind == "correction":
            grammar = self._choices.grammar([place] if place else self._places_shown)
            return words[kind], ReplyForm(grammar=grammar)
        return words[kind], _REWRITE

    def _shows(self, place: Place) -> bool:
        return any(each.holds(place) for each in self._shown)

    def _urgency(self, place: Place | None) -> float:
        """Each miss makes a place less likely, so the others get their turn."""
        likelihood = (place.score / self._likeliest.score) ** _SCORE_POWER if place else 1
        return likelihood * _PER_MISS ** self._times_asked[place]

    def _piece(self, part: PromptPart, text: str) -> Piece:
        return Piece.of(part, self._redact(text).encode(errors="replace").decode())


def _shown(place: Place) -> str:
    words = phrases("proposing")
    heading = place.path
    if place.definition:
        name = place.definition.qualname
        heading = words["part" if place.is_part else "definition"].format(path=place.path, name=name)
    return f"{heading}:\n{_fenced(place.path, place.text)}".rstrip()


def _fenced(path: str, code: str) -> str:
    return f"```{PurePath(path).suffix.removeprefix('.')}\n{code}\n```\n"
