"""`go test`. With -v a test's output comes before its verdict, otherwise after."""

import re

from agent.core.outcome import Location
from agent.testing.logs.readers.base import Reader
from agent.testing.logs.trace import Trace

_RUNNING = re.compile(r"=== (?:RUN|CONT|NAME|PAUSE) +(\S+)")
_VERDICT = re.compile(r" *--- (FAIL|PASS|SKIP): (\S+)")
_PACKAGE = re.compile(r"(ok  |FAIL)\t\S+")
_LOGGED = re.compile(r" +(\S+\.go):(\d{1,9}):")
_FRAME = re.compile(r"\t(.+\.go):(\d{1,9})")
_STANDARD = ("testing.", "runtime.", "panic(", "reflect.", "created by ", "main.main(", "time.", "sync.")


class Go(Reader):
    """Go counts nothing itself. Its tests can be counted only under -v, or where there are none."""

    RUNNER = "go"
    SIGN = r"=== RUN | *--- FAIL: |(?:ok  |FAIL|\?   )\t|panic: |fatal error: "

    def __init__(self) -> None:
        super().__init__()
        self._tests: dict[str, Trace] = {}
        self._failed: dict[str, None] = {}
        """Names in order, without repeats."""
        self._current = ""
        self._function = ""
        self._passed_packages = 0
        self._empty_packages = 0
        self._any_package_ran = False
        self._verbose = False

    def read(self, line: str) -> bool:
        if package := _PACKAGE.match(line):
            self._end_package(line, failed=package[1] == "FAIL")
        elif line.startswith("?   \t"):
            self._empty_packages += 1
        elif self.trace is not None:
            self._read_panic(self.trace, line)
        elif running := _RUNNING.match(line):
            self._current = running[1]
            self._verbose = True
        elif verdict := _VERDICT.match(line):
            self._read_verdict(verdict[1], verdict[2])
        elif line.startswith(("panic: ", "fatal error: ")):
            self.stopped_early = True
            self.trace = Trace(self._current or "panic", innermost_first=True)
            self.trace.error(line)
        elif self._current and line.startswith("    "):
            self._read_log(self._tests.setdefault(self._current, Trace(self._current)), line)
        else:
            return line in ("FAIL", "PASS")
        return True

    def _read_verdict(self, verdict: str, test: str) -> None:
        self._current = test
        if verdict == "FAIL":
            self._failed[test] = None
        else:
            self._tests.pop(test, None)
        if self._verbose and verdict == "SKIP":
            self.count(skipped=1)
        elif self._verbose:
            self.count(ran=1)

    def _read_log(self, trace: Trace, line: str) -> None:
        if logged := _LOGGED.match(line):
            trace.error(line, Location(logged[1], int(logged[2])))
        else:
            trace.message(line)

    def _read_panic(self, trace: Trace, line: str) -> None:
        if not (frame := _FRAME.match(line)):
            self._function = line
        elif not self._function.startswith(_STANDARD):
            trace.frame(frame[0], frame[1], frame[2])

    def _end_package(self, line: str, failed: bool) -> None:
        before = len(self.problems)
        self._report_tests()
        if failed:
            self.summarise(line)
            self.stopped_early |= len(self.problems) == before
        else:
            self._passed_packages += 1
        if "[no tests to run]" in line:
            self._empty_packages += 1
        else:
            self._any_package_ran = True
        # Packages are parts of one run, so the last count is that of them all.
        self.counted = len(self.problems)
        self.last_counted = self.counted

    def _report_tests(self) -> None:
        parents = {name.rpartition("/")[0] for name in self._failed}
        panicked = self.trace.name if self.trace is not None else None
        for name in self._failed:
            if name in self._tests or (name not in parents and name != panicked):
                self.add(self._tests.get(name, Trace(name)).problem())
        self.close()
        self._tests = {}
        self._failed = {}
        self._current = ""

    def finish(self) -> None:
        self._report_tests()
        if self._empty_packages and not self._any_package_ran:
            self.count()
            self.summarise("no tests to run", 0)
        elif self._passed_packages:
            noun = "package" if self._passed_packages == 1 else "packages"
            self.summarise(f"ok: {self._passed_packages} {noun}")
