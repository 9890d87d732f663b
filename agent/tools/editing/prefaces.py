"""Measures the comments and decorators that stand above a definition."""

from typing import NamedTuple

from tree_sitter import Node

from agent.code.syntax.languages import language_of

_DECORATORS = ("decorator", "annotation", "attribute_item", "attribute_list", "attribute")


class Preface(NamedTuple):
    """How many lines of comments come first, and how many lines there are with the decorators."""

    comment_lines: int
    all_lines: int


def preface_at(name: str, text: str, first: int) -> Preface:
    """Of the definition that starts at the line with index `first`."""
    language = language_of(name)
    if language is None:
        return Preface(0, 0)
    source = text.encode(errors="replace")
    root = language.parse(source)
    lines = source.split(b"\n")
    comment_lines = 0
    row = first
    while row < len(lines) and (node := _preface_node(root, lines[row], row)):
        end_row, end_column = node.end_point
        if end_column and _is_code(lines[end_row][end_column:]):
            break
        next_row = end_row + (end_column > 0)
        if node.type.endswith("comment") and comment_lines == row - first:
            comment_lines = next_row - first
        row = next_row
    return Preface(comment_lines, row - first)


def _preface_node(root: Node, line: bytes, row: int) -> Node | None:
    """The comment or decorator with which this line starts."""
    column = len(line) - len(line.lstrip())
    node = root.descendant_for_point_range((row, column), (row, column + 1))
    while node and node.start_point == (row, column):
        if node.type.endswith(("comment", *_DECORATORS)):
            return node
        node = node.parent
    return None


def _is_code(rest_of_line: bytes) -> bool:
    return bool(rest_of_line.strip()) and not rest_of_line.lstrip().startswith((b"#", b"//"))
