"""Where statements begin and end, so that no code is shown or replaced from the middle of one."""

import re

from agent.code.ranking.pieces import File, without_strings
from agent.tools.editing.indentation import indent_of

_FARTHEST = 12
_RAISING = re.compile(r"\s*(raise|throw|panic)\b")
_CONDITION = re.compile(r"[\s}]*(if|elif|else if)\b")


def statement_at(file: File, line: int) -> range:
    """The lines that open brackets join to this one. Of a compound statement, that is its head."""
    for start in range(max(line - _FARTHEST, 1), line + 1):
        end = _closing_line(file, start)
        if end >= line:
            return range(start, end + 1)
    return range(line, line + 1)


def guard_of_error(file: File, line: int) -> range:
    """The condition under which this line raises an error on purpose. Empty for any other line."""
    start = statement_at(file, line)[0]
    if not 0 < start <= len(file.lines) or not _RAISING.match(file.lines[start - 1]):
        return range(0)
    depth = len(indent_of(file.lines[start - 1]))
    for number in reversed(range(max(start - _FARTHEST, 1), start)):
        text = file.lines[number - 1]
        if text.strip() and len(indent_of(text)) < depth:
            head = statement_at(file, number)
            return head if _CONDITION.match(file.lines[head[0] - 1]) else range(0)
    return range(0)


def _closing_line(file: File, start: int) -> int:
    """`start` itself if its brackets do not close soon, or if they hold a block in braces."""
    depth = 0
    for number, line in enumerate(file.lines[start - 1 : start + _FARTHEST], start):
        code = without_strings(line).rstrip()
        depth += sum(map(code.count, "([")) - sum(map(code.count, ")]"))
        if depth <= 0:
            return number
        if code.endswith("{"):
            break
    return start
