"""pytest, in every traceback style. Ids come from the short summary, details from the sections above it."""

import re
from collections import defaultdict, deque
from dataclasses import replace

from agent.core.outcome import Location
from agent.testing.logs.readers.base import MAX_PROBLEMS, Reader, total
from agent.testing.logs.readers.stacks import PYTHON_CHAIN, PYTHON_FRAME, PYTHON_GROUP, read_python
from agent.testing.logs.trace import Problem, Trace

_COUNTS = (
    r"(?:=+ )?((?:\d+ [a-z]+(?: [a-z]+)?(?:, )?)+|no tests ran) in [\d.]+s(?:econds)?(?: \([\d:]+\))?(?: =+)?"
)
_COUNTS_LINE = re.compile(_COUNTS)
_BANNER = re.compile(r"=+ (.+?) =+$")
_TITLE = re.compile(r"_+ (?!_ )(?:ERROR (?:collecting|at \w+ of) |\[doctest\] )?(.+?) _+$")
_NARROWEST_TITLE = 40
_FRAME = re.compile(r"([^\s:>][^:]*):(\d{1,9}):(?: in \S+| [\w.]+)?$|file (.+), line (\d{1,9})$")
_ONE_LINE = re.compile(r"([^\s:][^:]*):(\d{1,9}): .")
_VERDICT = re.compile(
    r"(FAILED|ERROR|SUBFAILED(\(.*?\)|\[.*?\](?: \(.*?\))?)) ([^\[]+?(?:\[.*?\])?)(?: - (.*))?$"
)
_NOISE = re.compile(
    r"\? |Use -v+ to|Omitting \d+ identical|Full diff:|\+ +(?:where|and) <(?:function|module|class) "
)


