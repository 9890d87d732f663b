"""One shape for the ways in which a model can ask for a change."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from agent.core.errors import ToolError
from agent.core.hints import Hint

ELISION = "[…]"
"""Stands for the middle of a long `old`. Three dots would not do, since they are code in many languages."""

_SPELLINGS = {
    "old": ("old", "oldstring", "oldstr", "oldtext", "search", "find"),
    "new": ("new", "newstring", "newstr", "newtext", "replace", "replacement"),
    "path": ("path", "filepath", "file", "filename"),
    "after": ("after", "insertafter"),
    "before": ("before", "insertbefore"),
    "symbol": ("symbol",),
    "all": ("all", "replaceall"),
}
_FIELD_NAMES = {spelling: name for name, spellings in _SPELLINGS.items() for spelling in spellings}
_PLACES = ("old", "after", "before", "symbol")


@dataclass(frozen=True)
class Edit:
    """Puts `new` in place of `old`. In the other kinds of edit, `old` is whatever names the place."""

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


@dataclass(frozen=True)
class Span(Edit):
    """Replaces a passage of which `old` gives only the two ends."""


@dataclass(frozen=True)
class ReplaceAll(Edit):
    """Replaces every match, in one file or in all that a folder or a glob holds."""


@dataclass(frozen=True)
class Insertion(Edit):
    """Adds lines beside the text, or the definition, that `old` names."""

    after: bool = True


@dataclass(frozen=True)
class Redefinition(Edit):
    """Replaces the definition that `old` names."""


@dataclass(frozen=True)
class Addition(Edit):
    """Adds lines to the end of a file, which need not exist."""


def as_quoted(text: str) -> str:
    """A model's text in the form in which it is shown files."""
    return text.removeprefix("\ufeff").replace("\r\n", "\n")


def named_fields(fields: Mapping[str, Any]) -> dict[str, Any]:
    """Takes `old_string`, `oldText` and the like for `old`. Unknown keys stay as they are."""
    named: dict[str, Any] = {}
    for key, value in fields.items():
        if value is not None:
            named.setdefault(_FIELD_NAMES.get(key.lower().replace("_", ""), key), value)
    return named


def read_replacement(path: str, fields: Mapping[str, Any], line: int | None = None) -> Edit:
    """The plain form: `old` and `new`."""
    old = fields.get("old")
    if not isinstance(old, str):
        raise ToolError(
            "Give old, the exact text to replace, and new.",
            Hint("write_file", "For a whole file, use write_file."),
        )
    new = _new_text(fields)
    return Edit(_path(path, fields), as_quoted(old), new, line)


def read_edit(path: str, fields: Mapping[str, Any]) -> Edit:
    """Any form. Some models fill in every field, so an empty place counts as left out."""
    places = [name for name in _PLACES if fields.get(name)]
    if len(places) > 1:
        raise ToolError(f"Give one place, not {' and '.join(places)}.")
    is_for_all = fields.get("all") in (True, "true", "True")
    if is_for_all and places != ["old"]:
        raise ToolError("all goes with old.")
    if places == ["old"] or (not places and "old" in fields):
        plain = read_replacement(path, fields)
        if is_for_all:
            return ReplaceAll(plain.path, plain.old, plain.new)
        return Span(plain.path, plain.old, plain.new) if ELISION in plain.old else plain
    if not places:
        # A place under a name that we do not know must not send the text to the end of the file.
        if unknown := fields.keys() - _SPELLINGS.keys():
            raise ToolError(f"Unknown field {min(unknown)!r:.40}. The place is old, after, before or symbol.")
        return Addition(_path(path, fields), "", _new_text(fields))
    (place,) = places
    anchor = fields[place]
    if not (isinstance(anchor, str) and anchor.strip()):
        raise ToolError(f"{place} must be text from the file, or a definition's name.")
    if place == "symbol":
        return Redefinition(_path(path, fields), anchor.strip(), _new_text(fields))
    return Insertion(_path(path, fields), as_quoted(anchor), _new_text(fields), after=place == "after")


def _new_text(fields: Mapping[str, Any]) -> str:
    new = fields.get("new")
    if not isinstance(new, str):
        raise ToolError('Give new, the text to put in place of old. To delete it, give "".')
    return as_quoted(new)


def _path(default: str, fields: Mapping[str, Any]) -> str:
    path = fields.get("path") or default
    if not (isinstance(path, str) and path):
        raise ToolError("Give path, the file to change.")
    return path
