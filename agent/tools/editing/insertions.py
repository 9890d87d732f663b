"""Finds the place for new lines: beside a short text, beside a definition, or at the end of the file."""

import re
from collections import Counter
from dataclasses import replace
from itertools import islice, pairwise

from agent.code.syntax.definitions import CALLABLES, VALUES, Definition, definitions
from agent.code.syntax.errors import new_syntax_error
from agent.core.errors import ToolError
from agent.core.outcome import split_lines
from agent.tools.editing.edits import Addition, Insertion
from agent.tools.editing.indentation import indent_of
from agent.tools.editing.line_blocks import block_at, replace_lines
from agent.tools.editing.matching import Match, ambiguous, loose_lines, occurrences
from agent.tools.editing.prefaces import preface_at
from agent.tools.editing.raw_bytes import Replacement
from agent.tools.editing.symbols import definitions_named, several_definitions
from agent.tools.editing.typography import plain

_MOST_CANDIDATES = 200
_PYTHON_METHOD = re.compile(r"def \w+\(\s*(self|cls)\b")
# An unindented class, or an unindented function that takes no self.
_PYTHON_TOP_LEVEL = re.compile(r"\n*([@#].*\n)*(class |(async )?def \w+\((?!\s*(self|cls)\b))")
_TWO_WORD_CHARACTERS = re.compile(r"\w\w")


def match_insertion(name: str, text: str, edit: Insertion) -> Match | None:
    """None if the anchor is neither a definition's name nor text of the file."""
    if not edit.new:
        raise ToolError("new is empty, so there is nothing to insert.")
    if named := definitions_named(name, text, edit.old.strip()):
        return _beside_definition(name, text, edit, _edge_of_group(name, text, edit, named))
    anchor = _anchor_lines(text, edit)
    if anchor is None:
        anchor = _anchor_lines(plain(text), replace(edit, old=plain(edit.old)))
    if anchor is None:
        return None
    if neighbour := _definition_meant(name, text, edit, anchor):
        return _beside_definition(name, text, edit, neighbour)
    return _beside_lines(name, text, edit, anchor)


def match_addition(name: str, text: str, edit: Addition) -> Match:
    lines = split_lines(text)
    block = split_lines(edit.new)
    if not text:
        return Match(Replacement(0, 0, "".join(f"{line}\n" for line in block)))
    first_filled = next((index for index, line in enumerate(block) if line.strip()), None)
    if first_filled is not None and _starts_definition(name, text, len(lines), block[first_filled:]):
        block = block[first_filled:]
        blank_at_end = len(lines) - len(split_lines(text.rstrip()))
        block = [""] * (_usual_gap(name, text, indent_of(block[0])) - blank_at_end) + block
    return Match(_insert(text, len(lines), block))


def _insert(text: str, index: int, block: list[str]) -> Replacement:
    return replace_lines(text, range(index, index), block)


def _anchor_lines(text: str, edit: Insertion) -> range | None:
    starts = list(islice(occurrences(text, edit.old), _MOST_CANDIDATES))
    if not starts:
        return loose_lines(text, edit)
    if len(starts) < _MOST_CANDIDATES:
        # "import re" does not mean "import requests".
        starts = [start for start in starts if _is_whole_words(text, start, start + len(edit.old))] or starts
    indexes = list(dict.fromkeys(text.count("\n", 0, start) for start in starts))
    if len(indexes) > 1:
        raise ambiguous(edit, indexes)
    first = indexes[0] + edit.old.startswith("\n")
    return range(first, indexes[0] + len(split_lines(edit.old)))


def _is_whole_words(text: str, start: int, end: int) -> bool:
    return not any(edge and _TWO_WORD_CHARACTERS.match(text, edge - 1) for edge in (start, end))


def _beside_lines(name: str, text: str, edit: Insertion, anchor: range) -> Match:
    """The lines go in as they were sent, unless they only parse at the anchor's indentation."""
    index = anchor.stop if edit.after else anchor.start
    literal = _insert(text, index, split_lines(edit.new))
    if new_syntax_error(name, text, literal.applied_to(text)):
        lines = split_lines(text)
        for model in (index - 1, index) if edit.after else (index,):
            if model < len(lines) and lines[model].strip():
                indented = _insert(text, index, block_at(name, lines, model, edit.new))
                if not new_syntax_error(name, text, indented.applied_to(text)):
                    return Match(indented, remark="Indented the new lines to fit")
    return Match(literal)


