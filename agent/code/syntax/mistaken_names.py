"""Which other variable may have been meant where one is used, for any language that we parse."""

import math
from collections import defaultdict
from collections.abc import Container, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

from agent.code.syntax.slips import FUNCTIONS, Slip, nodes_of

if TYPE_CHECKING:
    from tree_sitter import Node

_OTHERS_PER_USE = 3
# A name that stands after or before the same token elsewhere probably fits here too.
_PER_SAME_NEIGHBOUR = 2
_RECEIVERS = (b"self", b"cls")
_NAMING_FIELDS = ("name", "pattern", "declarator")
_BINDINGS = ("assignment", "for_", "short_var")


@dataclass(frozen=True)
class _Mention:
    """A variable's name, and the tokens on both sides of it."""

    node: "Node"
    name: bytes
    before: bytes
    after: bytes


def mistaken_names(path: str, source: bytes, lines: Container[int]) -> Iterator[Slip]:
    """For each variable that these lines read, the likeliest others of the same function."""
    for mentions in _mentions_by_function(path, source):
        for use in mentions:
            if use.node.start_point.row + 1 in lines and _is_read(use.node):
                others = sorted(mentions, key=lambda other: _fit(other, use), reverse=True)
                names = list(dict.fromkeys(other.name for other in others if other.name != use.name))
                for rank, name in enumerate(names[:_OTHERS_PER_USE]):
                    yield Slip.at(path, use.node, name, "name", rank)


def _mentions_by_function(path: str, source: bytes) -> list[list[_Mention]]:
    """The code outside all functions counts as one more."""
    tokens = []
    function_ends = [len(source) + 1]
    for node in nodes_of(path, source):
        while node.start_byte >= function_ends[-1]:
            function_ends.pop()
        if node.type in FUNCTIONS:
            function_ends.append(node.end_byte)
        if not node.child_count:
            tokens.append((node, function_ends[-1]))
    texts = [b"", *(source[node.start_byte : node.end_byte] for node, _ in tokens), b""]
    found = defaultdict(list)
    for (node, function), before, name, after in zip(tokens, texts, texts[1:], texts[2:], strict=False):
        if node.type == "identifier" and before != b"." and after != b"(" and name not in _RECEIVERS:
            found[function].append(_Mention(node, name, before, after))
    return list(found.values())


def _is_read(node: "Node") -> bool:
    parent = node.parent
    if parent is None or "parameter" in parent.type:
        return False
    fields = (*_NAMING_FIELDS, "left") if parent.type.startswith(_BINDINGS) else _NAMING_FIELDS
    return all(parent.child_by_field_name(field) != node for field in fields)


def _fit(other: _Mention, use: _Mention) -> float:
    same_neighbours = (other.before == use.before) + (other.after == use.after)
    distance = abs(other.node.start_point.row - use.node.start_point.row)
    return (1 + _PER_SAME_NEIGHBOUR * same_neighbours) / math.sqrt(1 + distance)
