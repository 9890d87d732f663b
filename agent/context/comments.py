"""Finds licence headers and long documentation, which are much of a file and little of its edits."""

from collections.abc import Mapping

_SHORTEST = 5
_MARKERS = ("# ", "//", "/*", "* ", "*/")
_QUOTES = '"""'


def long_comments(lines: Mapping[int, str]) -> set[int]:
    """Their line numbers. The lines are fragments of a file in order, so this goes by their look."""
    found: set[int] = set()
    run, in_docstring, previous = 0, False, ""
    for number, line in lines.items():
        if number - 1 not in lines:
            run, in_docstring, previous = 0, False, ""
        text = line.strip()
        toggles = text.count(_QUOTES) == 1
        opens = toggles and text.lstrip("r").startswith(_QUOTES) and (previous.endswith(":") or number == 1)
        run = run + 1 if in_docstring or opens or f"{text} ".startswith(_MARKERS) else 0
        if run >= _SHORTEST:
            found.update(range(number - _SHORTEST + 1, number + 1))
        in_docstring, previous = not toggles if in_docstring else opens, text
    return found
