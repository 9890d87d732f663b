"""One failure: a reader says what each line is, and the lines are ranked here."""

import re
from collections import deque
from dataclasses import dataclass
from typing import NamedTuple

from agent.core.outcome import Failure, Location

ESSENTIAL = 0.0
_CAUSE, _FRAME, _SOURCE, _PRINTED = 1.0, 3.0, 4.0, 8.0
_MAX_DETAILS, _MAX_FRAMES = 30, 40
_LIBRARY = re.compile(
    r"(?:site|dist)-packages/|/lib/python\d|node_modules/|^node:|^<|^/rustc/|/rustlib/|/registry/src/|/pkg/mod/"
)


class Line(NamedTuple):
    position: int
    rank: float
    """Lower ranks are the last to be cut."""
    text: str


@dataclass(frozen=True, slots=True)
class Problem:
    failure: Failure
    title: str
    """Empty where the lines name the failure themselves, as a compiler's do."""
    headline: str
    lines: tuple[Line, ...]


class Trace:
    """Takes any number of lines in bounded memory."""

    def __init__(self, name: str = "", innermost_first: bool = False, stands_in: bool = False):
        self.name, self.stands_in = name, stands_in
        self.last = ""
        """The kind of the latest line: "error", "frame", "source" or "printed"."""
        self.in_group = False
        """Python draws a margin beside the members of an exception group."""
        self._innermost_first = innermost_first
        self._position = 0
        self._errors: deque[list[Line]] = deque(maxlen=6)
        self._frames: dict[Location, Line] = {}
        self._causes: deque[tuple[Location, Line]] = deque(maxlen=4)
        self._sources: list[Line] = []
        self._printed: deque[Line] = deque(maxlen=5)
        self._in_library = False

    def __bool__(self) -> bool:
        return bool(self._errors or self._frames)

    def _line(self, kind: str, rank: float, text: str) -> Line:
        self.last = kind
        self._position += 1
        return Line(self._position, rank, text.strip())

    def error(self, text: str, at: Location | None = None) -> None:
        """The first line of a message. `at` is a place that the line itself names."""
        self._errors.append([self._line("error", _CAUSE, text)])
        if at:
            self._add_frame(at, self._errors[-1][0])

    def message(self, text: str) -> None:
        """A further line of the message, or its first."""
        if not text.strip(" \t{}[](),^~|"):
            return
        if not self._errors:
            self.error(text)
            return
        error = self._errors[-1]
        if len(error) <= _MAX_DETAILS and not _repeats(error[0].text, text):
            error.append(self._line("error", _CAUSE + len(error) / 3, text))

    def frame(self, text: str, path: str, line: str) -> None:
        made = self._line("frame", _FRAME, text)
        self._in_library = bool(_LIBRARY.search(path))
        if not self._in_library:
            self._add_frame(Location(path.removeprefix("file://"), int(line)), made)

    def _add_frame(self, at: Location, line: Line) -> None:
        if not self._innermost_first and at != next(iter(self._frames), None):
            self._frames.pop(at, None)  # In a recursion, the place where it ended comes last.
        self._frames.setdefault(at, line)
        if len(self._frames) > _MAX_FRAMES:
            del self._frames[list(self._frames)[_MAX_FRAMES // 2]]

    def source(self, text: str, of_last_frame: bool = False) -> None:
        """A line of code that failed. The first and the last are kept."""
        line = self._line("source", _SOURCE, text)
        if not (of_last_frame and self._in_library):
            self._sources[1:] = [line]

    def printed(self, text: str) -> None:
        """What the test wrote. The end of it is kept."""
        if text.strip():
            self._printed.append(self._line("printed", _PRINTED, f"printed: {text.strip()}"))

    def chain(self) -> None:
        """What came so far was the cause of the exception that follows."""
        if self._frames:
            self._causes.append(self._frames.popitem())
        self._frames.clear()
        self._sources.clear()

    def problem(self, title: str | None = None) -> Problem:
        frames = list(self._frames.items())[:: -1 if self._innermost_first else 1]
        message = self._errors[-1] if self._errors else list(self._printed)[-1:]
        essential = [*message[:1], *(line for _, line in frames[:1] + frames[-1:])]
        ranked = [
            *(line for _, line in frames[-6:]),
            *(line._replace(rank=_CAUSE) for _, line in self._causes),
            *(line for error in self._errors for line in error),
            *self._sources,
            *self._printed,
            *(line._replace(rank=ESSENTIAL) for line in essential),
        ]
        lines = tuple(sorted({line.position: line for line in ranked}.values()))
        places = tuple(dict.fromkeys(at for at, _ in (*frames, *reversed(self._causes))))
        failure = Failure(self.name, "\n".join(line.text for line in message[:4]), places, self.stands_in)
        headline = message[0].text if message else ""
        return Problem(failure, f"FAILED {self.name}" if title is None else title, headline, lines)


def _repeats(headline: str, detail: str) -> bool:
    """A diff of two values that the headline quotes whole adds only signs, which models read backwards."""
    sign, _, value = detail.strip().partition(" ")
    if sign not in ("-", "+"):
        return False
    return repr(value) in headline or f": {value} != " in headline or headline.endswith(f" != {value}")
