"""Errors from compilers, type checkers and linters. Warnings are passed over."""

import re

from agent.core.outcome import Location
from agent.testing.logs.readers.base import Reader
from agent.testing.logs.trace import Trace

_PATH = r"([^\s:(][^:(\n]{0,300}\.\w{1,6})"
_NUMBER = r"(\d{1,9})"
_FORMS = (
    rf"{_PATH}:{_NUMBER}(?::\d+)?(?::| -) ((?:fatal )?error\b.*)",  # gcc, clang, javac, mypy, tsc --pretty
    rf"{_PATH}\({_NUMBER},\d+\): (error .*)",  # tsc, C#
    rf"(?:vet: )?([^\s:]+\.go):{_NUMBER}:\d+: (.*)",
    rf"{_PATH}:{_NUMBER}:\d+: ([A-Z]+\d+ .*)",  # flake8, ruff's concise form
    rf"\[ERROR\] {_PATH}:\[{_NUMBER},\d+\] (.*)",  # javac under Maven
)
_ERROR = re.compile("|".join(_FORMS))
_HEADING = re.compile(r"error(?:\[\w+\])?: |[A-Z]+\d{3,4} |invalid-syntax: ")
_ARROW = re.compile(rf" *--> (.+?):{_NUMBER}:\d+")
_CODE = re.compile(r" *(\d+ +)?\|(.*)")
_SUMMARY = re.compile(
    r"error: (?:could not compile|aborting due)|g?make(?:\[\d+\])?: \*\*\* "
    r"|Found \d+ errors?|\d+ errors?(?: generated\.)?$"
)


class Compiler(Reader):
    """Each error stands in for the tests that it kept from running."""

    SIGN = (
        r"[^\n:(]*+[:(]\[?\d+[^\n ]*+ (?:- )?(?:error|fatal|[A-Z]+\d)"
        r"|\S+\.go:\d| *--> |\[ERROR\] \S+:\[|vet: "
    )

    def __init__(self) -> None:
        super().__init__()
        self._previous = ""

    def read(self, line: str) -> bool:
        previous = self._previous
        self._previous = line
        if error := _ERROR.match(line):
            path, number, message = (group for group in error.groups() if group is not None)
            self._open(line, message, Location(path, int(number)))
        elif _HEADING.match(previous) and (arrow := _ARROW.match(line)):
            self._open(previous, previous, None).frame(line, arrow[1], arrow[2])
        elif self.trace is not None and line.startswith((" ", "help: ", "note: ", *"0123456789")):
            if _SUMMARY.match(line):
                self.summarise(line)
            else:
                _read_body(self.trace, line)
        else:
            self.close()
            if not (self.problems and _SUMMARY.match(line)):
                return False
            self.summarise(line)
        return True

    def _open(self, line: str, message: str, at: Location | None) -> Trace:
        # The name leaves out the line number, which changes with every edit above it.
        trace = Trace(f"{at.path}: {message}" if at else message, stands_in=True)
        trace.error(line, at)
        self.open(trace)
        return trace

    def close(self) -> None:
        if self.trace is not None:
            self.add(self.trace.problem(title=""))
        self.trace = None


def _read_body(trace: Trace, line: str) -> None:
    if not (code := _CODE.match(line)):
        if not _ARROW.match(line):
            trace.message(line)
    elif code[1]:
        trace.message(line)
    elif label := code[2].lstrip(" |_^~+-"):
        trace.message(label)
