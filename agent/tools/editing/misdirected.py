"""Patches that quote one file and name another, as a small model does with a test and its subject."""

import posixpath
from dataclasses import replace

from agent.context.code import CodeInView
from agent.core.errors import ToolError
from agent.core.resources import phrases
from agent.events import Call
from agent.workspace.paths import Paths
from agent.workspace.text import as_shown


def redirected(call: Call, shown: CodeInView, paths: Paths) -> Call:
    """Aimed at the quoted file if the named one is read-only and lacks the text, so cannot be meant."""
    quoted = _quoted_file(call, shown)
    if quoted is None or paths.is_protected(quoted):
        return call
    try:
        named = paths.for_reading(call.arguments.get("path", ""))
        astray = paths.is_protected(paths.name(named)) and call.arguments["old"].strip() not in as_shown(
            named.read_bytes()
        )
    except (ToolError, OSError):
        return call
    return replace(call, arguments={**call.arguments, "path": quoted}) if astray else call


def right_file(call: Call, shown: CodeInView, paths: Paths) -> list[str]:
    """A hint for a patch that failed."""
    quoted = _quoted_file(call, shown)
    if quoted is None:
        return []
    hint = "protected_file" if paths.is_protected(quoted) else "other_file"
    return [phrases("notices")[hint].format(path=quoted)]


def _quoted_file(call: Call, shown: CodeInView) -> str | None:
    holders = shown.files_holding(call.arguments.get("old") or "")
    named = posixpath.normpath(call.arguments.get("path", ""))
    return holders[0] if len(holders) == 1 and holders[0] != named else None
