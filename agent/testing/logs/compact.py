"""Output in, report out, in one pass. The format is told from the output alone."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import TextIO

from agent.core.outcome import Failure, Tally
from agent.core.tokens import count_tokens, fits
from agent.testing.logs.differences import GAP
from agent.testing.logs.excerpt import Excerpt
from agent.testing.logs.fitting import fit
from agent.testing.logs.lines import BLOCK, blocks, clip, pieces
from agent.testing.logs.readers.base import Reader
from agent.testing.logs.readers.cargo import Cargo
from agent.testing.logs.readers.compiler import Compiler
from agent.testing.logs.readers.ctest import Ctest
from agent.testing.logs.readers.go import Go
from agent.testing.logs.readers.jest import Jest
from agent.testing.logs.readers.junit import Junit
from agent.testing.logs.readers.node import Node
from agent.testing.logs.readers.other import OtherRunner
from agent.testing.logs.readers.pytest import Pytest
from agent.testing.logs.readers.unittest import Unittest
from agent.testing.logs.readers.vitest import Vitest

_CLEAN_ENDING = 10
"""The lines that are shown of a run in which nothing went wrong."""
_READERS = (Pytest, Unittest, Vitest, Jest, Go, Cargo, Junit, Ctest, Node, Compiler)
# A leading newline lets the search skip from line to line, which `^` does not.
_SIGNS = {kind: re.compile(f"\n(?:{kind.SIGN})") for kind in (*_READERS, OtherRunner)}


@dataclass(frozen=True)
class Report:
    """What a log says: in words for a model, and as facts."""

    text: str
    failures: tuple[Failure, ...] = ()
    """Every failure, also those that the text groups or leaves out."""
    summary: str = ""
    """The runner's own counts, on one line."""
    complete: bool = False
    """A runner reached its end, and `failures` names all that it counted."""
    cut: bool = False
    """The output holds more than the text."""
    tally: Tally | None = None
    runner: str = ""
    """The first test runner with a reader of its own whose output was found."""
    counted_failures: bool = False
    """A test runner said that something failed, in any of the runs that the log holds."""
    ended_with_failures: bool = False
    """It said so in its last run."""


def compact(output: str, cap: int) -> Report:
    """A report whose text is at most `cap` tokens."""
    return _Scan(pieces(output)).report(cap)


def compact_file(file: TextIO, cap: int) -> Report:
    """The same, for a log of any size. Open it with `errors="replace"`."""
    return _Scan(iter(lambda: file.read(BLOCK), "")).report(cap)


def compact_command(output: str, cap: int) -> str:
    """Any command's output: unharmed if it fits."""
    return output if fits(output, cap) else compact(output, cap).text


