"""`cargo test`. Errors from rustc are the compiler reader's."""

import re

from agent.testing.logs.readers.base import Reader, total
from agent.testing.logs.trace import Trace

_START = re.compile(r"running \d+ tests?$")
_SECTION = re.compile(r"---- (.+) stdout ----$")
_PANIC = re.compile(r"thread '(.+?)'(?: \(\d+\))? (panicked at (?:'.*', )?(.+?):(\d{1,9}):\d+:?)$")
_FAILED = re.compile(r"(?:test )?(.+?)(?: - should panic)? (?:\.\.\.|---) FAILED$")
_RETURNED = re.compile(r"test (.+?) \.\.\. (Error: .*)")
_FRAME = re.compile(r" +at (.+?):(\d{1,9}):\d+$")
_NOISE = re.compile(r"note: (?:run with|Some details)|stack backtrace:| +\d+: ")


class Cargo(Reader):
    """Joins each failed test's name with the output that the harness prints for it further down."""

    RUNNER = "cargo"
    SIGN = r"running \d+ tests?\r?\n|test result: |---- .* stdout ----"

    def __init__(self) -> None:
        super().__init__()
        self._traces: dict[str, Trace] = {}
        self._failed: dict[str, None] = {}
        """Names in order, without repeats."""
        self._in_section = False
        self._in_list = False
        self._crashed = False
        self._unfinished = 0
        """Test programs that began and gave no result. One that exits with 0 does not trouble cargo."""

    def read(self, line: str) -> bool:
        if line.startswith("test result: "):
            self._unfinished = max(self._unfinished - 1, 0)
            self._end_target(line)
        elif self.trace is None and _START.match(line):
            self._unfinished += 1
        elif section := _SECTION.match(line):
            self._start(section[1])
            self._in_section = True
        elif line in ("failures:", "successes:"):
            self.close()
            self._in_list = line == "failures:"
        elif "panicked at" in line and (panic := _PANIC.search(line)):
            trace = self.trace if self._in_section and self.trace is not None else self._start(panic[1])
            trace.frame(panic[2], panic[3], panic[4])
        elif returned := _RETURNED.match(line):  # With --nocapture.
            self._start(returned[1]).error(returned[2])
        elif self.trace is not None:
            self._read_output(self.trace, line)
        elif line.endswith("FAILED") and (failed := _FAILED.match(line)):
            self._failed[failed[1]] = None
        elif self._in_list and line.startswith("    "):
            self._failed[line.strip()] = None
        else:
            return self._read_ending(line)
        return True

    def _start(self, name: str) -> Trace:
        self.trace = self._traces.setdefault(name, Trace(name, innermost_first=True))
        return self.trace

    def _read_output(self, trace: Trace, line: str) -> None:
        if not self._in_section and (line in ("", "FAILED") or line.startswith("test ")):
            self.close()
        elif frame := _FRAME.match(line):
            trace.frame(line, frame[1].removeprefix("./"), frame[2])
        elif _NOISE.match(line):
            return
        elif trace or line.startswith(("Error: ", "error", "note: test did not panic")):
            trace.message(line)
        else:
            trace.printed(line)

    def _read_ending(self, line: str) -> bool:
        # Without --no-fail-fast, cargo leaves out the targets after a failing one. Doctests come last.
        if line.startswith("error: test failed, to rerun"):
            self.stopped_early = True
        elif re.match(r"error: (?:doctest failed, to rerun|\d+ targets? failed)", line):
            self.stopped_early = self._crashed
        else:
            self._crashed |= "process didn't exit successfully" in line
            self.stopped_early |= self._crashed
            return False
        return True

    def _end_target(self, line: str) -> None:
        self._report_tests()
        failed = total(r"(\d+) failed", line)
        ran = failed + total(r"(\d+) passed", line)
        self.count(ran, skipped=total(r"(\d+) (?:ignored|filtered out)", line))
        if ran or not self.summary:
            self.summarise(line.partition("; finished in")[0], failed)

    def _report_tests(self) -> None:
        self.close()
        for name in self._failed:
            self.add(self._traces.get(name, Trace(name)).problem())
        self._traces = {}
        self._failed = {}
        self._in_list = False

    def close(self) -> None:
        self.trace = None
        self._in_section = False

    def finish(self) -> None:
        self._report_tests()
        if self._unfinished:
            self.stopped_early = True
            self.summarise("a test program ended before its result", 0)
