"""`node --test`, with the spec and the TAP reporter."""

import re

from agent.testing.logs.readers.base import Reader
from agent.testing.logs.readers.stacks import read_js_frame
from agent.testing.logs.trace import Trace

_COUNT = re.compile(r"[#\u2139] (pass|fail|cancelled|skipped) (\d+)$")
_TITLE = re.compile(r"( *)(?:✖ (.+?) \([\d.]+ms\)|not ok \d+ - (.+?))( # .*)?$")
_FIELD = re.compile(r"(\w+): ?(.*)")
_CRASH = re.compile(r"\w*Error\b.*: ")


class Node(Reader):
    SIGN = r" *✖ | *not ok \d|[#\u2139] tests \d|TAP version"

    def __init__(self) -> None:
        super().__init__()
        self._indent = ""
        self._field: str | None = None
        """The TAP field being read; None under the spec reporter."""
        self._repeating = False
        self._crash = Trace()
        """A file that cannot load prints its error first, and is then reported only as "test failed"."""

    def read(self, line: str) -> bool:
        if self.trace is not None and (not line or line.startswith(self._indent)):
            self._read_body(self.trace, line)
            return True
        self.close()
        if count := _COUNT.match(line):
            if count[1] in ("pass", "fail") or count[2] != "0":
                self.summarise(line[2:], int(count[2]) if count[1] in ("fail", "cancelled") else None)
            self._repeating = False
        elif line == "✖ failing tests:":
            self._repeating = bool(self.problems)
        elif (title := _TITLE.match(line)) and not self._repeating:
            if not title[4]:  # Marked as skipped, or still to do.
                self.open(Trace(title[2] or title[3], innermost_first=True))
                self._indent, self._field = title[1] + "  ", "" if title[3] else None
        elif not self._repeating:
            self._note_crash(line.removeprefix("# ").strip())
            return False
        return True

    def _note_crash(self, text: str) -> None:
        if _CRASH.match(text):
            self._crash = Trace(innermost_first=True)
            self._crash.error(text)
        elif text.startswith("at "):
            read_js_frame(self._crash, text)

    def _read_body(self, trace: Trace, line: str) -> None:
        text = line.strip()
        file_failed = text in ("'test failed'", "error: 'test failed'")
        trace.stands_in |= file_failed
        if file_failed and self._crash:
            self._crash.name, self._crash.stands_in = trace.name, True
            self.trace, self._crash = self._crash, Trace()
        elif self._field is not None:
            self._read_tap(trace, line.removeprefix(self._indent))
        elif text.startswith("at "):
            read_js_frame(trace, text)
        elif trace.last != "frame":
            trace.message(text)

    def _read_tap(self, trace: Trace, text: str) -> None:
        if field := _FIELD.match(text):
            self._field, text = field[1], field[2].removeprefix("|-")
        if self._field == "failureType" and "subtestsFailed" in text:
            self.trace = None
        elif self._field == "error" and text != "...":
            trace.message(text)
        elif self._field == "stack":
            read_js_frame(trace, text)

    def close(self) -> None:
        if not self.trace:  # A suite, which only repeats that a test in it failed.
            self.trace = None
        super().close()
