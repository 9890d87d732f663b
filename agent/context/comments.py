"""Finds licence headers and long documentation, which are much of a file and little of its edits."""

from collections.abc import Mapping

_SHORTEST = 5
_MARKERS = ("# ", "//", "/*", "* ", "*/")
_QUOTES = '"""'


def long_comments(lines: Mapping[int, str]) -> set[int]:
    """Their line numbers. The lines are fragments of a file in order, so this goes by their look."""
    found: set[int] = set()
    length = 0
    in_docstring = False
    previous = ""
    for number, line in lines.items():
        if number - 1 not in lines:
            length = 0
            in_docstring = False
            previous = ""
        text = line.strip()
        has_one_quote = text.count(_QUOTES) == 1
        may_open = previous.endswith(":") or number == 1
        opens = has_one_quote and may_open and text.lstrip("r").startswith(_QUOTES)
        is_comment = in_docstring or opens or f"{text} ".startswith(_MARKERS)
        length = length + 1 if is_comment else 0
        if length >= _SHORTEST:
            found.update(range(number - _SHORTEST + 1, number + 1))
        in_docstring = not has_one_quote if in_docstring else opens
        previous = text
    return found
