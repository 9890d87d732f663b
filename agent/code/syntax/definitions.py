"""The definitions in a file.

A pattern in `queries/` captures a definition under the name of its kind, with its `@name` and, where the
source spells one out, its `@owner`. When several patterns capture the same name, the first one wins.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache

from tree_sitter import Node

from agent.code.syntax.languages import MAX_PARSED_BYTES, Language, language_of

VALUES = {"variable", "constant"}
CALLABLES = {"function", "method", "constructor", "property", "test"}
NAMESPACES = {"namespace", "module"}
_PARTS = {"name", "owner", "declarator"}
# Nodes that add a keyword, decorators or a template header to the one definition inside them.
_WRAPPERS = {
    *("decorated_definition", "export_statement", "ambient_declaration", "expression_statement"),
    *("lexical_declaration", "variable_declaration", "template_declaration"),
    *("type_declaration", "const_declaration", "var_declaration"),
}
_PREFACES = ("comment", "attribute_item", "decorator")
_ANONYMOUS = {"arrow_function", "function_expression", "func_literal", "lambda_literal", "lambda_expression"}
_MAX_NESTING = 30
_MAX_PREFACES = 500


@dataclass(frozen=True)
class Definition:
    """A function, class, constant or the like, and the lines that it takes up."""

    name: str
    qualname: str
    """With its owners, joined by dots in every language."""
    kind: str
    start: int
    """From 1, and before any decorators and doc comments."""
    end: int

    def contains(self, other: "Definition") -> bool:
        inside = self.start <= other.start and other.end <= self.end
        return inside and other.qualname.startswith(self.qualname + ".")


def definitions(name: str, text: str) -> list[Definition]:
    """In the file's order, outer ones first. Local variables are left out."""
    language = language_of(name)
    return list(_parse(language, text)) if language and len(text) <= MAX_PARSED_BYTES else []


def enclosing(definitions: Iterable[Definition], line: int) -> Definition | None:
    """The innermost definition around a line."""
    around = (found for found in definitions if found.start <= line <= found.end)
    return min(around, key=lambda found: (found.end - found.start, -len(found.qualname)), default=None)


@lru_cache(maxsize=16)
def _parse(language: Language, text: str) -> tuple[Definition, ...]:
    source = text.encode(errors="replace")
    found: list[Definition] = []
    owners: list[tuple[int, Definition]] = []
    for node, kind, names in _captures(language, source):
        while owners and owners[-1][0] < node.end_byte:
            owners.pop()
        owner = owners[-1][1] if owners else None
        if owner and owner.kind in VALUES and kind in VALUES:
            owner = next((outer for _, outer in reversed(owners) if outer.kind not in VALUES), None)
        if len(owners) > _MAX_NESTING or (kind in VALUES and _is_local(node, owner)):
            continue
        if kind == "function" and (len(names) > 1 or (owner and owner.kind not in CALLABLES | NAMESPACES)):
            kind = "method"
        if kind == "variable" and names[-1].isupper():
            kind = "constant"
        qualname = ".".join([owner.qualname, *names] if owner else names)
        found.append(Definition(names[-1], qualname, kind, *_lines(node, source)))
        owners.append((node.end_byte, found[-1]))
    return tuple(found)


def _captures(language: Language, source: bytes) -> list[tuple[Node, str, list[str]]]:
    by_name: dict[int, tuple[Node, str, list[str]]] = {}
    for _, captured in sorted(language.matches(language.parse(source)), key=lambda match: match[0]):
        kind = next(key for key in captured if key not in _PARTS and not key.startswith("_"))
        name = captured["name"][0] if "name" in captured else _declared(captured["declarator"][0])
        names = [_text(name)] if "name" in captured else _split_scopes(_text(name))
        if "owner" in captured:
            names = re.findall(r"\w+", _text(captured["owner"][0]).partition("[")[0]) + names
        if names and names[-1]:
            by_name.setdefault(name.start_byte, (captured[kind][0], kind, names))
    return sorted(by_name.values(), key=lambda capture: (capture[0].start_byte, -capture[0].end_byte))


def _text(node: Node) -> str:
    return (node.text or b"").decode(errors="replace")


def _declared(node: Node) -> Node:
    while node.type.endswith("declarator") and node.named_children:
        node = node.child_by_field_name("declarator") or node.named_children[-1]
    return node


def _split_scopes(name: str) -> list[str]:
    """`Stack<T>::push` gives Stack and push."""
    parts = (part.strip() for part in name.split("::"))
    return [part if part.startswith("operator") else part.partition("<")[0] for part in parts if part]


def _is_local(node: Node, owner: Definition | None) -> bool:
    if owner and owner.kind in CALLABLES:
        return True
    outer = node.parent
    for _ in range(4):
        if outer is None or outer.type in _ANONYMOUS:
            return outer is not None
        outer = outer.parent
    return False


def _lines(node: Node, source: bytes) -> tuple[int, int]:
    while (outer := node.parent) and outer.type in _WRAPPERS and not _is_group(outer, node):
        node = outer
    last = node.end_point.row + (node.end_point.column > 0)
    for _ in range(_MAX_PREFACES):
        if not ((before := _previous(node)) and before.type.endswith(_PREFACES)):
            break
        gap = source[before.end_byte - 1 : node.start_byte]
        indent = source[before.start_byte - before.start_point.column : before.start_byte]
        # After a blank line, or beside other code, a comment is about something else.
        if gap.count(b"\n") > 1 or indent.strip() or source.startswith(b"#!", before.start_byte):
            break
        node = before
    return node.start_point.row + 1, last


def _is_group(outer: Node, node: Node) -> bool:
    return any(
        near and near.type in ("(", ",", node.type) for near in (node.prev_sibling, node.next_sibling)
    ) or (outer.type in ("const_declaration", "type_declaration") and outer.child_count > 2)


def _previous(node: Node) -> Node | None:
    """In Python and Ruby, the comment above a body's first statement lies outside the body."""
    return node.prev_sibling or (node.parent.prev_sibling if node.parent else None)