class Pytest(Reader):
    """Follows the log from banner to banner."""

    RUNNER = "pytest"
    SIGN = rf"=+ (?:test session starts|FAILURES|ERRORS|short test summary)|.*\[100%\]\r?\n|{_COUNTS}"

    def __init__(self) -> None:
        super().__init__()
        self._part = ""
        self._style = ""
        self._reached_end = False
        self._inner_runs = 0
        """Sessions that a failing test started and printed, as the tests of a plugin do."""
        self._failed_subtests = 0
        self._unnamed: defaultdict[tuple[bool, str], list[int]] = defaultdict(list)
        """Indexes of the problems that await their ids, by whether they are errors and by their titles."""
        self._one_liners: deque[str] = deque()
        """All that --tb=line says of each failure."""
        self._preamble: deque[str] = deque(maxlen=10)
        """Source code as a rule, but the message itself in a section without a traceback."""

    def read(self, line: str) -> bool:
        if self.trace is not None and self._is_inner_run(line):
            self.trace.printed(line)
            return True
        if self._ends(line):
            return True
        if self._part in ("FAILURES", "ERRORS"):
            self._read_section(line)
        elif self._part == "short test summary info" and (verdict := _VERDICT.match(line)):
            self._name(*verdict.groups(""))
        elif line.endswith("[100%]"):
            self._reached_end = True
        return bool(self._part)

    def _ends(self, line: str) -> bool:
        if counts := _COUNTS_LINE.fullmatch(line):
            failed = total(r"(\d+) (?:subtests? )?(?:failed|errors?)\b", counts[1])
            if self.trace is not None and not failed:
                return False  # A failing test printed it.
            self.summarise(line.strip("= "), failed)
            self._count(counts[1])
            self._part = ""
            self._unnamed.clear()
        elif line.startswith("!") and line.endswith("!") and re.match(r"!+ .* !+$", line):
            self.summarise(line.strip("! "))
            self.stopped_early = True
        elif line.startswith("==") and (banner := _BANNER.match(line)) and self._is_banner(banner[1]):
            self.close()
            self._part = "" if banner[1] == "test session starts" else banner[1]
        else:
            return False
        return True

    def _count(self, counts: str) -> None:
        """Errors are left out: one test may have two, and a file that does not load is no test."""
        ran = total(r"(\d+) (?:passed|failed)", counts) - self._failed_subtests
        self.count(ran, total(r"(\d+) (?:skipped|deselected|xfailed|xpassed)", counts))
        self._failed_subtests = 0

    def _is_inner_run(self, line: str) -> bool:
        if self._style != "captured":
            return False
        if line.startswith("==") and " test session starts " in line:
            self._inner_runs += 1
        elif self._inner_runs and _COUNTS_LINE.fullmatch(line):
            self._inner_runs -= 1
            return True
        return self._inner_runs > 0

    def _is_banner(self, title: str) -> bool:
        """A test may print banners of its own."""
        ours = ("FAILURES", "ERRORS", "PASSES", "XFAILURES", "short test", "warnings", "slowest", "tests cov")
        return self.trace is None or title.startswith(ours)

    def _read_section(self, line: str) -> None:
        printed = self._style == "captured" and len(line) < _NARROWEST_TITLE
        if line.startswith("_") and not printed and (title := _TITLE.match(line)):
            self.open(Trace(title[1], stands_in="ERROR collecting" in line))
            if len(self.problems) < MAX_PROBLEMS:
                self._unnamed[self._part == "ERRORS", title[1]].append(len(self.problems))
            self._style = "doctest" if "[doctest]" in line else ""
        elif self.trace is None:
            if (_ONE_LINE.match(line) or line.startswith("[XPASS")) and len(self._one_liners) < MAX_PROBLEMS:
                self._one_liners.append(line)
        elif line.startswith("--") and " Captured " in line:
            self._style = "captured"
        elif self._style == "captured":
            self.trace.printed(line)
        elif self._style == "native" or line in ("Traceback (most recent call last):", PYTHON_GROUP):
            self._style = "native"
            if not _NOISE.match(line.strip()):
                read_python(self.trace, line)
        else:
            self._read_traceback(self.trace, line)

    def _read_traceback(self, trace: Trace, line: str) -> None:
        if line and not line.strip(" ^~"):
            return
        if line.startswith("E ") or line == "E":
            self._read_message(trace, line)
        elif frame := _FRAME.match(line):
            trace.frame(line, frame[1] or frame[3], frame[2] or frame[4])
        elif line.startswith(">") and trace.last != "error":
            trace.source("> " + line[1:].strip())
        elif line.startswith(PYTHON_CHAIN):
            trace.chain()
        elif self._style == "doctest":
            if trace or not line[:3].isdigit():
                trace.message(line)
        elif line.startswith("    ") and trace.last == "frame" and not line.startswith("    def "):
            trace.source(line, of_last_frame=True)
        elif line and not trace:
            self._preamble.append(line)

    def _read_message(self, trace: Trace, line: str) -> None:
        text = line[1:].strip()
        if trace.last == "error":
            if not _NOISE.match(text):
                trace.message(text)
        elif PYTHON_FRAME.match(text) or (self._style == "syntax" and line.startswith("E     ")):
            self._style = "syntax"  # A syntax error gives its own place and code before its message.
            read_python(trace, line[1:])
        else:
            trace.error(text)

    def close(self) -> None:
        if self.trace is not None and not self.trace:
            for line in self._preamble:
                self.trace.message(line)
        self._preamble.clear()
        super().close()

    def _name(self, verdict: str, subtest: str, test: str, message: str) -> None:
        path, _, inside = test.partition("::")
        function, bracket, parameters = inside.partition("[")
        title = f"{function.replace('::', '.')}{bracket}{parameters} {subtest}".strip() or path
        name = f"{test} {subtest}".strip()
        if subtest:
            self._failed_subtests += 1
        heading = f"{'ERROR' if verdict == 'ERROR' else 'FAILED'} {name}"
        if waiting := self._unnamed.get((verdict == "ERROR", title)):
            index = waiting.pop(0)
            self.problems[index] = _renamed(self.problems[index], name, heading)
            return
        trace = Trace(stands_in=verdict == "ERROR" and not inside)
        if self._one_liners and verdict != "ERROR":
            line = self._one_liners.popleft()
            place = _ONE_LINE.match(line)
            trace.error(line, Location(place[1], int(place[2])) if place else None)
        else:
            trace.message(message)
        self.add(_renamed(trace.problem(), name, heading))

    def finish(self) -> None:
        self.close()
        # With -qq there are no counts, and the short summary is the last word.
        if self.counted is None and self._reached_end and self._part == "short test summary info":
            self.counted = len(self.problems)
            self.last_counted = self.counted


def _renamed(problem: Problem, name: str, title: str) -> Problem:
    return replace(problem, failure=replace(problem.failure, name=name), title=title)
