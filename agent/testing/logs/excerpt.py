"""The fallback, for any output: its end, its errors wherever they are, and its start."""

import re
from collections import deque
from collections.abc import Iterator
from itertools import zip_longest

from agent.core.outcome import Failure
from agent.core.tokens import count_tokens, fits
from agent.testing.logs.differences import GAP
from agent.testing.logs.grouping import shape
from agent.testing.logs.lines import clip
from agent.testing.logs.readers.stacks import find_place

_EDGE = 300
"""The lines kept from each end of the output."""
_LAST_LINES = 10
_DISTINCT_ERRORS = 40
# The lines kept on each side of an error.
_BEFORE = 6
_AFTER = 3
_HINTS = ("err", "fail", "fatal", "exception", "panic", "fault",
          "abort", "not ", "denied",
          "undefined", "no such", "killed", "timed out", "critical", "assert")  # fmt: skip
_ERROR = re.compile(
    r"(?:Error|Exception)(?::|$| \[)|\b(?:ERROR|ERR!|FAIL(?:ED|URE)?|FATAL|CRITICAL|Killed|Aborted)(?!\w)"
    r"|^not ok "
    r"|(?i:\b(?:error|fatal|panic|failure)(?:\[\w+\])?[:!]|(?<!\b0 )\bfailed\b(?![:=] ?0)"
    r"|^\W*error\b|\berror \d"
    r"|segmentation fault|not found|permission denied|undefined reference|no such file|timed out|assertion)"
)
_PASSING = re.compile(r"\bPASS(?:ED)?\b|\.\.\. ok$|^\s*(?:ok |[✓✔]|=== RUN)|\bwarning:")
_GAP_TOKENS = 10


class Excerpt:
    """Keeps, in bounded memory, the lines of an output that are most likely to explain it."""

    def __init__(self) -> None:
        self.length = 0
        self._head: list[str] = []
        self._tail: deque[str] = deque(maxlen=_EDGE)
        self._around: dict[int, str] = {}
        self._errors: dict[str, int] = {}
        """Where each kind of error first appears."""
        self._last_error = 0

    def read(self, block: list[str]) -> None:
        lines = [*list(self._tail)[-_BEFORE:], *block]
        first = self.length + 1 - (len(lines) - len(block))
        self._head += block[: _EDGE - len(self._head)]
        self._tail.extend(block[-_EDGE:])
        # Plain words that the block holds rule out most lines far faster than the full pattern.
        lowered = "\n".join(block).lower()
        suspect = re.compile("|".join(hint for hint in _HINTS if hint in lowered) or "^(?!)")
        for number, line in enumerate(block, self.length + 1):
            if " PASSED" in line or line.endswith(" ok"):
                continue
            if suspect.search(line.lower()) and _ERROR.search(line) and not _PASSING.search(line):
                self._last_error = number
                if len(self._errors) < _DISTINCT_ERRORS:
                    self._errors.setdefault(shape(line), number)
        self.length += len(block)
        self._keep_surroundings(lines, first)

    def _keep_surroundings(self, lines: list[str], first: int) -> None:
        """`lines` are the newest ones, and `first` is the number of the first of them."""
        around = {}
        for error in (*self._errors.values(), self._last_error):
            for number in range(error - _BEFORE, error + _AFTER + 1):
                if first <= number <= self.length:
                    around[number] = lines[number - first]
                elif number in self._around:
                    around[number] = self._around[number]
        self._around = around

    def _known(self) -> dict[int, str]:
        tail = enumerate(self._tail, self.length - len(self._tail) + 1)
        return {**dict(enumerate(self._head, 1)), **self._around, **dict(tail)}

    def failure(self) -> Failure | None:
        """The last error, with the places named around it."""
        at = self._last_error
        if not at:
            return None
        known = self._known()
        places = []
        for number in range(at - 3 * _BEFORE, at + _AFTER + 1):
            place = find_place(known.get(number, ""))
            if place and place not in places:
                places.append(place)
        return Failure("(output)", known[at].strip(), tuple(places), stands_in=True)

    def _by_value(self, known: dict[int, str], after: int, only_errors: bool) -> Iterator[int]:
        """Line numbers, the most telling first. Some come twice, and some are not known."""
        errors = [n for n in (self._last_error, *self._errors.values()) if n > after]
        filled = [n for n in sorted(known) if known[n] and n > after]
        yield from errors[:1]
        if only_errors:
            yield from errors[:4]
            return
        yield from filled[: -_LAST_LINES - 1 : -1]
        yield from errors[:8]
        yield from (at + step for at in errors[:2] for step in (1, -1, -2, -3, 2))
        if after:
            return
        yield from filled[:5]
        yield from errors
        yield from (at + step for at in errors[:6] for step in (1, -1, 2, -2, 3, -3, -4, -5, -6))
        start = range(1, len(self._head) + 1)
        end = range(self.length, self.length - len(self._tail), -1)
        for pair in zip_longest(start, end, fillvalue=0):
            yield from (number for number in pair if not _PASSING.search(known.get(number, "")))

    def render(self, cap: int, after: int = 0, only_errors: bool = False) -> tuple[str, bool]:
        """The most telling lines past line `after`, and whether any were left out."""
        known = self._known()
        if not after and len(known) == self.length:
            whole = "\n".join(known[number] for number in sorted(known))
            if fits(whole, cap):
                return whole.strip("\n"), GAP in whole
        # The last ten lines and an error must fit together, however long they are.
        width = max(cap // min(self.length - after + 1, _LAST_LINES + 4) - 2, 12)
        chosen: dict[int, str] = {}
        room = cap - _GAP_TOKENS
        for number in self._by_value(known, after, only_errors):
            if number in chosen or number not in known or number <= after:
                continue
            text = clip(known[number], width * 2 if number == self._last_error else width)
            # A line on its own opens a gap, and one between two chosen lines closes a gap.
            neighbours = len(chosen.keys() & {number - 1, number + 1})
            cost = count_tokens(text + "\n") + _GAP_TOKENS * (1 - neighbours)
            if cost > room:
                break
            chosen[number] = text
            room -= cost
        return clip("\n".join(self._with_gaps(chosen, known, after)), cap), True

    def _with_gaps(self, chosen: dict[int, str], known: dict[int, str], after: int) -> Iterator[str]:
        previous = 0
        for number in (*sorted(chosen), self.length + 1):
            gap = range(previous + 1, number)
            at_edge = not previous or number > self.length
            if not (after and at_edge) and any(known.get(n) != "" for n in gap):
                yield f"[lines {gap[0]}-{gap[-1]} cut]"
            if number in chosen:
                yield chosen[number]
            previous = number
