"""Creates a file, or replaces all of its text."""

from collections.abc import Callable

from agent.code.file_forms import is_notebook
from agent.code.notebook import EMPTY_NOTEBOOK, Notebook
from agent.core.errors import ToolError
from agent.core.outcome import Outcome
from agent.core.traits import Traits
from agent.tools.base import Declaration, ToolContext, tool
from agent.tools.editing.draft import Draft
from agent.tools.editing.drafts import Drafts, check_text
from agent.tools.editing.edits import as_quoted
from agent.tools.editing.raw_bytes import Replacement
from agent.workspace.paths import real
from agent.workspace.spellings import as_stored


def preview(context: ToolContext, path: str, content: str, encoding: str = "") -> Outcome:
    """What `write_file` would answer. Nothing is written, but a refusal counts as given."""
    return _write(Drafts.describe, context, path, content, encoding)


@tool(Declaration(Traits("write", "edit", title_arguments=("path",)), preview=preview))
def write_file(context: ToolContext, path: str, content: str, encoding: str = "") -> Outcome:
    return _write(Drafts.write, context, path, content, encoding)


def _write(
    finish: Callable[[Drafts], Outcome], context: ToolContext, path: str, content: str, encoding: str
) -> Outcome:
    check_text(content)
    drafts = Drafts(context, "Rewrote", encoding)
    draft = drafts.open(path)
    if is_notebook(draft.name) and not encoding:
        _choose_notebook_form(draft, content)
    if draft.before:
        # /app/new/README.md is read as README.md, but here it may well mean a new file.
        if real(as_stored(context.paths.root / path)) != draft.path and draft.name not in context.seen:
            raise ToolError(f"{path} is outside the repository. Use a path relative to its root.")
        draft.replace(Replacement(0, len(draft.text), as_quoted(content)))
    else:
        draft.fill(content.encode())
    if not drafts.changed:
        return Outcome((f"{draft.name} already has this text. Its line endings and encoding are kept.",))
    if draft.stale:
        context.seen.record(draft.name, draft.before or b"")
        raise ToolError(
            f"{draft.name} has changed since you read it, so nothing was written. "
            "Read it again and keep those changes, or repeat this call to discard them."
        )
    return finish(drafts)


def _choose_notebook_form(draft: Draft, content: str) -> None:
    """A notebook can be written as its JSON, or as the cells that a read shows."""
    if as_quoted(content).lstrip().startswith("{"):
        draft.show_as(None)
    elif content and not draft.before:
        draft.show_as(Notebook(EMPTY_NOTEBOOK))
