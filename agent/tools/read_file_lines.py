"""Exact lines of a file, or the outline of a large one."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby

from agent.code.missing_paths import no_such_file
from agent.code.ranking.pieces import File
from agent.code.source_file import SourceFile, open_source
from agent.code.syntax.outline import entries
from agent.core.errors import ToolError
from agent.core.outcome import Code, Outcome, Part
from agent.core.tokens import count_tokens, fits
from agent.core.traits import Traits
from agent.tools.answers import call, counted
from agent.tools.base import Declaration, ToolContext, tool
from agent.tools.list_files import list_files
from agent.tools.reading import images
from agent.tools.reading.file_outline import outline_text
from agent.tools.reading.large_code import abridged, beside_outline
from agent.workspace.text import as_shown

# A longer line is minified code or data, and is shown only when it is asked for alone.
MAX_LINE_BYTES = 4000
_MAX_LONG_LINES = 3


@tool(Declaration(Traits("read", "read")))
def read_file_lines(
    context: ToolContext,
    path: str,
    start_line: int | None = None,
    end_line: int | None = None,
    encoding: str = "",
) -> Outcome:
    file = context.paths.for_reading(path)
    name = context.paths.name(file)
    policy = context.policy
    if file.is_dir():
        header = f"{name} is a folder."
        policy = policy.model_copy(update={"result_tokens": policy.result_tokens - count_tokens(header) - 1})
        listing = list_files(replace(context, policy=policy), path)
        return replace(listing, parts=(header, *listing.parts))
    if not file.exists():
        if "*" in path:
            return list_files(context, path)
        raise no_such_file(context.paths, path)
    if name.lower().endswith(images.SUFFIXES) and file.is_file():
        return images.look_at(file, name, context.has_vision)
    with open_source(file, name, encoding) as source:
        if not source.line_count:
            context.seen.record(name, source.stored)
            return Outcome((f"{name} is empty.",))
        if start_line is None and end_line is None and policy.outline_large_files:
            text = None if source.data is None else as_shown(source.data)
            if text is None or not fits(text, policy.large_file_tokens):
                return _large_file(context, source, text)
        start, end = _range(source, start_line, end_line)
        outcome = Outcome(_excerpt(context, source, start, end, policy.read_tokens))
        context.workspace.redactor.learn_keys(source.data or b"", outcome.text)
        return outcome


def _range(source: SourceFile, start: int | None, end: int | None) -> tuple[int, int]:
    """Negative numbers count from the end, and 0 is taken for no number."""
    total = source.line_count
    start, end = (line + total + 1 if line < 0 else line for line in (start or 1, end or total))
    if start > total:
        last = call("read_file_lines", path=source.name, start_line=max(1, total - 39))
        raise ToolError(f"{source.name} has only {counted(total, 'line')}. Its end: {last}")
    if end < max(start, 1):
        raise ToolError(f"end_line {end} is before start_line {start}. Both are line numbers, from 1.")
    return max(start, 1), min(end, total)


def _large_file(context: ToolContext, source: SourceFile, text: str | None) -> Outcome:
    file = File(source.name, text or "")
    whole = range(1, len(file.lines) + 1)
    parts = abridged(context, file, whole) or _overview(context, source, file)
    outcome = Outcome(tuple(parts), raw=text)
    if source.data and any(isinstance(part, Code) for part in parts):
        context.seen.record(source.name, source.stored)
        context.workspace.redactor.learn_keys(source.data, outcome.text)
    return outcome


def _overview(context: ToolContext, source: SourceFile, file: File) -> Sequence[Part]:
    policy = context.policy
    outline = entries(file.path, file.text)
    if source.line_count > 3 and (len(outline) > 1 or (outline and outline[0].members)):
        header = f"{file.path}: outline of {source.line_count} lines. Give start_line and end_line for text."
        nearest = beside_outline(context, file, range(1, len(file.lines) + 1))
        return [outline_text(file.path, header, outline, policy.result_tokens), *nearest]
    cap = min(policy.large_file_tokens // 2, policy.read_tokens)
    return _excerpt(context, source, 1, source.line_count, cap)


def _excerpt(context: ToolContext, source: SourceFile, start: int, end: int, cap: int) -> tuple[Part, ...]:
    pieces: list[Part] = []
    long_lines = 0
    for number, (data, length) in zip(range(start, end + 1), source.lines(start), strict=False):
        # Only at the start of the file is U+FEFF a byte-order mark.
        line = as_shown(data) if number == 1 else as_shown(b" " + data)[1:]
        line = line.removesuffix("\n") + "\n"
        is_long = length > len(data) or (length > MAX_LINE_BYTES and start < end) or not fits(line, cap)
        if is_long and pieces and (length <= MAX_LINE_BYTES or long_lines == _MAX_LONG_LINES):
            break
        if is_long:
            long_lines += 1
            pieces.append(_long_line(context, source.name, number, line, length))
        else:
            cap -= count_tokens(line)
            pieces.append(Code(source.name, number, line))
    parts = _merged(pieces, source.line_count)
    if (stop := start + len(pieces)) <= end:
        last = end if end < source.line_count else None
        rest = call(
            "read_file_lines", path=source.name, start_line=stop, end_line=last, encoding=source.encoding
        )
        parts.append(f"{counted(end - stop + 1, 'more line')}: {rest}")
    if source.data is None:
        context.seen.forget(source.name)
    elif any(isinstance(part, Code) for part in parts):
        context.seen.record(source.name, source.stored)
    return tuple(parts)


def _long_line(context: ToolContext, name: str, number: int, line: str, length: int) -> str:
    cap = context.policy.read_tokens
    if length <= 8 * cap and fits(line, cap):
        rest = "Whole: " + call("read_file_lines", path=name, start_line=number, end_line=number)
    else:
        rest = "To see around a word: " + call("search_text", pattern="<word>", path=name)
    # Redacted before the cut, since half a secret is not recognised.
    start = context.workspace.redact(line[:MAX_LINE_BYTES])[:100].strip()
    return f"{name}:{number} is one line of {length:,} bytes: {start}…\n{rest}"


def _merged(pieces: list[Part], total: int) -> list[Part]:
    parts: list[Part] = []
    for is_code, group in groupby(pieces, key=lambda piece: isinstance(piece, Code)):
        if not is_code:
            parts += group
            continue
        run = [piece for piece in group if isinstance(piece, Code)]
        parts.append(replace(run[0], text="".join(piece.text for piece in run), label=f"of {total}"))
    return parts
