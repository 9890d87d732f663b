"""Puts whole lines into a text."""

from agent.code.syntax.languages import language_of
from agent.core.outcome import split_lines
from agent.tools.editing.indentation import indent_of, moved_to
from agent.tools.editing.matching import line_offset
from agent.tools.editing.raw_bytes import Replacement

_LITERALS = ("string", "string_literal", "heredoc_body", "text_block")


def replace_lines(text: str, indexes: range, block: list[str]) -> Replacement:
    """An empty range inserts. A file that has no final newline still has none."""
    lines = split_lines(text)
    start = line_offset(lines, indexes.start)
    end = line_offset(lines, indexes.stop)
    new = "".join(f"{line}\n" for line in block)
    if end <= len(text):
        return Replacement(start, end, new)
    if start == 0:
        return Replacement(0, len(text), new.removesuffix("\n"))
    return Replacement(start - 1, len(text), f"\n{new}".removesuffix("\n"))


def block_at(name: str, lines: list[str], index: int, new: str) -> list[str]:
    """The lines of `new` without blank ones around them, indented like the file's line at `index`."""
    block = split_lines(new.rstrip())
    while block and not block[0].strip():
        del block[0]
    moved = moved_to(indent_of(lines[index]), block, lines)
    if moved != block:
        for row in _rows_inside_strings(name, block):
            moved[row] = block[row]
    return moved


def _rows_inside_strings(name: str, block: list[str]) -> set[int]:
    """Indenting these would change a value. A docstring is a statement, and moves with its code."""
    language = language_of(name)
    rows: set[int] = set()
    pending = [language.parse("\n".join(block).encode())] if language else []
    while pending:
        node = pending.pop()
        if not node.type.endswith(_LITERALS) or node.type == "concatenated_string":
            pending += [child for child in node.children if child.end_point.row > child.start_point.row]
        elif node.parent and node.parent.type not in ("expression_statement", "block"):
            rows.update(range(node.start_point.row + 1, node.end_point.row + 1))
    return rows
