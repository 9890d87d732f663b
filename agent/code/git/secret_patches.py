"""Cuts the lines of secret files out of what git prints."""

import codecs
import os
from collections.abc import Iterable, Iterator

from agent.workspace.paths import Paths

_PATCH_LINE_STARTS = (" ", "+", "-", "\\", "@")


def without_secret_files(lines: Iterable[str], paths: Paths) -> Iterator[str]:
    """Whatever looks like a secret file's header starts a cut, so other text can only make it cut more."""
    is_cutting = False
    for line in lines:
        if is_cutting and line.startswith(_PATCH_LINE_STARTS):
            continue
        is_cutting = line.startswith(("--- ", "+++ ")) and paths.is_secret(_name_in(line))
        yield "[This file may hold secrets, so its lines are left out.]" if is_cutting else line


def _name_in(header: str) -> str:
    # Git adds a tab after a name that has a space in it, and quotes an unusual name as C would.
    name = header[len("--- ") :].removesuffix("\t")
    if name.startswith('"'):
        quoted = name[1:-1].encode(errors="replace")
        name = os.fsdecode(codecs.decode(quoted, "unicode_escape", "replace").encode("latin-1", "replace"))
    _side, _, path = name.partition("/")
    return path
