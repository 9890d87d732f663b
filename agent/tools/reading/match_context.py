"""A search's matches with the lines around them, as exact code that an edit can quote."""

from itertools import groupby

from agent.code.ripgrep import Match
from agent.code.source_file import open_source
from agent.core.outcome import Code, split_lines
from agent.core.tokens import count_tokens
from agent.tools.base import ToolContext
from agent.workspace.text import as_shown

MOST_CONTEXT_LINES = 100
_LONGEST_LINE = 1000


def with_context(
    context: ToolContext, matches: list[Match], reach: int, cap: int
) -> tuple[list[Code], list[Match]]:
    """The passages that fit in `cap` tokens, and the matches that are in none of them."""
    passages: list[Code] = []
    left_over: list[Match] = []
    for name, in_file in groupby(matches, key=lambda match: match.path):
        if left_over:
            left_over += in_file
            continue
        with open_source(context.paths.for_reading(name), name) as source:
            data = source.data or b""
        lines = split_lines(as_shown(data))
        for group in _near_one_another(list(in_file), reach):
            start = max(group[0].line - reach, 1)
            shown = lines[start - 1 : group[-1].line + reach]
            code = Code(name, start, "".join(line + "\n" for line in shown))
            is_readable = bool(shown) and max(map(len, shown)) <= _LONGEST_LINE
            if is_readable and (tokens := count_tokens(str(code))) <= cap:
                cap -= tokens
                passages.append(code)
                context.seen.record(name, source.stored)
                context.workspace.redactor.learn_keys(data, code.text)
            else:
                left_over += group
    return passages, left_over


def _near_one_another(matches: list[Match], reach: int) -> list[list[Match]]:
    groups: list[list[Match]] = []
    for match in matches:
        if groups and match.line - groups[-1][-1].line <= 2 * reach + 1:
            groups[-1].append(match)
        else:
            groups.append([match])
    return groups
