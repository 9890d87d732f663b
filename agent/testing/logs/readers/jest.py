"""Jest."""

import re

from agent.testing.logs.readers.base import Reader, total
from agent.testing.logs.readers.stacks import read_js_frame
from agent.testing.logs.trace import Trace

_FILE = re.compile(r" ?(?:PASS|FAIL) +(.+?)(?: \([\d.]+ m?s.*\))?$")
_CODE = re.compile(r">? *\d* ?\|")


class Jest(Reader):
    """Each failure is a block under a bullet."""

    RUNNER = "jest"
    SIGN = r"  ● |Test Suites: |No tests found, exiting"

    def __init__(self) -> None:
        super().__init__()
        self._file = ""
        self._seen: set[tuple[str, str]] = set()
        self._broken_files = 0

    def read(self, line: str) -> bool:
        if line.startswith("No tests found, exiting"):
            self.summarise(line, 0)
            self.count()
        elif line.startswith("  ● "):
            self._open(line[4:])
        elif line.startswith("Test Suites: "):
            self.summarise(line)
            self.stopped_early |= bool(re.search(r"\d+ of \d+ total", line)) and "skipped" not in line
        elif line.startswith("Tests: ") and self.summary:
            self.summarise(line, total(r"(\d+) failed", line) + self._broken_files)
            self.count(total(r"(\d+) (?:failed|passed)", line), total(r"(\d+) (?:skipped|todo)", line))
            self._broken_files = 0
            self._seen.clear()
        elif file := _FILE.match(line):
            self.close()
            self._file = file[1]
            return False
        elif self.trace is not None and line == "    Details:":  # What came before was general advice.
            self.trace = Trace(self.trace.name, innermost_first=True, stands_in=self.trace.stands_in)
        elif self.trace is not None and (not line or line.startswith("  ")):
            _read_body(self.trace, line.strip())
        else:
            self.close()
            return False
        return True

    def _open(self, title: str) -> None:
        self.close()
        # A long run ends by repeating its failures.
        if title == "Console" or (self._file, title) in self._seen:
            return
        self._seen.add((self._file, title))
        broken = title == "Test suite failed to run"
        if broken:
            self._broken_files += 1
        self.open(Trace(self._file if broken else title, innermost_first=True, stands_in=broken))


def _read_body(trace: Trace, text: str) -> None:
    if text.startswith("at "):
        read_js_frame(trace, text)
    elif not _CODE.match(text):
        trace.message(text)
    elif text.startswith(">"):
        trace.source(text)
