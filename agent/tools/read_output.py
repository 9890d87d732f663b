"""Pages through, or searches, an output that was shown only in part."""

import asyncio
import re
import subprocess

from agent.code.ripgrep import executable
from agent.core.errors import ToolError
from agent.core.outcome import Outcome, split_lines
from agent.core.tokens import fits, take_lines
from agent.core.traits import Traits
from agent.testing.logs.lines import without_escapes
from agent.tools.base import Declaration, ToolContext, tool

_HANDLE = re.compile(r"([\w-]{1,40})(?:\+(\d{1,12}))?")
_FRAME_TOKENS = 50
_MAX_HITS = 300
_FEW_HITS = 5
_CONTEXT_LINES = 3
_HIT_WIDTH = 240


# Any shortened result may point here, so it answers even where it is not mounted.
@tool(Declaration(Traits("read", "page"), always_answers=True))
async def read_output(context: ToolContext, handle: str, offset: int = 1, pattern: str = "") -> Outcome:
    """A page that ends inside a line is continued by the handle plus "+N", the characters already shown."""
    parsed = _HANDLE.fullmatch(handle.strip(" \"'"))
    output = context.load_output(parsed[1]) if parsed else None
    if parsed is None or output is None:
        raise ToolError(f"No stored output {handle[:40]!r}. Copy the handle from the result that was cut.")
    lines = split_lines(without_escapes(output))
    if not lines:
        return Outcome(("The output is empty.",))
    if offset > len(lines):
        raise ToolError(f"offset {offset} is past the end: the output has {len(lines)} lines.")
    # A negative offset counts from the end.
    start = max(offset if offset >= 0 else len(lines) + offset + 1, 1)
    cap = max(min(3 * context.policy.result_tokens, context.policy.read_tokens) - _FRAME_TOKENS, 10)
    if pattern:
        return Outcome((await asyncio.to_thread(_search, lines, parsed[1], start, pattern, cap),))
    return Outcome((_page(lines, parsed[1], start, int(parsed[2] or 0), cap),))


def _page(lines: list[str], handle: str, start: int, skip: int, cap: int) -> str:
    rest = [lines[start - 1][skip:], *lines[start : start + cap]]
    if shown := take_lines(rest, cap):
        end = start + len(shown) - 1
        more = f'More: read_output(handle="{handle}", offset={end + 1})' if end < len(lines) else None
    else:
        size = min(len(rest[0]), cap * 4)
        while size > 1 and not fits(rest[0][:size], cap):
            size = size * 3 // 4
        end = start
        shown = [rest[0][:size]]
        more = f'The line goes on: read_output(handle="{handle}+{skip + size}", offset={start})'
    return "\n".join([f"lines {start}-{end} of {len(lines)}", *shown, *([more] if more else [])])


def _search(lines: list[str], handle: str, start: int, pattern: str, cap: int) -> str:
    if "\n" in pattern or "\0" in pattern:
        raise ToolError("pattern must be a single line of text.")
    text = "\n".join(lines[start - 1 :]).encode(errors="replace")
    found = _find(text, pattern)
    note = ""
    if not found and (literal := _find(text, pattern, "--fixed-strings")):
        found = literal
        note = " (as plain text)"
    if not found:
        return f"No match in lines {start}-{len(lines)}."
    hits = {number + start - 1: column for number, column in found}
    reach = _CONTEXT_LINES if len(hits) <= _FEW_HITS else 0
    numbers = sorted(
        {n for at in hits for n in range(max(at - reach, start), min(at + reach, len(lines)) + 1)}
    )
    listed = [f"{n}{':' if n in hits else '-'} {_around(lines[n - 1], hits.get(n, 0))}" for n in numbers]
    shown = take_lines(listed, cap) or [listed[0][: cap // 4]]
    header = f"{len(hits)}{'+' * (len(hits) == _MAX_HITS)} matching of {len(lines)} lines{note}"
    if len(shown) < len(listed) or len(hits) == _MAX_HITS:
        shown.append(f"More: the same call with offset={numbers[len(shown) - 1] + 1}")
    return "\n".join([header, *shown])


def _find(text: bytes, pattern: str, *options: str) -> list[tuple[int, int]]:
    """The line and byte of each hit. ripgrep cannot backtrack, and a bad pattern finds nothing."""
    flags = [
        "--no-config",
        "--text",
        "--crlf",
        "--smart-case",
        "--column",
        "--max-columns=1",
        f"-m{_MAX_HITS}",
    ]
    command = [executable(), *flags, *options, f"--regexp={pattern[:2000]}", "-"]
    output = subprocess.run(command, input=text, capture_output=True, check=False).stdout
    return [(int(line), int(column) - 1) for line, column in re.findall(rb"(?m)^(\d+):(\d+):", output)]


def _around(line: str, byte: int) -> str:
    if len(line) <= _HIT_WIDTH:
        return line
    at = len(line.encode(errors="replace")[:byte].decode(errors="ignore"))
    start = max(at - _HIT_WIDTH // 3, 0)
    return "…" * bool(start) + line[start : start + _HIT_WIDTH] + "…" * (start + _HIT_WIDTH < len(line))
