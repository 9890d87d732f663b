"""Replaces text in files: one piece, several, or as a unified diff says."""

import os
from collections.abc import Callable
from typing import Any

from agent.errors import ToolError
from agent.outcome import Outcome
from agent.tools.base import ToolContext
from agent.tools.editing.applying import Patcher
from agent.tools.editing.drafts import Drafts, check_text
from agent.tools.editing.edits import Edit, read_edit
from agent.tools.editing.unified import read_diff


def patch_file(
    context: ToolContext,
    path: str = "",
    old: str | None = None,
    new: str | None = None,
    patch: str | None = None,
    edits: list[dict[str, Any]] | None = None,
) -> Outcome:
    return _patch(Drafts.write, context, path, old, new, patch, edits)


def preview(context: ToolContext, **arguments: Any) -> Outcome:
    """What `patch_file` would answer. Nothing is written."""
    return _patch(Drafts.describe, context, **arguments)


def _patch(
    finish: Callable[[Drafts], Outcome],
    context: ToolContext,
    path: str = "",
    old: str | None = None,
    new: str | None = None,
    patch: str | None = None,
    edits: list[dict[str, Any]] | None = None,
) -> Outcome:
    # Some models fill in every argument, so an empty one counts as left out.
    if sum(map(bool, (old or new, patch, edits))) > 1:
        raise ToolError("Give only one of: old and new, patch, edits.")
    asked: list[Edit]
    if patch:
        check_text(patch)
        asked = [*read_diff(patch, path, lambda name: os.path.lexists(context.paths.root / name))]
    else:
        asked = [read_edit(path, fields) for fields in edits or [{"old": old, "new": new}]]
    patcher = Patcher(context)
    return patcher.apply(asked) or finish(patcher.drafts)
