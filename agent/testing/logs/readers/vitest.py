"""Vitest."""

import re

from agent.testing.logs.readers.base import Reader, total
from agent.testing.logs.readers.stacks import read_js_frame
from agent.testing.logs.trace import Trace

_BANNER = re.compile(r"⎯+ (?:Failed (Tests|Suites) (\d+)|(Un(?:handled|caught) \w+)) ⎯")
_TITLE = re.compile(r" FAIL +(.+?)(?: \[ .* \])?$")
_COUNTS = re.compile(r" +(Test Files|Tests|Errors) {2,}(?:\d|no tests)")
_CODE = re.compile(r" *\d*\|")
_FRAME = " \N{HEAVY RIGHT-POINTING ANGLE QUOTATION MARK ORNAMENT} "


class Vitest(Reader):
    """Failures are listed under banners, after the run."""

    RUNNER = "vitest"
    SIGN = r"⎯+ (?:Failed|Unhandled) | Test Files  "

    def __init__(self) -> None:
        super().__init__()
        self._section: str | None = None
        """What the latest banner lists, while failures are being listed."""
        self._broken_files = 0
        self._names: list[str] = []
        """Tests that fail alike are listed above one message."""

    def read(self, line: str) -> bool:
        if banner := _BANNER.match(line):
            self._read_banner(*banner.groups(""))
        elif self._section is not None and (title := _TITLE.match(line)):
            if self.trace is None or self.trace:
                self.open(Trace(innermost_first=True, stands_in=self._section == "Suites"))
            self._names.append(title[1])
        elif counts := _COUNTS.match(line):
            failed = total(r"(\d+) failed", line) + self._broken_files
            self.summarise(line, failed if counts[1] == "Tests" else None)
            if counts[1] == "Tests":
                ran = total(r"(\d+) (?:failed|passed)", line)
                self.count(ran, total(r"(\d+) (?:skipped|todo|expected fail)", line))
            self._section = None
        elif self.trace is None:
            return False
        elif line.startswith("⎯"):
            self.close()
        elif line.startswith(_FRAME):
            read_js_frame(self.trace, line)
        elif not _CODE.match(line):
            self.trace.message(line)
        return True

    def _read_banner(self, kind: str, count: str, unhandled: str) -> None:
        self.close()
        self._section = kind
        if kind == "Suites":
            self._broken_files = int(count)
        elif unhandled and unhandled != "Unhandled Errors":
            self.open(Trace(innermost_first=True))
            self._names.append(unhandled)

    def close(self) -> None:
        if self.trace is not None:
            for name in self._names:
                self.trace.name = name
                self.add(self.trace.problem())
        self.trace = None
        self._names = []
