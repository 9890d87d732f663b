"""Reads a unified diff as models write them: counts are ignored, and line numbers are only hints."""

import os
import re
from codecs import escape_decode
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from agent.core.errors import ToolError
from agent.core.hints import Hint
from agent.tools.editing.edits import Hunk, as_quoted

_NOWHERE = "/dev/null"
_RANGE = re.compile(r"@@+ *-(\d{1,9})")
_FILE_MARK = re.compile(r"\*\*\* (Update|Add) File: (.+)")
_BOUNDARY = ("diff ", "Index: ", "*** Begin Patch", "*** End ")
_NOT_AN_EDIT = re.compile(
    r"(rename|copy) from |old mode |GIT binary patch|Binary files |\*\*\* (Delete File|Move to):"
    r"|(new|deleted) file mode 1[26]0000"
)


@dataclass
class _Section:
    """The part of a diff about one file."""

    source: str = ""
    target: str = ""
    bodies: list[tuple[int | None, list[str]]] = field(default_factory=list)


def read_diff(patch: str, path: str, exists: Callable[[str], bool]) -> list[Hunk]:
    """`path` serves where the diff names no file."""
    hunks = []
    for section in _sections(_unfenced(as_quoted(patch).split("\n"))):
        name = _name(section, path, exists)
        found = [hunk for line, body in section.bodies if (hunk := _hunk(name, section, line, body))]
        if not found:
            raise ToolError(f"The patch has no - or + lines for {name}. Give old and new instead.")
        hunks += found
    if not hunks:
        raise ToolError("The patch is not a unified diff. Give path, old and new instead.")
    return hunks


def _unfenced(lines: list[str]) -> list[str]:
    filled = [number for number, line in enumerate(lines) if line.strip()]
    if len(filled) > 1 and lines[filled[0]].startswith("```") and lines[filled[-1]].rstrip() == "```":
        return lines[filled[0] + 1 : filled[-1]]
    return lines


def _sections(lines: list[str]) -> list[_Section]:
    sections: list[_Section] = []
    body: list[str] | None = None
    numbered = enumerate(lines)
    for number, line in numbered:
        if _NOT_AN_EDIT.match(line) or _is_bare_header(lines, number):
            raise ToolError(
                f"A patch can only change lines, not do this: {line:.80}\n",
                Hint(
                    "run_command", "Use run_command to move, remove or chmod a file, or to make an empty one."
                ),
            )
        if _is_header(lines, number, in_hunk=body is not None):
            sections.append(_Section(_header_name(line), _header_name(next(numbered)[1])))
            body = None
        elif mark := _FILE_MARK.match(line):
            sections.append(_Section(_NOWHERE if mark[1] == "Add" else "", mark[2].strip()))
            body = None
        elif line.startswith(_BOUNDARY):
            body = None
        elif line.startswith("@@") or (body is None and line.startswith(("+", "-", " "))):
            sections = sections or [_Section()]
            start = _RANGE.match(line)
            body = [] if line.startswith("@@") else [line]
            sections[-1].bodies.append((int(start[1]) if start else None, body))
        elif body is not None:
            body.append(line)
    return sections


def _is_header(lines: list[str], number: int, in_hunk: bool) -> bool:
    first, second, third = [*lines[number : number + 3], "", ""][:3]
    # A hunk may well remove "-- a comment" and add "++ a counter".
    return first.startswith("--- ") and second.startswith("+++ ") and (not in_hunk or third.startswith("@@"))


def _is_bare_header(lines: list[str], number: int) -> bool:
    """Git gives an empty file no hunk, and passing over it would apply only part of the patch."""
    return lines[number].startswith(("index 0000000..e69de29", "index e69de29..0000000"))


def _header_name(line: str) -> str:
    name = line[4:].partition("\t")[0].strip()
    if len(name) > 1 and name[0] == name[-1] == '"':
        try:
            return os.fsdecode(escape_decode(name[1:-1].encode())[0])
        except ValueError:
            raise ToolError(f"The patch names a file as {name!a:.80}. Write its name plainly.") from None
    return name


def _name(section: _Section, path: str, exists: Callable[[str], bool]) -> str:
    names = [name for name in (section.target, section.source) if name not in ("", _NOWHERE)]
    if not (names or path):
        raise ToolError("The patch names no file. Give path.")
    if not names or path in names:
        return path
    # A folder may really be called a or b, but git never gives both sides the same prefix.
    literal = section.source == section.target and exists(names[0])
    names = [name if literal else re.sub(r"^[ab]/", "", name) for name in names]
    if len(set(names)) > 1 and not exists(names[0]) and exists(names[1]):
        raise ToolError(
            f"A patch cannot move {names[1]} to {names[0]}.", Hint("run_command", "Use run_command for that.")
        )
    return names[0]


def _hunk(name: str, section: _Section, line: int | None, body: list[str]) -> Hunk | None:
    while body and not body[-1]:
        body.pop()
    if not any(text.startswith(("+", "-")) for text in body):
        return None
    old = "".join(_side(body, other="+"))
    new = "".join(_side(body, other="-"))
    unended = {body[number - 1][:1] for number, text in enumerate(body) if number and text.startswith("\\ ")}
    return Hunk(
        name,
        old,
        new,
        # The header of a hunk that removes nothing names the line before it.
        line=line if old or line is None else line + 1,
        final_newline=unended == {"-"} if unended else None,
        creates=section.source == _NOWHERE,
        deletes=section.target == _NOWHERE,
    )


def _side(body: list[str], other: str) -> Iterator[str]:
    for text in body:
        if not text.startswith((other, "\\ ")):
            # Context that lost its leading space is still context.
            yield (text[1:] if text.startswith(("+", "-", " ")) else text).removeprefix("\ufeff") + "\n"
