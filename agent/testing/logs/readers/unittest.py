"""Python's unittest, and runners built on it such as Django's."""

import re

from agent.testing.logs.readers.base import Reader, total
from agent.testing.logs.readers.stacks import read_python
from agent.testing.logs.trace import Trace

_TITLE = re.compile(r"(?:FAIL|ERROR|UNEXPECTED SUCCESS): (\S+) \(([^\s)]*)\)(.*)")
_STAND_IN = re.compile(r"\._FailedTest\b|\.setUp(?:Class|Module)$")
_RAN = re.compile(r"Ran (\d+) tests? in ")
_VERDICT = re.compile(r"(?:OK|FAILED|NO TESTS RAN)(?: \(.*\))?$")


class Unittest(Reader):
    """Each failure is a traceback under a heading, and the counts take two lines."""

    RUNNER = "unittest"
    SIGN = r"(?:FAIL|ERROR|UNEXPECTED SUCCESS): \S+ \(|Ran \d+ tests? in "

    def __init__(self) -> None:
        super().__init__()
        self._awaits_verdict = False
        self._started = 0
        self._unloaded_modules = 0
        """unittest counts each of these as a test."""

    def read(self, line: str) -> bool:
        if title := _TITLE.match(line):
            method, owner, subtest = title.groups()
            name = owner if owner.endswith(f".{method}") else f"{owner}.{method}"
            self.open(Trace(name + subtest, stands_in=bool(_STAND_IN.search(name))))
            if "._FailedTest" in name:
                self._unloaded_modules += 1
        elif ran := _RAN.match(line):
            self.summarise(line)
            self._started = int(ran[1])
            self._awaits_verdict = True
        elif self._awaits_verdict and _VERDICT.match(line):
            self.summarise(line, total(r"(?:\(|, )(?:failures|errors|unexpected successes)=(\d+)", line))
            skipped = total(r"(?:skipped|expected failures)=(\d+)", line)
            self.count(self._started - self._unloaded_modules - skipped, skipped)
            self._unloaded_modules = 0
            self._awaits_verdict = False
        elif self.trace is None:
            return False
        elif line.strip("=-"):
            read_python(self.trace, line)
        return True
