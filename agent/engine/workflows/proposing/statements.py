"""Where statements begin and end, so that no code is shown or replaced from the middle of one."""

from agent.code.ranking.pieces import File, without_strings

_FARTHEST = 12


def statement_at(file: File, line: int) -> range:
    """The lines that open brackets join to this one. Of a compound statement, that is its head."""
    for start in range(max(line - _FARTHEST, 1), line + 1):
        end = _closing_line(file, start)
        if end >= line:
            return range(start, end + 1)
    return range(line, line + 1)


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
