"""Replaces every match of a text, in one file or in many."""

import re

from agent.code.ripgrep import Pattern, count_matches
from agent.code.scope import find_scope
from agent.core.errors import ToolError
from agent.tools.editing.draft import Draft
from agent.tools.editing.drafts import Drafts
from agent.tools.editing.edits import ReplaceAll
from agent.tools.editing.raw_bytes import Replacement
from agent.workspace.paths import Paths

_NAME = re.compile(r"[^\W\d]\w*(?:\.\w+)*")


def names_many_files(paths: Paths, spelling: str) -> bool:
    """Whether this is a folder or a glob. Brackets can also be part of a real name."""
    path = paths.for_reading(spelling)
    return path.is_dir() or (not path.exists() and any(mark in spelling for mark in "*?[{"))


def replace_in_file(draft: Draft, edit: ReplaceAll) -> bool:
    """False if nothing matches."""
    replacements = _replacements(draft.text, edit)
    if replacements:
        draft.replace(*replacements)
        draft.match_count += len(replacements)
    return bool(replacements)


def replace_in_files(paths: Paths, drafts: Drafts, edit: ReplaceAll) -> None:
    """A file that cannot be changed stops it all, since half a rename is worse than none."""
    scope = find_scope(paths, edit.path)
    longest_line = max(edit.old.split("\n"), key=len)
    flags = ("--fixed-strings", "--word-regexp") if _NAME.fullmatch(edit.old) else ("--fixed-strings",)
    names = set(count_matches(paths, Pattern(longest_line, flags), scope.base))
    # The call's earlier edits are not on the disk yet.
    names.update(draft.name for draft in drafts.changed if draft.path.is_relative_to(scope.base))
    replaced = [replace_in_file(drafts.open(name), edit) for name in sorted(names) if scope.covers(name)]
    if not any(replaced):
        raise ToolError(f"old was not found in {edit.path}.")


def _replacements(text: str, edit: ReplaceAll) -> list[Replacement]:
    pattern = re.escape(edit.old)
    if _NAME.fullmatch(edit.old):
        pattern = rf"\b{pattern}\b"
    return [Replacement(found.start(), found.end(), edit.new) for found in re.finditer(pattern, text)]
