"""Patches that quote one file and name another, as a small model does with a test and its subject."""

import posixpath

from agent.core.errors import ToolError
from agent.core.resources import phrases
from agent.tools.base import ToolContext
from agent.workspace.text import as_shown


def meant_path(context: ToolContext, path: str, old: str) -> str:
    """The quoted file, if the named one is read-only and lacks the text, and so cannot be meant."""
    paths = context.paths
    quoted = _quoted_file(context, path, old)
    if quoted is None or paths.is_protected(quoted):
        return path
    try:
        named = paths.for_reading(path)
        if paths.is_protected(paths.name(named)) and old.strip() not in as_shown(named.read_bytes()):
            return quoted
    except (ToolError, OSError):
        pass
    return path


def right_file(context: ToolContext, path: str, old: str) -> list[str]:
    """Advice for a patch that failed."""
    quoted = _quoted_file(context, path, old)
    if quoted is None:
        return []
    topic = "protected_file" if context.paths.is_protected(quoted) else "other_file"
    return [phrases("notices")[topic].format(path=quoted)]


def _quoted_file(context: ToolContext, path: str, old: str) -> str | None:
    holders = context.in_view.files_holding(old)
    if len(holders) == 1 and holders[0] != posixpath.normpath(path):
        return holders[0]
    return None
