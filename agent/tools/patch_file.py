"""Replaces text in files: one piece, several, or as a unified diff says."""

import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from agent.core.errors import ToolError
from agent.core.outcome import Outcome
from agent.core.traits import Traits
from agent.tools.base import Declaration, ToolContext, tool
from agent.tools.editing.applying import Patcher
from agent.tools.editing.drafts import Drafts, check_text
from agent.tools.editing.edits import Edit, read_edit
from agent.tools.editing.misdirected import meant_path, right_file
from agent.tools.editing.unified import read_diff

# A model that has just misquoted some lines needs them again, not a pointer to them.
_TRAITS = Traits("write", "edit", title_arguments=("path",), deduplicate=False)


def preview(context: ToolContext, **arguments: Any) -> Outcome:
    return _patch(Drafts.describe, context, arguments)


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
) -> Outcome:
    """Models borrow `end_line` from reading. It adds nothing, since `old` says how far the edit goes."""
    arguments = {"path": path, "old": old, "new": new, "patch": patch, "edits": edits}
    return _patch(Drafts.write, context, {**arguments, "start_line": start_line})


def _patch(finish: Callable[[Drafts], Outcome], context: ToolContext, arguments: dict[str, Any]) -> Outcome:
    old = arguments.get("old") or ""
    path = meant_path(context, arguments.get("path", ""), old)
    patcher = Patcher(context)
    try:
        miss = patcher.apply(_edits(context, path, arguments))
        if miss is None:
            return finish(patcher.drafts)
    except ToolError as error:
        message = " ".join([error.message, *right_file(context, path, old)])
        raise ToolError(message, error.hint) from None
    return replace(miss, parts=(*miss.parts, *right_file(context, path, old)))


def _edits(context: ToolContext, path: str, arguments: dict[str, Any]) -> Sequence[Edit]:
    old = arguments.get("old")
    new = arguments.get("new")
    patch = arguments.get("patch")
    edits = arguments.get("edits")
    # Some models fill in every argument, so an empty one counts as left out.
    forms = [form for form in (old or new, patch, edits) if form]
    if len(forms) > 1:
        raise ToolError("Give only one of: old and new, patch, edits.")
    if patch:
        check_text(patch)
        return read_diff(patch, path, lambda name: os.path.lexists(context.paths.root / name))
    if edits:
        return [read_edit(path, fields) for fields in edits]
    return [read_edit(path, {"old": old, "new": new}, arguments.get("start_line"))]
