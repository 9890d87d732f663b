"""The faults that can be seeded in a file."""

from collections.abc import Iterator

from tree_sitter import Node

from agent.code.syntax.slips import ARGUMENTS, FUNCTIONS, Slip, nodes_of, possible_slips

_USES_VALUES = (*ARGUMENTS, "binary", "comparison", "return")
_STATEMENTS = ("call", "augmented_assignment", "compound_assignment")


def possible_faults(path: str, source: bytes) -> Iterator[Slip]:
    """The likeliest slip at each spot, the previous name in place of the right one, or a lost statement."""
    yield from (slip for slip in possible_slips(path, source) if slip.rank == 0)
    names: list[bytes] = []
    for node in nodes_of(path, source):
        if node.type in FUNCTIONS:
            names = []
        elif node.type == "identifier" and node.parent and node.parent.type.startswith(_USES_VALUES):
            name = source[node.start_byte : node.end_byte]
            if other := next((each for each in reversed(names) if each != name), None):
                yield Slip.at(path, node, other, "name")
            names.append(name)
        elif _can_be_lost(node):
            start = source.rfind(b"\n", 0, node.start_byte)
            if start >= 0 and not source[start : node.start_byte].strip():
                yield Slip(path, node.start_point.row + 1, start, node.end_byte, b"", "statement")


def _can_be_lost(node: Node) -> bool:
    """A call or an update on one line, which is not alone in its block."""
    return (
        node.type == "expression_statement"
        and node.children[0].type.startswith(_STATEMENTS)
        and node.start_point.row == node.end_point.row
        and bool(node.prev_named_sibling or node.next_named_sibling)
    )
