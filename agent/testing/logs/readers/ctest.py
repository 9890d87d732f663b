"""CTest. A failing test's output, shown with --output-on-failure, follows its verdict."""

import re

from agent.testing.logs.readers.base import Reader
from agent.testing.logs.readers.stacks import find_place
from agent.testing.logs.trace import Trace

_VERDICT = re.compile(r" *\d+/\d+ Test +#\d+: (.+?) \.*+ *(.*?) +[\d.]+ sec$")
_START = re.compile(r" +Start +\d+: ")
_COUNTS = re.compile(r"\d+% tests passed(?:, (\d+) tests? failed)? out of \d+")


class Ctest(Reader):
    """Reads each verdict line, and takes what follows a failed one as that test's output."""

    RUNNER = "ctest"
    SIGN = r" *\d+/\d+ Test +#"

    def __init__(self) -> None:
        super().__init__()
        self._verdict = ""

    def read(self, line: str) -> bool:
        if line.endswith(" sec") and (verdict := _VERDICT.match(line)):
            self.close()
            if re.search("Skipped|Disabled", verdict[2]):
                self.count(skipped=1)
                return True
            self.count(ran=1)
            if "***" in verdict[2]:
                self.open(Trace(verdict[1]))
                self._verdict = verdict[2].replace("***", " ").strip(" :")
        elif counts := _COUNTS.match(line):
            self.summarise(line, int(counts[1] or 0))
        elif _START.match(line):
            self.close()
        elif self.trace is None:
            return bool(self.summary) and line.startswith(("\t", "The following", "Errors while running"))
        elif place := find_place(line):
            self.trace.error(line, place)
        elif self.trace:
            self.trace.message(line)
        else:
            self.trace.printed(line)
        return True

    def close(self) -> None:
        if self.trace is not None:
            self.add(self.trace.problem(f"FAILED {self.trace.name} ({self._verdict})"))
        self.trace = None
