"""Any runner without a reader of its own, read by the habits that nearly all of them share.

A failure has a heading, which is numbered or carries a mark such as a cross. Its message and places follow,
either at once or where the name is repeated further down. A line of counts ends the run.
"""

import re

from agent.core.outcome import Tally
from agent.testing.logs.readers.base import MAX_PROBLEMS, Reader
from agent.testing.logs.readers.count_lines import counts_in
from agent.testing.logs.readers.stacks import find_place, is_frame
from agent.testing.logs.trace import Trace

_CROSS = r"[✘✗✖✕\N{MULTIPLICATION SIGN}]"
_MARK = rf"(?:{_CROSS}(?: +\d+(?= ))?(?: \[fail\]:)?|\[FAIL(?:ED)?\]:?|FAIL(?:ED)?:?|Failed(?= .*\]$))"
_MARK_AFTER_DETAILS = r"(?:\(fail\)|\[ +FAILED +\])"
_TRAILING_MARK = r"(?:\.\.\. ?FAILED|\[FAIL\]|\*\*\* FAILED \*\*\*)"

_NUMBERED = re.compile(r" {0,12}\d{1,5}\) (.+)")
_MARKED = re.compile(rf"\s*{_MARK} +(\S.*)|\s*(?:- )?(\S.*?) {_TRAILING_MARK}")
_MARKED_AFTER_DETAILS = re.compile(rf"\s*{_MARK_AFTER_DETAILS} +(\S.*)")
_TAP_FAILURE = re.compile(r"\s*not ok (\d+)(?: -)? ?(.*)")
_NOT_A_FAILURE = re.compile(
    r"\s*(?:[✓✔√] |ok \d|\((?:pass|skip|todo)\) |\[ +(?:OK|RUN) +\] |PASS(?:ED)?\b|Passed |not ok .* # TODO)"
    r"|.*\.\.\. ok\b"
)
_AROUND_A_NAME = re.compile(r" *─+$| +[(\[](?:< ?)?[\d.]+ ?[mµ]?s[)\]]| \(retry #\d+\)| => \S+:\d+$|:$")
_POSITION = re.compile(r"(?<=\w):\d+:\d+(?= )| \[\S+:\d+\]$")
_SECTION = re.compile(r"\s*(?:Failures|Failed examples|Pending|Pending: .*|ERRORS|FAILURES|─):?$")
_LABEL = re.compile(
    r"(?:(?:Error )?Message|[Ss]tack(?: ?[Tt]race)?|Error thrown in test|Error Context|operator):(?: \|-)?"
    r"(?: \S+)?$|---$|\w*Error \{$"
)
_CODE = re.compile(r"(>?) *\d* ?\|(?: |$)|\d+: ")