def _definition_meant(name: str, text: str, edit: Insertion, anchor: range) -> Definition | None:
    """A new definition beside `def f(` belongs beside all of f, not inside it or under its decorators."""
    lines = split_lines(text)
    block = split_lines(edit.new.strip("\n"))
    for found in reversed(definitions(name, text)):
        if found.kind in VALUES or not found.start - 1 <= anchor.start < found.end:
            continue
        header = found.start - 1 + preface_at(name, text, found.start - 1).all_lines
        touches_edge = anchor.start <= header or (edit.after and anchor.stop == found.end)
        is_level = bool(block) and indent_of(block[0]) == indent_of(lines[found.start - 1])
        if touches_edge and is_level and anchor.stop <= found.end:
            return found if _starts_definition(name, text, found.end, block) else None
    return None


def _edge_of_group(name: str, text: str, edit: Insertion, named: list[Definition]) -> Definition:
    """Overloads, or a property and its setter, count as one if nothing else stands between them."""
    between = [found for found in definitions(name, text) if named[0].start <= found.start <= named[-1].end]
    if not all(
        found.qualname == named[0].qualname or named[0].contains(found) or named[-1].contains(found)
        for found in between
    ):
        raise several_definitions(edit.old.strip(), named)
    return named[-1] if edit.after else named[0]


def _at_level_meant(name: str, text: str, edit: Insertion, named: Definition) -> Definition:
    """The definition that the new one is to stand beside: the named one, its last member, or its class."""
    lines = split_lines(text)
    known = definitions(name, text)
    is_deeper = len(indent_of(edit.new.lstrip("\n"))) > len(indent_of(lines[named.start - 1]))
    if edit.after and is_deeper and named.kind not in CALLABLES | VALUES:
        members = [found for found in known if found.qualname == f"{named.qualname}.{found.name}"]
        return next(filter(named.contains, reversed(members)), named)
    is_method = _PYTHON_METHOD.search("\n".join(lines[named.start - 1 : named.end]))
    if is_method and _PYTHON_TOP_LEVEL.match(edit.new) and "@staticmethod" not in edit.new:
        return next((found for found in known if found.contains(named)), named)
    return named


def _beside_definition(name: str, text: str, edit: Insertion, named: Definition) -> Match:
    lines = split_lines(text)
    sent_indent = indent_of(edit.new.lstrip("\n"))
    neighbour = _at_level_meant(name, text, edit, named)
    indent = indent_of(lines[neighbour.start - 1])
    block = block_at(name, lines, neighbour.start - 1, edit.new)
    index = neighbour.end if edit.after else neighbour.start - 1
    is_spaced = neighbour.kind not in VALUES or _starts_definition(name, text, index, block)
    gap = [""] * _usual_gap(name, text, indent) if is_spaced else []
    other_side = lines[index : index + 1] if edit.after else lines[:index][-1:]
    is_crowded = any(line.strip() and indent_of(line) == indent for line in other_side)
    far_gap = gap if is_crowded else []
    spaced = [*gap, *block, *far_gap] if edit.after else [*far_gap, *block, *gap]
    remark = f"Indented like {neighbour.qualname}" if sent_indent != indent else ""
    return Match(_insert(text, index, spaced), remark=remark)


def _starts_definition(name: str, text: str, index: int, block: list[str]) -> bool:
    """Whether the block, put in at this line, would begin with a function, a class or the like."""
    # The blank line keeps a comment above from being counted as the start of the definition.
    result = _insert(text, index, ["", *block]).applied_to(text)
    return any(
        found.start == index + 2 and found.end <= index + 1 + len(block) and found.kind not in VALUES
        for found in definitions(name, result)
    )


def _usual_gap(name: str, text: str, indent: str) -> int:
    """The number of blank lines that this file puts between definitions at this depth."""
    lines = split_lines(text)
    level = [
        found
        for found in definitions(name, text)
        if found.kind not in VALUES and indent_of(lines[found.start - 1]) == indent
    ]
    gaps: Counter[int] = Counter()
    for above, below in pairwise(level):
        between = lines[above.end : below.start - 1]
        if not "".join(between).strip():
            gaps[len(between)] += 1
    if gaps:
        return gaps.most_common(1)[0][0]
    return 2 if name.endswith(".py") and not indent else 1
