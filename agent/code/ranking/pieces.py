"""Cuts a file into the pieces that are ranked: small definitions whole, and long ones in stretches."""

import math
import re
from collections import Counter, defaultdict
from dataclasses import dataclass
from functools import cached_property

from agent.code.ranking.words import terms
from agent.code.syntax.definitions import CALLABLES, VALUES, Definition, definitions
from agent.core.file_kinds import is_test_file
from agent.core.outcome import Code, split_lines

_LONGEST_WHOLE = 32
_STRETCH = 16
_LONGEST_SIGNATURE = 30
_PREFACE = ("@", "#", "//", "/*", "*")
_DOCSTRING = re.compile(r"""\s*[rRuU]?("{3}|'{3})""")
_STRING_OR_COMMENT = re.compile(r""""(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+'|(?:^|\s)(?:#|//).*""")


def without_strings(line: str) -> str:
    """A line of code less its strings and its comment."""
    return _STRING_OR_COMMENT.sub(" ", line[:500])


class File:
    """A file's lines, and what is defined in them."""

    def __init__(self, path: str, text: str):
        self.path = path
        self.text = text
        self.lines = split_lines(text)

    @cached_property
    def module(self) -> str:
        return self.path.rpartition("/")[2].partition(".")[0]

    @cached_property
    def definitions(self) -> list[Definition]:
        return definitions(self.path, self.text)

    def code(self, start: int, end: int) -> Code:
        return Code(self.path, start, "".join(line + "\n" for line in self.lines[start - 1 : end]))

    def statement_end(self, start: int) -> int:
        """The line on which the brackets that are open at the end of line `start` close."""
        depth = 0
        for number, line in enumerate(self.lines[start - 1 : start + _LONGEST_SIGNATURE], start):
            depth += _depth_change(line, "([{", ")]}")
            if depth <= 0:
                return number
        return start

    def signature(self, definition: Definition) -> range:
        """The lines that declare it, without decorators and comments."""
        first = None
        depth = 0
        for number in range(definition.start, definition.end + 1):
            line = self.lines[number - 1]
            if first is None and depth <= 0 and not line.lstrip().startswith(_PREFACE):
                first = number
            depth += _depth_change(line, "([", ")]")
            if first is not None and (depth <= 0 or number - first >= _LONGEST_SIGNATURE):
                return range(first, number + 1)
        start = first or definition.start
        return range(start, start + 1)

    def docstring(self, definition: Definition) -> range:
        first = self.signature(definition).stop
        opening = _DOCSTRING.match(self.lines[first - 1]) if first <= definition.end else None
        if opening is None:
            return range(0)
        for number in range(first, definition.end + 1):
            line = self.lines[number - 1]
            if opening[1] in (line[opening.end() :] if number == first else line):
                return range(first, number + 1)
        return range(0)

    def owners(self, line: int) -> list[Definition]:
        """The definitions around a line, outermost first."""
        return [found for found in self.definitions if found.start <= line <= found.end]

    @cached_property
    def pieces(self) -> list["Piece"]:
        """Each line that holds code belongs to exactly one."""
        owner_of: list[Definition | None] = [None] * (len(self.lines) + 1)
        for definition in self.definitions:
            outer = owner_of[min(definition.start, len(self.lines))]
            if outer and outer.kind in CALLABLES - {"test"} and outer.end - outer.start < _LONGEST_WHOLE:
                continue
            for number in range(definition.start, min(definition.end, len(self.lines)) + 1):
                owner_of[number] = definition
        owned: defaultdict[Definition | None, list[int]] = defaultdict(list)
        for number, line in enumerate(self.lines, 1):
            if line.strip():
                owned[owner_of[number]].append(number)
        return [piece for owner, numbers in owned.items() for piece in self._cut(owner, numbers)]

    def _cut(self, owner: Definition | None, numbers: list[int]) -> list["Piece"]:
        docstring = self.docstring(owner) if owner else range(0)
        numbers = [number for number in numbers if number not in docstring]
        runs: list[list[int]] = []
        for number in numbers:
            between = range(runs[-1][-1] + 1, number) if runs else range(0)
            if not runs or any(self.lines[at - 1].strip() and at not in docstring for at in between):
                runs.append([])
            runs[-1].append(number)
        pieces = []
        for run in runs:
            count = 1 if owner and len(run) <= _LONGEST_WHOLE else math.ceil(len(run) / _STRETCH)
            size = math.ceil(len(run) / count)
            pieces += [Piece(self, owner, tuple(run[at : at + size])) for at in range(0, len(run), size)]
        return pieces


@dataclass(frozen=True, eq=False)
class Piece:
    """A few lines of one definition, or of the code between definitions."""

    file: File
    definition: Definition | None
    lines: tuple[int, ...]
    """Their numbers, without blank lines and the docstring."""

    @property
    def path(self) -> str:
        return self.file.path

    @property
    def name(self) -> str:
        """With its owners; empty between definitions."""
        return self.definition.qualname if self.definition else ""

    @property
    def is_callable(self) -> bool:
        return self.definition is not None and self.definition.kind in CALLABLES

    @property
    def is_value(self) -> bool:
        return self.definition is not None and self.definition.kind in VALUES

    @property
    def is_class(self) -> bool:
        """Or any other definition that only holds others. The piece is what lies between those."""
        return self.definition is not None and not self.is_callable and not self.is_value

    @property
    def code(self) -> Code:
        return self.file.code(self.lines[0], self.lines[-1])

    @cached_property
    def is_test(self) -> bool:
        """Rust keeps its tests in a module of the file that they test."""
        return is_test_file(self.path) or self.name.startswith("tests.")

    @cached_property
    def text(self) -> str:
        return "\n".join(self.file.lines[number - 1] for number in self.lines)

    @cached_property
    def terms(self) -> Counter[str]:
        """The name counts most, as it says what the code is for. The docstring counts once for each term."""
        counts = Counter(terms(self.text))
        counts.update(set(terms(self.file.module)))
        if self.definition:
            counts.update(terms(self.definition.qualname) + terms(self.definition.name))
            docstring = self.file.docstring(self.definition)
            if docstring:
                counts.update(set(terms(self.file.code(docstring[0], docstring[-1]).text)))
        return counts


def _depth_change(line: str, opening: str, closing: str) -> int:
    code = without_strings(line)
    return sum(map(code.count, opening)) - sum(map(code.count, closing))
