"""Shows a Jupyter notebook as the text of its cells, and writes changes to that text back.

Outputs and metadata are not shown. Whatever an edit does not touch keeps its bytes.
"""

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from agent.code.syntax.errors import new_syntax_error
from agent.core.errors import ToolError
from agent.core.outcome import handle_of

EMPTY_NOTEBOOK = b'{\n "cells": [],\n "metadata": {},\n "nbformat": 4,\n "nbformat_minor": 5\n}\n'
_KINDS = ("code", "markdown", "raw")
_FIRST_VERSION_WITH_IDS = 5
_BETWEEN_VALUES = re.compile(r"[\s,:]*")
_MAGIC = re.compile(r"^\s*[%!?]|= *[%!]|\?\s*$", re.MULTILINE)


class _Cell(NamedTuple):
    """A cell as it is shown."""

    number: int | None
    kind: str
    source: str


class Notebook:
    """A notebook as it is on disk. Raises ValueError if the data is not one."""

    def __init__(self, data: bytes):
        self._json = data.decode()
        try:
            self._fields = json.loads(self._json.removeprefix("\ufeff"))
            self._cells = [_read_cell(number, cell) for number, cell in enumerate(self._fields["cells"], 1)]
        except (KeyError, TypeError, RecursionError) as error:
            raise ValueError("not a notebook") from error
        # A cell's own text must never be taken for the start of another.
        self._mark = "# %%"
        while any(f"{self._mark} [cell" in cell.source for cell in self._cells):
            self._mark += "%"

    def shown(self) -> bytes:
        pieces = []
        for cell in self._cells:
            pieces.append(f"{self._mark} [cell {cell.number}: {cell.kind}]\n")
            if cell.source:
                pieces.append(f"{cell.source}\n")
        return "".join(pieces).encode()

    def stored(self, shown: bytes) -> bytes:
        """The file whose cells read as `shown`."""
        cells = self._parse(shown.decode())
        text = self._json
        array = _members(text, text.index("{"))["cells"]
        spans = list(_values(text, array.start))
        written = []
        for position, (cell, original) in enumerate(zip(cells, self._originals(cells), strict=True)):
            if original is None:
                written.append(self._dumped(self._new_cell(cell, position), depth=2))
            else:
                written.append(self._with_source(spans[original], self._cells[original], cell.source))
        if spans:
            separator = text[spans[0].stop : spans[1].start] if len(spans) > 1 else "," + self._new_line(2)
            return (text[: spans[0].start] + separator.join(written) + text[spans[-1].stop :]).encode()
        body = ",".join(self._new_line(2) + cell for cell in written)
        return f"{text[: array.start]}[{body}{self._new_line(1)}]{text[array.stop :]}".encode()

    def remarks(self, shown: bytes) -> Iterator[str]:
        """What a model should know once its edit has made the cells read as `shown`."""
        cells = self._parse(shown.decode())
        originals = self._originals(cells)
        if any(original not in (None, position) for position, original in enumerate(originals)):
            yield "The cells have new numbers."
        is_python = '"python' in json.dumps(self._fields.get("metadata"))
        for number, (cell, original) in enumerate(zip(cells, originals, strict=True), 1):
            before = "" if original is None else self._cells[original].source
            is_changed_code = cell.kind == "code" and cell.source != before
            is_checkable = is_python and is_changed_code and not _MAGIC.search(cell.source)
            if is_checkable and (error := new_syntax_error("cell.py", before, cell.source)):
                yield f"Cell {number}: {error}"

    def _parse(self, text: str) -> list[_Cell]:
        heading = rf"^{self._mark} \[cell(?: (\d{{1,9}}))?: ({'|'.join(_KINDS)})\]\r?(?:\n|\Z)"
        preamble, *fields = re.split(heading, text, flags=re.MULTILINE)
        sources = fields[2::3]
        if preamble.strip() or any(f"{self._mark} [cell" in source for source in sources):
            raise ToolError(f"Each cell starts with a line of its own, such as: {self._mark} [cell: code]")
        return [
            _Cell(int(number) if number else None, kind, source.removesuffix("\n"))
            for number, kind, source in zip(fields[::3], fields[1::3], sources, strict=True)
        ]

    def _originals(self, cells: list[_Cell]) -> list[int | None]:
        """For each cell, the index that it had. Its text says more than its number, which models reuse."""
        originals: list[int | None] = [None] * len(cells)
        for fields in (("number", "kind", "source"), ("kind", "source"), ("number", "kind")):
            taken = set(originals)
            free: dict[tuple[object, ...], list[int]] = {}
            for index, cell in enumerate(self._cells):
                if index not in taken:
                    free.setdefault(tuple(getattr(cell, name) for name in fields), []).append(index)
            for position, cell in enumerate(cells):
                candidates = free.get(tuple(getattr(cell, name) for name in fields))
                if candidates and originals[position] is None:
                    originals[position] = candidates.pop(0)
        return originals

    def _with_source(self, span: slice, original: _Cell, source: str) -> str:
        text = self._json
        if source == original.source:
            return text[span]
        old = _members(text, span.start)["source"]
        value = source if text[old.start] == '"' else _source_lines(source)
        return text[span.start : old.start] + self._dumped(value, depth=3) + text[old.stop : span.stop]

    def _new_cell(self, cell: _Cell, position: int) -> dict[str, Any]:
        fields: dict[str, Any] = {
            "cell_type": cell.kind,
            "metadata": {},
            "source": _source_lines(cell.source),
        }
        if cell.kind == "code":
            fields |= {"execution_count": None, "outputs": []}
        minor_version = self._fields.get("nbformat_minor")
        if isinstance(minor_version, int) and minor_version >= _FIRST_VERSION_WITH_IDS:
            fields["id"] = handle_of(f"{position}{cell.source}{self._json}")
        return dict(sorted(fields.items()))

    def _dumped(self, value: object, depth: int) -> str:
        """JSON in this file's layout."""
        indent = self._new_line(1).lstrip("\r\n") or None
        return json.dumps(value, indent=indent, ensure_ascii=False).replace("\n", self._new_line(depth))

    def _new_line(self, depth: int) -> str:
        layout = re.match(r"\ufeff?\s*\{(\r?\n)([ \t]*)", self._json)
        return layout[1] + layout[2] * depth if layout else ""


def _read_cell(number: int, cell: dict[str, Any]) -> _Cell:
    if cell["cell_type"] not in _KINDS:
        raise ValueError("an unknown kind of cell")
    source = "".join(cell["source"])
    return _Cell(number, cell["cell_type"], source.encode(errors="replace").decode())


def _source_lines(source: str) -> list[str]:
    return re.findall(r"[^\n]*\n|[^\n]+", source)


def _values(text: str, opening: int) -> Iterator[slice]:
    """Where each item of the JSON array at `opening` lies. For an object, keys and values alternate."""
    decoder = json.JSONDecoder()
    position = opening + 1
    while (gap := _BETWEEN_VALUES.match(text, position)) and text[gap.end()] not in "]}":
        _, position = decoder.raw_decode(text, gap.end())
        yield slice(gap.end(), position)


def _members(text: str, opening: int) -> dict[str, slice]:
    spans = list(_values(text, opening))
    return {json.loads(text[key]): value for key, value in zip(spans[::2], spans[1::2], strict=True)}
