"""JUnit, as the console launcher, Maven's Surefire and Gradle report it."""

import re

from agent.core.outcome import Location
from agent.testing.logs.readers.base import Reader, total
from agent.testing.logs.trace import Trace

_TITLES = (
    r"  JUnit \w+:(.+)",
    r"(?:\[ERROR\] )?(?!.*Tests run:)(\S.*?)(?: --)? +Time elapsed: .* <<< (?:FAILURE|ERROR)!",
    r"(\S+ > .+) FAILED",
)
_TITLE = re.compile("|".join(_TITLES))
_METHOD = re.compile(r" +MethodSource \[className = '(.+?)', methodName = '(.+?)'")
_FRAME = re.compile(r"\s+(?:at )?([\w.$/@<>-]+)\((?:([\w$]+\.\w+):(\d{1,9})|[\w .]+)\)")
_GRADLE_PLACE = re.compile(r" at (\w+\.\w+):(\d{1,9})$")
_LIBRARY = re.compile(
    r"(?:[\w.@]*/)*(?:javax?|jdk|sun|kotlin|junit|org\.(?:junit|opentest4j|assertj|hamcrest|apache\.maven|gradle|mockito))\."
)
_COUNTS = re.compile(
    r"\[ +\d+ (?:tests (?:successful|failed)|containers failed) +\]"
    r"|(?:\[\w+\] )?Tests run: \d+, Failures: \d+, Errors: \d+, Skipped: \d+(?:, Flakes: \d+)?"
    r"|\d+ tests? completed, \d+ failed.*"
)


class Junit(Reader):
    """Gradle counts tests only when some fail, so its runs have no tally."""

    RUNNER = "junit"
    SIGN = r"  JUnit \w+:|Test run finished|(?:\[\w+\] )?Tests run: |\S+ > .* FAILED"

    def read(self, line: str) -> bool:
        if _COUNTS.fullmatch(line):
            if " 0 containers" not in line:
                failed = total(r"(\d+) (?:\w+ )?failed", line) + total(r"(?:Failures|Errors): (\d+)", line)
                self.summarise(re.sub(r"^\[[A-Z]+\]", "", line).strip("[ ]"), failed)
            self._count(line)
        elif (line.endswith(("!", "FAILED")) or "JUnit" in line) and (title := _TITLE.fullmatch(line)):
            self.open(Trace(title[1] or title[2] or title[3], innermost_first=True))
        elif self.trace is not None and not line.startswith(
            ("[INFO", "[ERROR", "[WARN", "Test run", "> Task")
        ):
            _read_body(self.trace, line)
        else:
            self.close()
            if line.startswith("[INFO] ") and line.endswith(". SKIPPED"):  # A module after the failing one.
                self.stopped_early = True
            return line.startswith("[ERROR]") and bool(self.problems)
        return True

    def _count(self, line: str) -> None:
        if "Tests run: " in line:
            skipped = total(r"Skipped: (\d+)", line)
            self.count(total(r"Tests run: (\d+)", line) - skipped, skipped)
        elif line.startswith("[ "):
            self.count(total(r"(\d+) tests ", line))


def _read_body(trace: Trace, line: str) -> None:
    if method := _METHOD.match(line):
        case = trace.name.partition("):")[2]
        trace.name = f"{method[1]}.{method[2]} {case}".strip()
    elif frame := _FRAME.match(line):
        if frame[2] and not _LIBRARY.match(frame[1]):
            trace.frame(line, frame[2], frame[3])
    elif place := _GRADLE_PLACE.search(line):
        trace.error(line, Location(place[1], int(place[2])))
    elif line.lstrip().startswith("Caused by: "):
        trace.error(line)
    elif not line.lstrip().startswith(("[...]", "... ", "ClassSource")):
        trace.message(line.lstrip().removeprefix("=> "))