class _Scan:
    """Shows a log to the readers that it wakes, and to the excerpt that stands in for them."""

    def __init__(self, stream: Iterable[str]):
        self._excerpt = Excerpt()
        self._readers: list[Reader] = []
        self._other: OtherRunner | None = None
        self._owner: Reader | None = None
        """The reader that is in the middle of a failure, and so has the first claim on the next line."""
        self._last_lines: dict[Reader, int] = {}
        """The last line that each reader took."""
        for block in blocks(stream):
            text = "\n".join(["", *block, ""])
            self._wake(text)
            if self._readers:
                self._read(block)
            if not self._knows_runner():
                self._read_as_other_runner(block, text)
            self._excerpt.read(block)
        for reader in self._readers:
            reader.finish()
        if self._other:
            self._other.finish()

    def report(self, cap: int) -> Report:
        readers = self._believed()
        facts = _facts(readers)
        understood = max((self._last_lines.get(reader, 0) for reader in readers), default=0)
        if not any(reader.problems for reader in readers):
            return self._with_excerpt(facts, understood, cap)
        counts = clip(facts.summary, cap // 4)
        # What follows the runner's last word may be a crash, a hang or a later step's error.
        ending = ""
        if understood < self._excerpt.length:
            ended = all(reader.summary or reader.complete for reader in readers)
            ending, _ = self._excerpt.render(cap // 3, understood, only_errors=ended)
        problems = [problem for reader in readers for problem in reader.problems]
        listed = fit(problems, cap - count_tokens(f"{counts}\n{ending}\n"))
        text = clip("\n".join(filter(None, (counts, listed, ending))), cap)
        cut = self._excerpt.length > text.count("\n") + 1 or GAP in text
        return replace(facts, text=text, failures=_distinct(each.failure for each in problems), cut=cut)

    def _with_excerpt(self, facts: Report, understood: int, cap: int) -> Report:
        error = self._excerpt.failure()
        ending_starts = max(self._excerpt.length - _CLEAN_ENDING, 0)
        # Of a clean run only the end is news.
        if facts.complete and not error and understood > ending_starts > 0:
            text, cut = self._excerpt.render(cap, after=ending_starts)
            return replace(facts, text=clip(f"[lines 1-{ending_starts} cut]\n{text}", cap), cut=cut)
        text, cut = self._excerpt.render(cap)
        failures = (error,) if error and not facts.complete else ()
        return replace(facts, text=text, failures=failures, cut=cut)

    def _wake(self, text: str) -> None:
        awake = {type(reader) for reader in self._readers}
        self._readers += [kind() for kind in _READERS if kind not in awake and _SIGNS[kind].search(text)]
        self._readers.sort(key=lambda reader: _READERS.index(type(reader)))

    def _read(self, block: list[str]) -> None:
        for number, line in enumerate(block, self._excerpt.length + 1):
            taker = self._offer(line)
            self._owner = None
            if taker is not None:
                self._last_lines[taker] = number
                if taker.trace is not None:
                    self._owner = taker

    def _offer(self, line: str) -> Reader | None:
        if self._owner is not None and self._owner.read(line):
            return self._owner
        for reader in self._readers:
            if reader is not self._owner and reader.read(line):
                return reader
        return None

    def _read_as_other_runner(self, block: list[str], text: str) -> None:
        if self._other is None:
            if not _SIGNS[OtherRunner].search(text):
                return
            self._other = OtherRunner()
        for number, line in enumerate(block, self._excerpt.length + 1):
            if self._other.read(line):
                self._last_lines[self._other] = number

    def _knows_runner(self) -> bool:
        for reader in self._readers:
            # Many runners print TAP or crosses. Only Node's counts show that the log is Node's.
            found = reader.summary if isinstance(reader, Node) else reader.summary or reader.problems
            if reader.RUNNER and found:
                return True
        return False

    def _believed(self) -> list[Reader]:
        readers = [reader for reader in self._readers if reader.problems or reader.summary]
        other = self._other
        if other is None or self._knows_runner() or not (other.problems or other.summary):
            return readers
        return [other, *(reader for reader in readers if not isinstance(reader, Node))]


def _facts(readers: Sequence[Reader]) -> Report:
    """A report that lacks only its text and its failures."""
    summaries: list[str] = []
    for reader in readers:
        summaries += (line for line in reader.summary if line not in summaries)
    tallies = [reader.tally for reader in readers if reader.tally]
    tally = Tally(sum(each.ran for each in tallies), sum(each.skipped for each in tallies))
    return Report(
        text="",
        summary="; ".join(summaries),
        complete=bool(readers) and all(reader.complete for reader in readers),
        tally=tally if tallies else None,
        runner=next((reader.RUNNER for reader in readers if reader.RUNNER), ""),
        counted_failures=any(reader.counted or _failed_uncounted(reader) for reader in readers),
        ended_with_failures=any(reader.last_counted or _failed_uncounted(reader) for reader in readers),
    )


def _failed_uncounted(reader: Reader) -> bool:
    """A runner that was stopped, or that names failures and never gets to count them."""
    if not reader.RUNNER:
        return False
    if reader.counted is None:
        return bool(reader.problems)
    return reader.stopped_early and not reader.counted


def _distinct(failures: Iterable[Failure]) -> tuple[Failure, ...]:
    """Numbers repeated names, so that a new failure cannot pass for a known one of the same name."""
    seen: Counter[str] = Counter()
    named = []
    for failure in failures:
        seen[failure.name] += 1
        count = seen[failure.name]
        named.append(failure if count == 1 else replace(failure, name=f"{failure.name} ({count})"))
    return tuple(named)
