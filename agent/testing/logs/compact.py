"""Output in, report out, in one pass. The format is told from the output alone."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import TextIO

from agent.core.outcome import Failure
from agent.core.tokens import count_tokens, fits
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
from agent.testing.logs.readers.pytest import Pytest
from agent.testing.logs.readers.unittest import Unittest
from agent.testing.logs.readers.vitest import Vitest

_CLEAN_ENDING = 10
_READERS = (Pytest, Unittest, Vitest, Jest, Go, Cargo, Junit, Ctest, Node, Compiler)
# A leading newline lets the search skip from line to line, which `^` does not.
_SIGNS = {kind: re.compile(f"\n(?:{kind.SIGN})") for kind in _READERS}


@dataclass(frozen=True)
class Report:
    text: str
    failures: tuple[Failure, ...] = ()
    """Every failure, also those that the text groups or leaves out."""
    summary: str = ""
    """The runner's own counts, on one line."""
    complete: bool = False
    """A runner reached its end, and `failures` names all that it counted."""
    cut: bool = False
    """The output holds more than the text."""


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
    def __init__(self, stream: Iterable[str]):
        self._excerpt = Excerpt()
        self._readers: list[Reader] = []
        self._owner: Reader | None = None
        self._understood = 0
        """The last line that a reader took."""
        for block in blocks(stream):
            self._wake("\n".join(["", *block, ""]))
            if self._readers:
                self._read(block)
            self._excerpt.read(block)
        for reader in self._readers:
            reader.finish()

    def _wake(self, text: str) -> None:
        awake = {type(reader) for reader in self._readers}
        self._readers += [kind() for kind in _READERS if kind not in awake and _SIGNS[kind].search(text)]
        self._readers.sort(key=lambda reader: _READERS.index(type(reader)))

    def _read(self, block: list[str]) -> None:
        for number, line in enumerate(block, self._excerpt.length + 1):
            owner = self._owner
            if owner is None or not owner.read(line):
                owner = next((each for each in self._readers if each is not owner and each.read(line)), None)
            if owner is not None:
                self._understood = number
            self._owner = owner if owner is not None and owner.trace is not None else None

    def report(self, cap: int) -> Report:
        readers = [reader for reader in self._readers if reader.problems or reader.summary]
        problems = [problem for reader in readers for problem in reader.problems]
        summary = "; ".join(dict.fromkeys(line for reader in readers for line in reader.summary))
        complete = bool(readers) and all(reader.complete for reader in readers)
        if not problems:
            error = self._excerpt.failure()
            # Of a clean run only the end is news.
            clean = complete and not error and self._understood > self._excerpt.length - _CLEAN_ENDING
            skipped = max(self._excerpt.length - _CLEAN_ENDING, 0) if clean else 0
            text, cut = self._excerpt.render(cap, after=skipped)
            if skipped:
                text = clip(f"[lines 1-{skipped} cut]\n{text}", cap)
            return Report(text, (error,) if error and not complete else (), summary, complete, cut)
        counts = clip(summary, cap // 4)
        # What follows the runner's last word may be a crash, a hang or a later step's error.
        ended = all(reader.summary or reader.complete for reader in readers)
        ending = ""
        if self._understood < self._excerpt.length:
            ending, _ = self._excerpt.render(cap // 3, self._understood, only_errors=ended)
        listed = fit(problems, cap - count_tokens(f"{counts}\n{ending}\n"))
        text = clip("\n".join(filter(None, (counts, listed, ending))), cap)
        failures = _distinct(problem.failure for problem in problems)
        cut = self._excerpt.length > text.count("\n") + 1 or "[…]" in text
        return Report(text, failures, summary, complete, cut)


def _distinct(failures: Iterable[Failure]) -> tuple[Failure, ...]:
    """Numbers repeated names, so that a new failure cannot pass for a known one of the same name."""
    seen: Counter[str] = Counter()
    named = []
    for failure in failures:
        seen[failure.name] += 1
        count = seen[failure.name]
        named.append(failure if count == 1 else replace(failure, name=f"{failure.name} ({count})"))
    return tuple(named)
