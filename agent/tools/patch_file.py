"""Replaces text in files: one piece, several, or as a unified diff says."""

import os
from collections.abc import Sequence
from typing import Any

from agent.core.errors import ToolError
from agent.core.outcome import Outcome
from agent.tools.base import ToolContext
from agent.tools.editing.applying import Patcher
from agent.tools.editing.drafts import check_text
from agent.tools.editing.edits import Edit, read_edit
from agent.tools.editing.unified import read_diff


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
    patcher = Patcher(context)
    asked = _asked(context, path, old, new, patch, edits, start_line, end_line)
    return patcher.apply(asked) or patcher.drafts.write()


def preview(context: ToolContext, **arguments: Any) -> Outcome:
    """What `patch_file` would answer. Nothing is written."""
    patcher = Patcher(context)
    return patcher.apply(_asked(context, **arguments)) or patcher.drafts.describe()


def _asked(
    context: ToolContext,
    path: str = "",
    old: str | None = None,
    new: str | None = None,
    patch: str | None = None,
    edits: list[dict[str, Any]] | None = None,
    start_line: int | None = None,
    end_line: int | None = None,
) -> Sequence[Edit]:
    """Models borrow `end_line` from reading. It adds nothing, since `old` says how far the edit goes."""
    # Some models fill in every argument, so an empty one counts as left out.
    if sum(map(bool, (old or new, patch, edits))) > 1:
        raise ToolError("Give only one of: old and new, patch, edits.")
    if patch:
        check_text(patch)
        return read_diff(patch, path, lambda name: os.path.lexists(context.paths.root / name))
    if edits:
        return [read_edit(path, fields) for fields in edits]
    return [read_edit(path, {"old": old, "new": new}, start_line)]
