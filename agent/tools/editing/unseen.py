"""Keeps an edit that does not quote what it replaces from destroying lines that the model has not seen."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from tree_sitter import Node

from agent.code.syntax.languages import language_of
from agent.core.outcome import split_lines
from agent.tools.base import ToolContext
from agent.tools.editing.draft import Draft
from agent.tools.editing.indentation import indent_of
from agent.tools.editing.matching import Match, PlaceError, line_offset
from agent.tools.editing.raw_bytes import Replacement
from agent.workspace.secrets import REDACTION_MARK


class ChangedError(PlaceError):
    """The lines that an edit would replace may not be those that the model saw."""


class _Body(NamedTuple):
    """The first statement of a Python function or class."""

    owner: str
    rows: range
    is_docstring: bool


def without_losses(context: ToolContext, draft: Draft, match: Match) -> Match:
    """The match, with any docstrings that were never shown put back. Other unseen lines are refused."""
    text = draft.text
    replacement = match.replacement
    rows = range(text.count("\n", 0, replacement.start), text.count("\n", 0, replacement.end - 1) + 1)
    if _has_changed(context, draft):
        raise ChangedError(f"{draft.name} has changed since you read it.", [rows])
    unseen = _unseen_rows(context, draft, rows)
    if not unseen:
        return match
    restored = _with_docstrings(draft.name, text, replacement, unseen)
    lines = split_lines(text)
    written = {line.strip() for line in split_lines(restored.text)}
    if lost := [row for row in unseen if lines[row].strip() not in written]:
        message = "This would remove lines that you have not seen. Keep them in new, or repeat the edit."
        raise PlaceError(message, [range(lost[0], lost[-1] + 1)])
    if restored == replacement:
        return match
    return replace(
        match, replacement=restored, remark=". ".join(filter(None, [match.remark, "Kept the docstring"]))
    )


def _has_changed(context: ToolContext, draft: Draft) -> bool:
    if draft.stale or context.seen.missed_a_change(draft.name):
        return True
    if draft.name in context.seen:
        return False
    # Lines that came with the task, and not from a read, are known only by their text.
    actual = dict(enumerate(split_lines(draft.original_text), 1))
    shown = context.in_view.files.get(draft.name, {})
    return any(
        line.text != actual.get(number) and not REDACTION_MARK.search(line.text)
        for number, line in shown.items()
    )


def _unseen_rows(context: ToolContext, draft: Draft, rows: range) -> list[int]:
    """The gaps in what the model was shown. If it saw the passage through a command, there are none."""
    shown = context.in_view.files.get(draft.name)
    if not shown:
        return []
    original = split_lines(draft.original_text)
    seen = {original[number - 1] for number in shown if number <= len(original)}
    unseen = set(original) - seen
    lines = split_lines(draft.text)
    filled = [row for row in rows if lines[row].strip()]
    if not filled or lines[filled[0]] in unseen:
        return []
    return [row for row in filled if lines[row] in unseen]


def _with_docstrings(name: str, text: str, replacement: Replacement, unseen: list[int]) -> Replacement:
    lines = split_lines(text)
    docstrings = {
        body.owner: lines[body.rows.start : body.rows.stop]
        for body in _bodies(name, text)
        if body.is_docstring and any(row in body.rows for row in unseen)
    }
    result = replacement.applied_to(text)
    result_lines = split_lines(result)
    new = replacement.text
    for body in reversed(_bodies(name, result)):
        docstring = docstrings.get(body.owner)
        position = line_offset(result_lines, body.rows.start) - replacement.start
        if not docstring or body.is_docstring or not 0 <= position <= len(replacement.text):
            continue
        if indent_of(docstring[0]) == indent_of(result_lines[body.rows.start]):
            new = new[:position] + "".join(f"{line}\n" for line in docstring) + new[position:]
    return replace(replacement, text=new)


def _bodies(name: str, text: str) -> list[_Body]:
    language = language_of(name)
    if language is None or language.package != "python":
        return []
    return list(_bodies_under(language.parse(text.encode()), ""))


def _bodies_under(node: Node, owner: str) -> Iterator[_Body]:
    name = node.child_by_field_name("name")
    body = node.child_by_field_name("body")
    if name and body and body.named_children:
        owner = f"{owner}.{(name.text or b'').decode()}"
        first = body.named_children[0]
        is_docstring = first.type == "expression_statement" and first.children[0].type == "string"
        yield _Body(owner, range(first.start_point.row, first.end_point.row + 1), is_docstring)
    for child in node.named_children:
        if child.type == "block" or child.type.endswith("definition"):
            yield from _bodies_under(child, owner)