class OtherRunner(Reader):
    """Is shown every line, and is believed only where no runner's own reader has understood the log."""

    SIGN = (
        rf" *(?:\d+\) |{_MARK} |{_MARK_AFTER_DETAILS} |not ok \d)"
        r"|[^\n\d]{0,30}+\d++ (?:tests? |specs? )?(?:pass|fail|examples?,|specs?,|runs?,|tests?,)"
        r"|[^\n\w]{0,9}+(?:Tests|Passed|Failed|Total|pass|tests)[:! ] "
    )

    def __init__(self) -> None:
        super().__init__()
        self._traces: dict[str, Trace] = {}
        """By name, or in TAP by number."""
        self._key = ""
        self._loose = Trace(innermost_first=True)
        """Lines under no heading. Some runners name a failure only after its details."""
        self._counts: dict[str, int] = {}
        self._any_marked = False
        self._lists_pending = False
        self._long_titles = False
        """Mocha gives each enclosing suite a line of the heading, and ends it with a colon."""
        self._title_goes_on = False
        self._tap_comment = ""

    def read(self, line: str) -> bool:
        text = line.strip()
        if not text:
            self._title_goes_on = False
            return False
        if self._title_goes_on and self.trace is not None:
            self._extend_title(self.trace, text)
        elif counts := counts_in(line):
            self._read_counts(line, counts)
        elif _NOT_A_FAILURE.match(line) or (text == "..." and self._key.isdigit()):
            self._end_failure()
        elif _SECTION.match(line):
            self._end_failure()
            self._lists_pending = text.startswith("Pending")
        elif not self._read_heading(line):
            return self._read_detail(text)
        return True

    def close(self) -> None:
        """A later account of a failure replaces an earlier one, unless it says less."""
        trace = self.trace
        self.trace = None
        if trace is None:
            return
        key = self._key or trace.name
        earlier = self._traces.get(key)
        if earlier is None and len(self._traces) >= MAX_PROBLEMS:
            self.stopped_early = True
        elif earlier is None or _worth(trace) >= _worth(earlier):
            self._traces[key] = trace

    def finish(self) -> None:
        self.close()
        counts = self._counts
        if counts:
            self.counted = _failures(counts)
            self.last_counted = self.counted
            self.tally = _tally(counts, self.counted)
        if self._is_believable():
            for trace in self._traces.values():
                title = f"FAILED {trace.name}"
                # A name must stay the same when lines are added above the test.
                trace.name = _POSITION.sub("", trace.name)
                self.add(trace.problem(title))

    def _is_believable(self) -> bool:
        """Numbered lists and crosses turn up in other output too, and a test may pass on its second try."""
        if self.counted or self._counts.keys() & {"passed", "failed"}:
            return bool(self.counted)
        return self._any_marked and any(all(_worth(trace)) for trace in self._traces.values())

    def _read_counts(self, line: str, counts: dict[str, int]) -> None:
        self.summarise(line.strip("# "))
        if line.endswith(" failing"):
            self._traces.clear()
            self._long_titles = True
        # Some runners give a number twice, so they are not added up.
        for kind, number in counts.items():
            self._counts[kind] = max(number, self._counts.get(kind, 0))

    def _read_heading(self, line: str) -> bool:
        if numbered := _NUMBERED.match(line):
            self._start_numbered(numbered[1])
        elif tap := _TAP_FAILURE.match(line):
            self._start(": ".join(filter(None, (self._tap_comment, tap[2]))), key=tap[1])
            self._any_marked = True
        elif after := _MARKED_AFTER_DETAILS.match(line):
            self._name_loose_lines(after[1])
        elif marked := _MARKED.match(line):
            self._start(marked[1] or marked[2])
            self._any_marked = True
        else:
            return self._read_repeated_name(line)
        return True

    def _start_numbered(self, title: str) -> None:
        if self._lists_pending:
            return
        if title in ("Failure:", "Error:"):
            self._start("")
            self._title_goes_on = True
        else:
            self._start(title)
            self._title_goes_on = self._long_titles and not title.endswith(":")

    def _read_repeated_name(self, line: str) -> bool:
        name = _name(line)
        # AVA's first mention of a failure may go on with the reason.
        for key in (name, f"{name} Error thrown in test", f"{name} Rejected promise returned by test"):
            if key in self._traces:
                self._start(name, key)
                return True
        if self.trace is not None and not self.trace and self.trace.name.startswith(name):
            self._start(name, self._key or self.trace.name)
            return True
        return False

    def _name_loose_lines(self, title: str) -> None:
        details = self._loose
        self._start(title)
        details.name = _name(title)
        self.trace = details
        self._end_failure()
        self._any_marked = True

    def _start(self, title: str, key: str = "") -> None:
        self._end_failure()
        self.trace = Trace(_name(title), innermost_first=True)
        self._key = key

    def _end_failure(self) -> None:
        self.close()
        if self._loose:
            self._loose = Trace(innermost_first=True)

    def _extend_title(self, trace: Trace, text: str) -> None:
        trace.name = f"{trace.name} {_name(text)}".strip()
        self._title_goes_on = not text.endswith(":")
        if place := find_place(text):
            trace.frame(f"{place.path}:{place.line}", place.path, str(place.line))

    def _read_detail(self, text: str) -> bool:
        if self.trace is None and text.startswith("# "):
            self._tap_comment = text[2:]
        trace = self._loose if self.trace is None else self.trace
        text = text.removeprefix("# ").strip()
        place = find_place(text)
        if code := _CODE.match(text):
            if code[1]:
                trace.source(text)
        elif place and is_frame(text):
            trace.frame(text, place.path, str(place.line))
        elif _LABEL.match(text) or text.startswith("at "):
            pass
        elif place and not trace.has_message:
            trace.error(text, place)
        elif trace.last != "frame" or not trace.has_message:
            trace.message(text)
        return self.trace is not None


def _name(title: str) -> str:
    name = _AROUND_A_NAME.sub("", title.strip())
    if name.count('"') == 2 and name[0] == name[-1] == '"':
        return name[1:-1]
    return name


def _worth(trace: Trace) -> tuple[bool, bool]:
    return trace.has_place, trace.has_message


def _failures(counts: dict[str, int]) -> int:
    if "failed" not in counts and counts.keys() >= {"total", "passed"}:
        return max(counts["total"] - counts["passed"] - counts.get("skipped", 0), 0)
    return counts.get("failed", 0) + counts.get("errors", 0)


def _tally(counts: dict[str, int], failed: int) -> Tally | None:
    skipped = counts.get("skipped", 0)
    if "total" in counts:
        return Tally(max(counts["total"] - skipped, 0), skipped)
    if "passed" in counts:
        return Tally(counts["passed"] + failed, skipped)
    return None
