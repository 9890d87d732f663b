"""The tools' work when the user or the runtime asks for it, and no model makes a call."""

import os
import re

from agent.code.symbol_lookup import find_definitions
from agent.core.outcome import Outcome
from agent.tools.base import ToolContext
from agent.tools.list_files import list_files
from agent.tools.read_file_lines import read_file_lines
from agent.tools.run_command import MAX_TIMEOUT, run_command
from agent.tools.search_symbol import search_symbol

_RANGE = re.compile(r"(?P<path>.+):(?P<start>\d{1,9})(?:-(?P<end>\d{1,9}))?")
_SYMBOL = re.compile(r"[^\W\d]\w*(?:(?:\.|::)\w+)*")


def show_named(context: ToolContext, name: str) -> Outcome | None:
    """A folder, a file, a range such as `a.py:10-20`, or a symbol. None if the name is none of those."""
    root = context.paths.root
    # Unlike Path's, these tests do not raise at a name that is too long.
    if os.path.isdir(root / name):  # noqa: PTH112
        return list_files(context, name)
    if os.path.lexists(root / name):
        return read_file_lines(context, name)
    lines = _RANGE.fullmatch(name)
    if lines and os.path.lexists(root / lines["path"]):
        return read_file_lines(
            context, lines["path"], int(lines["start"]), int(lines["end"] or lines["start"])
        )
    if _SYMBOL.fullmatch(name) and find_definitions(context.paths, name):
        return search_symbol(context, name)
    return None


async def run_for_user(context: ToolContext, command: str) -> Outcome:
    return await run_command(context, command, MAX_TIMEOUT)
