"""Small faults of the kinds that people make, for any language that we parse."""

from collections.abc import Iterator
from dataclasses import dataclass

from tree_sitter import Node

from agent.code.syntax.languages import language_of

_OTHER_OPERATOR = {
    "<": "<=",
    "<=": "<",
    ">": ">=",
    ">=": ">",
    "==": "!=",
    "!=": "==",
    "===": "!==",
    "!==": "===",
    "+": "-",
    "-": "+",
    "+=": "-=",
    "-=": "+=",
    "and": "or",
    "or": "and",
    "&&": "||",
    "||": "&&",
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
_ARGUMENTS = ("argument_list", "arguments")


@dataclass(frozen=True)
class Fault:
    """Some bytes of a file give way to others."""

    path: str
    line: int
    start: int
    end: int
    new: bytes

    def seeded_in(self, source: bytes) -> bytes:
        return source[: self.start] + self.new + source[self.end :]


def possible_faults(path: str, source: bytes) -> Iterator[Fault]:
    """A wrong operator, a number that is off by one, a wrong truth value, or two arguments swapped."""
    language = language_of(path)
    pending = [language.parse(source)] if language else []
    while pending:
        node = pending.pop()
        pending += reversed(node.children)
        if new := _spoilt(node, source):
            yield Fault(path, node.start_point.row + 1, node.start_byte, node.end_byte, new)


def _spoilt(node: Node, source: bytes) -> bytes | None:
    if node.type in _ARGUMENTS:
        return _swapped(node, source)
    if node.child_count:
        return None
    text = source[node.start_byte : node.end_byte].decode(errors="replace")
    if node.type in _OTHER_OPERATOR and node.parent and node.parent.type.startswith(_OPERATIONS):
        return _OTHER_OPERATOR[node.type].encode()
    if node.type in ("true", "false") and text in _OTHER_TRUTH:
        return _OTHER_TRUTH[text].encode()
    if node.type in _INTEGERS and text.isdecimal():
        return str(int(text) + 1).encode()
    return None


def _swapped(arguments: Node, source: bytes) -> bytes | None:
    if [each.type for each in arguments.named_children] != ["identifier", "identifier"]:
        return None
    first, second = arguments.named_children
    pieces = [
        source[arguments.start_byte : first.start_byte],
        source[second.start_byte : second.end_byte],
        source[first.end_byte : second.start_byte],
        source[first.start_byte : first.end_byte],
        source[second.end_byte : arguments.end_byte],
    ]
    return b"".join(pieces)
