"""Changes of one token or two, of the kinds by which people slip, for any language that we parse."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

from agent.code.syntax.languages import language_of

if TYPE_CHECKING:
    from tree_sitter import Node

# What each may have been mistaken for, the likeliest first.
_OTHER_OPERATORS = {
    "<": ("<=", ">", ">="),
    "<=": ("<", ">=", ">"),
    ">": (">=", "<", "<="),
    ">=": (">", "<=", "<"),
    "==": ("!=",),
    "!=": ("==",),
    "===": ("!==",),
    "!==": ("===",),
    "is": ("is not",),
    "is not": ("is",),
    "in": ("not in",),
    "not in": ("in",),
    "+": ("-", "*"),
    "-": ("+",),
    "*": ("/", "+"),
    "/": ("*",),
    "+=": ("-=",),
    "-=": ("+=",),
    "and": ("or",),
    "or": ("and",),
    "&&": ("||",),
    "||": ("&&",),
}
_OTHER_TRUTH = {"True": "False", "False": "True", "true": "false", "false": "true"}
_OPERATIONS = ("binary", "comparison", "boolean", "augmented_assignment", "compound_assignment")
_INTEGERS = (
    "integer",
    "number",
    "int_literal",
    "integer_literal",
    "number_literal",
    "decimal_integer_literal",
)
_LONGEST_INTEGER = 20
ARGUMENTS = ("argument_list", "arguments")
FUNCTIONS = (
    "function_definition",
    "function_declaration",
    "function_item",
    "method_declaration",
    "method_definition",
    "method",
)


@dataclass(frozen=True)
class Slip:
    """Some bytes of a file give way to others."""

    path: str
    line: int
    start: int
    end: int
    new: bytes
    kind: str
    rank: int = 0
    """Among the slips at the same place. 0 is the likeliest."""

    @classmethod
    def at(cls, path: str, node: "Node", new: bytes, kind: str, rank: int = 0) -> Self:
        return cls(path, node.start_point.row + 1, node.start_byte, node.end_byte, new, kind, rank)

    def made_in(self, source: bytes) -> bytes:
        return source[: self.start] + self.new + source[self.end :]


def nodes_of(path: str, source: bytes) -> Iterator["Node"]:
    """In the order of the text."""
    language = language_of(path)
    pending = [language.parse(source)] if language else []
    while pending:
        node = pending.pop()
        pending += reversed(node.children)
        yield node


def possible_slips(path: str, source: bytes) -> Iterator[Slip]:
    """Another operator, a number off by one, the other truth value, or two arguments swapped."""
    for node in nodes_of(path, source):
        kind, others = _alternatives(node, source)
        for rank, new in enumerate(others):
            yield Slip.at(path, node, new, kind, rank)


def _alternatives(node: "Node", source: bytes) -> tuple[str, list[bytes]]:
    if node.type in ARGUMENTS:
        return "arguments", _swapped(node, source)
    if node.type in _OTHER_OPERATORS and node.parent and node.parent.type.startswith(_OPERATIONS):
        return "operator", [other.encode() for other in _OTHER_OPERATORS[node.type]]
    if node.child_count:
        return "", []
    text = source[node.start_byte : node.end_byte].decode(errors="replace")
    if node.type in ("true", "false") and text in _OTHER_TRUTH:
        return "value", [_OTHER_TRUTH[text].encode()]
    if node.type in _INTEGERS and text.isdecimal() and len(text) <= _LONGEST_INTEGER:
        return "value", [b"%d" % number for number in (int(text) + 1, int(text) - 1) if number >= 0]
    return "", []


def _swapped(arguments: "Node", source: bytes) -> list[bytes]:
    if [each.type for each in arguments.named_children] != ["identifier", "identifier"]:
        return []
    first, second = arguments.named_children
    pieces = [
        source[arguments.start_byte : first.start_byte],
        source[second.start_byte : second.end_byte],
        source[first.end_byte : second.start_byte],
        source[first.start_byte : first.end_byte],
        source[second.end_byte : arguments.end_byte],
    ]
    return [b"".join(pieces)]
