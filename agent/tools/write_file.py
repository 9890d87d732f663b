"""Creates a file, or replaces all of its text."""

from collections.abc import Callable

from agent.core.errors import ToolError
from agent.core.outcome import Outcome
from agent.core.traits import Traits
from agent.tools.base import Declaration, ToolContext, tool
from agent.tools.editing.drafts import Drafts, check_text
from agent.tools.editing.edits import as_quoted
from agent.tools.editing.raw_bytes import Replacement
from agent.workspace.paths import real


def preview(context: ToolContext, path: str, content: str) -> Outcome:
    """What `write_file` would answer. Nothing is written, but a refusal counts as given."""
    return _write(Drafts.describe, context, path, content)


@tool(Declaration(Traits("write", "edit", title_arguments=("path",)), preview=preview))
def write_file(context: ToolContext, path: str, content: str) -> Outcome:
    return _write(Drafts.write, context, path, content)


def _write(finish: Callable[[Drafts], Outcome], context: ToolContext, path: str, content: str) -> Outcome:
    check_text(content)
    drafts = Drafts(context, "Rewrote")
    draft = drafts.open(path)
    if draft.before:
        # /app/new/README.md is read as README.md, but here it may well mean a new file.
        if real(context.paths.root / path) != draft.path and draft.name not in context.seen:
            raise ToolError(f"{path} is outside the repository. Use a path relative to its root.")
        draft.replace(Replacement(0, len(draft.text), as_quoted(content)))
    else:
        draft.after = content.encode()
    if not drafts.changed:
        return Outcome((f"{draft.name} already has this text. Its line endings and encoding are kept.",))
    if draft.stale:
        context.seen.record(draft.name, draft.before or b"")
        raise ToolError(
            f"{draft.name} has changed since you read it, so nothing was written. "
            "Read it again and keep those changes, or repeat this call to discard them."
        )
    return finish(drafts)
