"""`node --test`, with the spec and the TAP reporter."""

import re

from agent.testing.logs.readers.base import Reader
from agent.testing.logs.readers.stacks import read_js_frame
from agent.testing.logs.trace import Trace

_COUNT = re.compile(r"[#\u2139] (pass|fail|cancelled|skipped|todo) (\d+)$")
_TITLE = re.compile(r"( *)(?:✖ (.+?) \([\d.]+ms\)|not ok \d+ - (.+?))( # .*)?$")
_PASSED = re.compile(r"( *)(?:✔ (.+?) \([\d.]+ms\)|ok \d+ - (.+?))$")
_SCRIPT = re.compile(r"(?:/.*|(?:\S*[/._-])?(?:test|spec)s?(?:[/._-]\S*)?)\.[cm]?[jt]s")
_FIELD = re.compile(r"(\w+): ?(.*)")
_CRASH = re.compile(r"\w*Error\b.*: ")


class Node(Reader):
    """Node reports a file that defines no test, or that exits, as if it were a test itself."""

    RUNNER = "node"
    SIGN = r" *✖ | *not ok \d|[#\u2139] tests \d|TAP version"

    def __init__(self) -> None:
        super().__init__()
        self._indent = ""
        self._field: str | None = None
        """The TAP field being read; None under the spec reporter."""
        self._repeating = False
        self._files = 0
        """Files that Node counted as tests."""
        self._after_subtest = False
        self._crash = Trace()
        """A file that cannot load prints its error first, and is then reported only as "test failed"."""

    def read(self, line: str) -> bool:
        if self.trace is not None and (not line or line.startswith(self._indent)):
            self._read_body(self.trace, line)
            return True
        self.close()
        if count := _COUNT.match(line):
            self._read_count(line[2:], count[1], int(count[2]))
            self._repeating = False
        elif passed := _PASSED.match(line):
            self._note_verdict(passed[1], passed[2] or passed[3])
        elif line == "✖ failing tests:":
            self._repeating = bool(self.problems)
        elif (title := _TITLE.match(line)) and not self._repeating:
            self._note_verdict(title[1], title[2] or title[3])
            if not title[4]:  # Marked as skipped, or still to do.
                self.open(Trace(title[2] or title[3], innermost_first=True))
                self._indent = title[1] + "  "
                self._field = "" if title[3] else None
        elif not self._repeating:
            self._note_crash(line.removeprefix("# ").strip())
            return False
        return True

    def _read_count(self, text: str, kind: str, number: int) -> None:
        if kind in ("skipped", "todo"):
            self.count(skipped=number)
        else:
            self.count(ran=number)
        if kind == "fail":
            self.count(ran=-self._files)
            self._files = 0
        if kind in ("pass", "fail") or number:
            self.summarise(text, number if kind in ("fail", "cancelled") else None)

    def _note_verdict(self, indent: str, name: str) -> None:
        if not indent and not self._after_subtest and _SCRIPT.fullmatch(name):
            self._files += 1
        self._after_subtest = bool(indent)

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
            self._crash.name = trace.name
            self._crash.stands_in = True
            self.trace = self._crash
            self._crash = Trace()
        elif self._field is not None:
            self._read_tap(trace, line.removeprefix(self._indent))
        elif text.startswith("at "):
            read_js_frame(trace, text)
        elif trace.last != "frame":
            trace.message(text)

    def _read_tap(self, trace: Trace, text: str) -> None:
        if field := _FIELD.match(text):
            self._field = field[1]
            text = field[2].removeprefix("|-")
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
