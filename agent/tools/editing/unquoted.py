"""Counts what an edit spared the model from writing, against the shortest plain `old` and `new`."""

from agent.core.tokens import count_tokens
from agent.tools.editing.differences import changed_runs, whole_lines
from agent.tools.editing.edits import Edit, Insertion, Redefinition, Span


def unquoted_tokens(edit: Edit, replaced: str) -> int:
    """Negative where a plain edit would have been shorter. Appends and renames are not credited."""
    if isinstance(edit, Insertion):
        # A plain edit would have repeated the anchor in `new`.
        return count_tokens(edit.old)
    if not isinstance(edit, Span | Redefinition) or edit.old == replaced:
        return 0
    old_lines = [line.strip() for line in whole_lines(replaced)]
    new_lines = [line.strip() for line in whole_lines(edit.new)]
    removed = []
    added = []
    for run in changed_runs(old_lines, new_lines):
        removed += old_lines[run.old_start : run.old_end]
        added += new_lines[run.new_start : run.new_end]
    plain = count_tokens("\n".join(removed)) + count_tokens("\n".join(added))
    return plain - count_tokens(edit.old) - count_tokens("\n".join(new_lines))
