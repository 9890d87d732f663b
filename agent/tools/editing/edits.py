"""One shape for the ways in which a model can ask for a change."""

from dataclasses import dataclass
from typing import Any

from agent.core.errors import ToolError
from agent.core.hints import Hint


@dataclass(frozen=True)
class Edit:
    path: str
    old: str
    new: str
    line: int | None = None
    """Where `old` is said to start, before a diff's other hunks are applied. It decides between matches."""


@dataclass(frozen=True)
class Hunk(Edit):
    """Part of a diff. Its texts are whole lines, each with a newline."""

    final_newline: bool | None = None
    """Whether the file is to end in a newline, if the diff says."""
    creates: bool = False
    deletes: bool = False


def as_quoted(text: str) -> str:
    """A model's text in the form in which it is shown files."""
    return text.removeprefix("\ufeff").replace("\r\n", "\n")


def read_edit(path: str, fields: dict[str, Any], line: int | None = None) -> Edit:
    """Takes `old`, `old_string`, `oldText` and the like."""
    given = {key.lower().replace("_", ""): value for key, value in fields.items() if value is not None}

    def pick(*keys: str) -> object:
        return next((given[key] for key in keys if key in given), None)

    old = pick("old", "oldstring", "oldstr", "oldtext", "search", "find")
    new = pick("new", "newstring", "newstr", "newtext", "replace", "replacement")
    where = pick("path", "filepath", "file", "filename") or path
    if not isinstance(old, str):
        raise ToolError(
            "Give old, the exact text to replace, and new.",
            Hint("write_file", "For a whole file, use write_file."),
        )
    if not isinstance(new, str):
        raise ToolError('Give new, the text to put in place of old. To delete it, give "".')
    if not (isinstance(where, str) and where):
        raise ToolError("Give path, the file to change.")
    return Edit(where, as_quoted(old), as_quoted(new), line)
