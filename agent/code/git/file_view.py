"""One changed file as a reviewer reads it: each change inside the definition that holds it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from typing import Literal

from agent.code.git.change import ChangedFile
from agent.code.syntax.definitions import Definition, definitions, enclosing
from agent.core.outcome import split_lines

# A longer definition is shown by its first lines and those around the change.
_LONGEST_SHOWN_WHOLE = 80
_LINES_IN_LONG_DEFINITION = 10
_LINES_AROUND = 3
# A shorter gap costs less to fill than a new heading does.
_LONGEST_FILLED_GAP = 3


@dataclass(frozen=True)
class Row:
    """One line of a diff."""

    sign: Literal[" ", "+", "-"]
    number: int
    """In the file as it is now. For a removed line, that of the line that follows it."""
    text: str
    old_number: int = 0
    """For a removed line."""

    def __str__(self) -> str:
        """Only new lines carry a number: findings are about them, and numbers cost tokens."""
        return f"+{self.number} {self.text}" if self.sign == "+" else self.sign + self.text


class FileView:
    """The stretches of one file's diff that are worth showing, and the definitions that it touches."""

    def __init__(self, file: ChangedFile):
        self.file = file
        self._old_definitions = definitions(file.path, file.before or "")
        self._definitions = definitions(file.path, file.after or "")
        self._rows = list(_rows(split_lines(file.before or ""), split_lines(file.after or "")))
        self._changed = [row for row in self._rows if row.sign != " "]
        self.shown_lines = {number for row in self._changed for number in self._around(row)}

    @property
    def heading(self) -> str:
        remarks = list(self.file.remarks)
        if self.file.before is None:
            remarks.append("new")
        if self.file.after is None:
            remarks.append("deleted")
        return f"{self.file.path} ({', '.join(remarks)})" if remarks else self.file.path

    def stretches(self) -> list[list[Row]]:
        stretches: list[list[Row]] = []
        gap: list[Row] = []
        for row in self._rows:
            if row.sign == " " and row.number not in self.shown_lines:
                gap.append(row)
                continue
            if stretches and len(gap) <= _LONGEST_FILLED_GAP:
                stretches[-1] += [*gap, row]
            elif row.sign == " " and not row.text.strip():
                # A stretch is named after the definition that it begins in, and a blank line may be in none.
                gap.append(row)
                continue
            else:
                stretches.append([row])
            gap = []
        return stretches

    def owner_of(self, row: Row) -> Definition | None:
        """The innermost definition that a line is or was in."""
        if row.sign == "-":
            return enclosing(self._old_definitions, row.old_number)
        return enclosing(self._definitions, row.number)

    def altered_definitions(self) -> list[Definition]:
        """Those that were there before, and so may have callers that the change does not show."""
        existed = {definition.qualname for definition in self._old_definitions}
        owners = filter(None, map(self.owner_of, self._changed))
        return list({owner.qualname: owner for owner in owners if owner.qualname in existed}.values())

    def _around(self, row: Row) -> Iterator[int]:
        yield from range(row.number - _LINES_AROUND, row.number + _LINES_AROUND + (row.sign == "+"))
        owner = self.owner_of(row)
        if owner and row.sign == "-":
            namesakes = [each for each in self._definitions if each.qualname == owner.qualname]
            owner = min(namesakes, key=lambda each: abs(each.start - row.number), default=None)
        if owner and owner.end - owner.start < _LONGEST_SHOWN_WHOLE:
            yield from range(owner.start, owner.end + 1)
        elif owner:
            yield from range(owner.start, owner.start + _LINES_AROUND)
            first = max(row.number - _LINES_IN_LONG_DEFINITION, owner.start)
            yield from range(first, min(row.number + _LINES_IN_LONG_DEFINITION, owner.end) + 1)


def _rows(old: Sequence[str], new: Sequence[str]) -> Iterator[Row]:
    for kind, old_start, old_end, start, end in SequenceMatcher(None, old, new).get_opcodes():
        if kind == "equal":
            yield from (Row(" ", place + 1, new[place]) for place in range(start, end))
        else:
            yield from (Row("-", start + 1, old[place], place + 1) for place in range(old_start, old_end))
            yield from (Row("+", place + 1, new[place]) for place in range(start, end))
