"""Output as a terminal would show it, in blocks of bounded size."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from agent.core.tokens import fits

BLOCK = 1 << 18
LONGEST_LINE = 4000
_ESCAPE = re.compile(r"\x1b(?:\[[0-?]{0,40}[ -/]?[@-~]|\][^\a\x1b\n]{0,2000}(?:\a|\x1b\\)|\([A-Z])?")
# GitHub Actions and Azure; Jenkins; `gh run view --log`, which puts the job and the step first.
_CI_STAMP = re.compile(
    r"\n(?:[^\t\n]{1,100}\t[^\t\n]{1,100}\t)?\ufeff?"
    r"\[?\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d+Z\]? ?(?:##\[error\])?"
)


def pieces(output: str) -> Iterator[str]:
    return (output[at : at + BLOCK] for at in range(0, len(output), BLOCK))


def blocks(stream: Iterable[str]) -> Iterator[list[str]]:
    """Clean lines, one for each line of the stream, so that their numbers hold in the stored output."""
    rest = ""
    for piece in stream:
        whole, newline, rest = (rest + piece).rpartition("\n")
        if len(rest) > BLOCK:
            rest = rest[: BLOCK // 2] + rest[-BLOCK // 2 :]
        if newline:
            yield _clean(whole)
    if rest:
        yield _clean(rest)


def without_escapes(text: str) -> str:
    return _ESCAPE.sub("", text)


def relative_to(root: Path, text: str) -> str:
    """Drops colour, and the root where a path starts with it. Under /app, src/app/a.py must stay whole."""
    prefix = re.escape(f"{root}/")
    # Looking behind after the prefix lets the search skip ahead to it.
    at_start = rf"{prefix}(?<![\w./~)}}\]-]{prefix})"
    return re.sub(at_start, "", without_escapes(text).replace(f"file://{root}/", ""))


def _clean(text: str) -> list[str]:
    text = without_escapes(text.removeprefix("\ufeff"))
    if "Z " in text or "Z]" in text:
        text = _CI_STAMP.sub("\n", "\n" + text)[1:]
    # A carriage return starts the line again, as in a progress bar.
    lines = (line.rstrip().rpartition("\r")[2] for line in text.split("\n"))
    return [line if len(line) <= LONGEST_LINE else shorten(line, LONGEST_LINE) for line in lines]


def shorten(line: str, characters: int) -> str:
    """Keeps both ends: an assertion's two sides, or an error after a long prefix."""
    if len(line) <= characters:
        return line
    tail = characters // 3
    return f"{line[: characters - tail]}[…]{line[len(line) - tail :]}"


def clip(text: str, cap: int) -> str:
    """At most `cap` tokens of the text."""
    characters = len(text)
    clipped = text
    while characters and not fits(clipped, cap):
        characters = min(characters * 4 // 5, max(cap, 0) * 6)
        clipped = shorten(text, characters)
    return clipped if characters else ""
