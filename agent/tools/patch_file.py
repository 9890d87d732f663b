"""Changes files: by one replacement, by a list of edits, or as a unified diff says."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from agent.core.errors import ToolError
from agent.core.outcome import Outcome
from agent.core.traits import Traits
from agent.tools.base import Declaration, ToolContext, tool
from agent.tools.editing.applying import Patcher
from agent.tools.editing.drafts import Drafts, check_text
from agent.tools.editing.edit_list import EditList
from agent.tools.editing.edits import Edit, named_fields, read_edit, read_replacement
from agent.tools.editing.misdirected import meant_path, right_file
from agent.tools.editing.unified import read_diff

# A model that has just misquoted some lines needs them again, not a pointer to them.
_TRAITS = Traits("write", "edit", title_arguments=("path",), deduplicate=False)
_LIST_FIELDS = ("after", "before", "symbol", "all")
_NO_CHANGE = "This changes nothing: the file already reads that way. Make new differ from it."


def preview(context: ToolContext, **arguments: Any) -> Outcome:
    return _patch(context, arguments, is_preview=True)


@tool(Declaration(_TRAITS, preview=preview))
def patch_file(
    context: ToolContext,
    path: str = "",
    old: str | None = None,
    new: str | None = None,
    patch: str | None = None,
    edits: list[dict[str, Any]] | None = None,
    start_line: int | None = None,
    end_line: int | None = None,
    after: str | None = None,
    before: str | None = None,
    symbol: str | None = None,
    all: bool = False,
    encoding: str = "",
    changes: list[dict[str, Any]] | None = None,
) -> Outcome:
    """Models borrow `end_line` from reading. It adds nothing, since `old` says how far the edit goes."""
    arguments = {
        "path": path,
        "old": old,
        "new": new,
        "patch": patch,
        "edits": edits,
        "start_line": start_line,
        "after": after,
        "before": before,
        "symbol": symbol,
        "all": all,
        "encoding": encoding,
        "changes": changes,
    }
    return _patch(context, arguments, is_preview=False)


def _patch(context: ToolContext, arguments: Mapping[str, Any], is_preview: bool) -> Outcome:
    drafts = Drafts(context, "Patched", arguments.get("encoding", ""))
    listed = _listed_edits(arguments)
    path = arguments.get("path", "")
    # `edits` lands whole or not at all, and so does any list that names a file for each edit.
    is_one_change = arguments.get("edits") or any(fields.get("path") for fields in listed)
    if listed and context.policy.independent_edits and not is_one_change:
        return _patch_independently(EditList(context, path, drafts), listed, is_preview)
    old = arguments.get("old") or ""
    path = meant_path(context, path, old)
    try:
        miss = Patcher(context, drafts).apply_all(_read_edits(context, path, arguments, listed))
        if miss is None:
            return _finish(drafts, is_preview)
    except ToolError as error:
        message = " ".join([error.message, *right_file(context, path, old)])
        raise ToolError(message, error.hint) from None
    return replace(miss, parts=(*miss.parts, *right_file(context, path, old)))


def _patch_independently(edits: EditList, listed: list[dict[str, Any]], is_preview: bool) -> Outcome:
    report = edits.apply(listed)
    if not report:
        return _finish(edits.drafts, is_preview)
    outcome = _finish(edits.drafts, is_preview) if edits.drafts.changed else Outcome(())
    # A preview that changes nothing is the call's answer, since no real run follows it.
    if not (is_preview and outcome.edits):
        edits.count_changes_as_seen()
    return replace(outcome, parts=(*outcome.parts, *report), ok=False)


def _finish(drafts: Drafts, is_preview: bool) -> Outcome:
    if not drafts.changed:
        raise ToolError(_NO_CHANGE)
    return drafts.describe() if is_preview else drafts.write()


def _listed_edits(arguments: Mapping[str, Any]) -> list[dict[str, Any]]:
    """The call's list. The fields of a single edit may also stand beside `path`."""
    # Some models fill in every argument, so an empty one counts as left out.
    quotation = arguments.get("old") or arguments.get("new")
    forms = [quotation, arguments.get("patch"), arguments.get("edits"), arguments.get("changes")]
    if sum(map(bool, forms)) > 1:
        raise ToolError("Give only one of: old and new, patch, edits, changes.")
    beside_path = {name: arguments[name] for name in _LIST_FIELDS if arguments.get(name)}
    if listed := arguments.get("edits") or arguments.get("changes"):
        return [beside_path | named_fields(fields) for fields in listed]
    if beside_path and not arguments.get("patch"):
        return [named_fields(beside_path | {"old": arguments.get("old"), "new": arguments.get("new")})]
    return []


def _read_edits(
    context: ToolContext, path: str, arguments: Mapping[str, Any], listed: list[dict[str, Any]]
) -> Sequence[Edit]:
    if patch := arguments.get("patch"):
        check_text(patch)
        return read_diff(patch, path, lambda name: os.path.lexists(context.paths.root / name))
    if listed:
        return [read_edit(path, fields) for fields in listed]
    fields = {"old": arguments.get("old"), "new": arguments.get("new")}
    return [read_replacement(path, fields, arguments.get("start_line"))]
