"""The part of a page's text that a model is shown, with the way to the rest."""

import re

from agent.core.clipping import clip
from agent.core.hints import hint
from agent.core.outcome import handle_of, split_lines
from agent.core.tokens import count_tokens, fits, take_lines

_HEADING = re.compile(r"(#{1,4}) +\S")
_FRAME_TOKENS = 60


def excerpt(text: str, start: int, cap: int) -> str:
    """All of it if it fits. Otherwise the lines from index `start`, and the headings of the others."""
    if fits(text, cap):
        return text
    lines = split_lines(text)
    start = min(start, len(lines) - 1)
    room = max(cap - _FRAME_TOKENS, 10)
    headings = _headings(lines)
    shown = take_lines(lines[start:], room * 3 // 4 if headings else room)
    end = start + len(shown)
    if end < len(lines) and not fits(lines[end], room // 2):
        shown.append(lines[end][: max(room // 2 - count_tokens("\n".join(shown)), 0)] + "…")
    offset = end + 1 if end < len(lines) else 1
    more = hint("output_from_line", handle=handle_of(text), offset=offset).text
    last = start + len(shown)
    shown.append(f"[lines {start + 1}-{last} of {len(lines)}. More: {more}, or with a pattern]")
    others = {index: heading for index, heading in headings.items() if not start <= index < end}
    return "\n".join([*shown, *_outline(others, room // 4)])


def _headings(lines: list[str]) -> dict[int, str]:
    headings = {}
    is_code = False
    for index, line in enumerate(lines):
        if line.startswith("```"):
            is_code = not is_code
        elif not is_code and _HEADING.match(line):
            headings[index] = line
    return headings


def _outline(headings: dict[int, str], cap: int) -> list[str]:
    """The deepest levels give way first."""
    rows: list[str] = []
    for too_deep in ("#####", "####", "###"):
        kept = {index: line for index, line in headings.items() if not line.startswith(too_deep)}
        rows = [f"{index + 1}: {clip(line, 60)}" for index, line in kept.items()] or rows
        if fits("\n".join(rows), cap):
            break
    shown = take_lines(rows, cap)
    if not shown:
        return []
    left_out = [f"({len(headings) - len(shown)} more headings)"] if len(shown) < len(headings) else []
    return ["Other sections, by line:", *shown, *left_out]
