"""One failure: a reader says what each line is, and the lines are ranked here."""

import re
from collections import deque
from dataclasses import dataclass

from agent.core.outcome import Failure, Location
from agent.testing.logs.lines import shorten
from agent.testing.logs.message import CAUSE, ESSENTIAL, LONGEST_KEPT, Line, Message, gist

_FRAME = 3.0
_SOURCE = 4.0
_PRINTED = 8.0
_MAX_FRAMES = 40
_LIBRARY = re.compile(
    r"(?:site|dist)-packages/|/lib/python\d|node_modules/|^node:|^<|^/rustc/|/rustlib/|/registry/src/"
    r"|/pkg/mod/|/gems/|/vendor/phpunit/"
)


@dataclass(frozen=True, slots=True)
class Problem:
    """A failure, with the lines of the log that may be shown for it."""

    failure: Failure
    title: str
    """Empty where the lines name the failure themselves, as a compiler's do."""
    headline: str
    lines: tuple[Line, ...]
    outer_frame: int | None = None
    """The position of the line with the outermost of several places: the first essential to give way."""


class Trace:
    """Takes any number of a failure's lines in bounded memory. It is false until it has learnt something."""

    def __init__(self, name: str = "", innermost_first: bool = False, stands_in: bool = False):
        self.name = name
        self.stands_in = stands_in
        self.last = ""
        """The kind of the latest line: "error", "frame", "source" or "printed"."""
        self.in_group = False
        """Python draws a margin beside the members of an exception group."""
        self._innermost_first = innermost_first
        self._position = 0
        self._errors: deque[Message] = deque(maxlen=6)
        self._frames: dict[Location, Line] = {}
        self._causes: deque[tuple[Location, Line]] = deque(maxlen=4)
        self._siblings: deque[Line] = deque(maxlen=6)
        """The places and messages of a group's earlier members. Each is an error in its own right."""
        self._sources: list[Line] = []
        self._printed: deque[Line] = deque(maxlen=5)
        self._in_library = False

    def __bool__(self) -> bool:
        return self.has_message or self.has_place

    @property
    def has_message(self) -> bool:
        return bool(self._errors)

    @property
    def has_place(self) -> bool:
        return bool(self._frames)

    def error(self, text: str, at: Location | None = None) -> None:
        """The first line of a message. `at` is a place that the line itself names."""
        message = Message(self._advance("error"), text.strip())
        self._errors.append(message)
        if at:
            self._add_frame(at, message.headline)

    def message(self, text: str) -> None:
        """A further line of the message, or its first."""
        if not text.strip(" \t{}[](),^~|"):
            return
        if self._errors:
            self._errors[-1].add(self._advance("error"), text.strip())
        else:
            self.error(text)

    def frame(self, text: str, path: str, line: str) -> None:
        made = self._line("frame", _FRAME, text)
        self._in_library = bool(_LIBRARY.search(path))
        if not self._in_library:
            self._add_frame(Location(path.removeprefix("file://"), int(line)), made)

    def source(self, text: str, of_last_frame: bool = False) -> None:
        """A line of code that failed. The first and the last are kept."""
        line = self._line("source", _SOURCE, text)
        if not (of_last_frame and self._in_library):
            self._sources[1:] = [line]

    def printed(self, text: str) -> None:
        """What the test wrote. The end of it is kept."""
        if text.strip():
            self._printed.append(self._line("printed", _PRINTED, f"printed: {text.strip()}"))

    def next_in_group(self) -> None:
        self._siblings.extend(list(self._frames.values())[-1:])
        if self._errors:
            self._siblings.append(self._errors[-1].headline)
        self.chain()

    def chain(self) -> None:
        """What came so far was the cause of the exception that follows."""
        if self._frames:
            self._causes.append(self._frames.popitem())
        self._frames.clear()
        self._sources.clear()

    def problem(self, title: str | None = None) -> Problem:
        frames = list(self._frames.items())
        if self._innermost_first:
            frames.reverse()
        errors = [error.lines() for error in self._errors]
        # A test that gave no message may have printed one.
        message = errors[-1] if errors else list(self._printed)[-1:]
        essential = [line for _, line in frames[:1] + frames[-1:]]
        essential += (*self._siblings, *message[:1])
        # Where a line is listed twice, the later mention gives it its rank.
        ranked = [line for _, line in frames[-6:]]
        ranked += (line._replace(rank=CAUSE) for _, line in self._causes)
        ranked += (line for error in errors for line in error)
        ranked += (*self._sources, *self._printed)
        ranked += (line._replace(rank=ESSENTIAL) for line in essential)
        by_position = {line.position: line for line in ranked}

        places = [at for at, _ in frames]
        places += (at for at, _ in reversed(self._causes) if at not in places)
        outer_frame = None
        if len(frames) > 1 and message and frames[0][1].position != message[0].position:
            outer_frame = frames[0][1].position
        return Problem(
            Failure(self.name, gist(message) if message else "", tuple(places), self.stands_in),
            title=f"FAILED {self.name}" if title is None else title,
            headline=message[0].text if message else "",
            lines=tuple(sorted(by_position.values())),
            outer_frame=outer_frame,
        )

    def _advance(self, kind: str) -> int:
        self.last = kind
        self._position += 1
        return self._position

    def _line(self, kind: str, rank: float, text: str) -> Line:
        return Line(self._advance(kind), rank, shorten(text.strip(), LONGEST_KEPT))

    def _add_frame(self, at: Location, line: Line) -> None:
        if not self._innermost_first and at != next(iter(self._frames), None):
            self._frames.pop(at, None)  # In a recursion, the place where it ended comes last.
        self._frames.setdefault(at, line)
        if len(self._frames) > _MAX_FRAMES:
            middle = list(self._frames)[_MAX_FRAMES // 2]
            del self._frames[middle]
