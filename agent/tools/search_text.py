"""Lines that match a regular expression, grouped by file."""

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import groupby

from agent.code.ripgrep import (
    Match,
    Pattern,
    PatternError,
    count_matches,
    ignored_files_matching,
    matching_lines,
)
from agent.code.scope import find_scope
from agent.code.source_file import open_source, refuse_binary
from agent.core.errors import ToolError
from agent.core.file_kinds import source_first
from agent.core.hints import Hint
from agent.core.outcome import Outcome, Part, handle_of
from agent.core.tokens import fits
from agent.core.traits import Traits
from agent.tools.answers import call, counted, leading, paged
from agent.tools.base import Declaration, ToolContext, tool
from agent.tools.reading.match_context import MOST_CONTEXT_LINES, with_context
from agent.tools.reading.match_views import by_definition, by_file, place

MAX_STORED_MATCHES = 10_000
_MAX_PLACED_MATCHES = 300
_MOST_WITH_CONTEXT = 100
_MAY_BE_A_KEY = re.compile(r"[A-Za-z0-9+/]{40}")


@tool(Declaration(Traits("read", "search", shortens_output=True)))
def search_text(context: ToolContext, pattern: str, path: str = ".", context_lines: int = 0) -> Outcome:
    if not pattern:
        raise ToolError(
            "The pattern is empty. Give a regular expression.", Hint("list_files", "list_files lists files.")
        )
    scope = find_scope(context.paths, path)
    if scope.base.is_file():
        refuse_binary(scope.base, context.paths.name(scope.base))
    invalid = ""
    for attempt, remark in _attempts(pattern):
        try:
            found = count_matches(context.paths, attempt, scope.base)
        except PatternError as error:
            reason = str(error).rpartition("error: ")[2].partition("\n")[0]
            invalid = invalid or f"Not a valid regex ({reason:.100}), so searched as literal text."
            continue
        if counts := {name: count for name, count in found.items() if scope.covers(name)}:
            if context_lines > 0 and sum(counts.values()) <= _MOST_WITH_CONTEXT:
                return _show_passages(context, attempt, counts, invalid or remark, context_lines)
            return show_matches(context, attempt, counts, invalid or remark, MAX_STORED_MATCHES)
    answer = f"No matches. {invalid}".rstrip()
    as_asked = Pattern(pattern, ("--fixed-strings", "--multiline") if invalid else ("--multiline",))
    if ignored := list(filter(scope.covers, ignored_files_matching(context.paths, as_asked, scope.base))):
        answer += f" Ignored files do match; give one as path: {', '.join(ignored[:3])}"
    return Outcome((answer,))


def _show_passages(
    context: ToolContext, pattern: Pattern, counts: dict[str, int], remark: str, reach: int
) -> Outcome:
    files = sorted(counts, key=source_first)
    matches = matching_lines(context.paths, pattern, files, _MOST_WITH_CONTEXT, context.workspace.redact)
    cap = min(context.policy.large_file_tokens, context.policy.read_tokens)
    passages, left_over = with_context(context, matches, min(reach, MOST_CONTEXT_LINES), cap)
    parts: list[Part] = [remark, *passages] if remark else [*passages]
    if left_over:
        _learn_keys(context, left_over)
        lines = ["With no room for context:", *by_file([(match, None) for match in left_over])]
        rest = paged(lines, context.policy.search_tokens)
        return Outcome((*parts, *rest.parts), raw=rest.raw)
    return Outcome(tuple(parts))


def _attempts(pattern: str) -> Iterator[tuple[Pattern, str]]:
    """What was asked, then what was probably meant: another search costs far less than another turn."""
    lines = ("--multiline",) if "\n" in pattern or "\\n" in pattern else ()
    yield Pattern(pattern, lines), ""
    if re.search(r"[\\.+*?()|\[\]{}^$]", pattern):
        yield Pattern(pattern, ("--fixed-strings", *lines)), "No regex matches; as literal text:"
    if "\\|" in pattern:
        yield Pattern(pattern.replace("\\|", "|"), lines), "No matches; with \\| read as |:"
    yield Pattern(pattern, ("--ignore-case", *lines)), "No matches; ignoring case:"


def show_matches(
    context: ToolContext, pattern: Pattern, counts: dict[str, int], remark: str, kept: int
) -> Outcome:
    files = sorted(counts, key=source_first)
    total = sum(counts.values())
    matches = matching_lines(context.paths, pattern, files, kept, context.workspace.redact)
    _learn_keys(context, matches)
    head = [remark] if remark else []
    plain = [f"{match.path}:{match.line}:{match.text}" for match in matches]
    if total > kept:
        plain.append(f"{total - len(matches)} more were not kept. Narrow the pattern or the path.")
    raw = "\n".join(plain)
    if not context.policy.compact_tool_result:
        return Outcome((*head, raw))
    which = "All lines" if total <= kept else f"The first {kept}"
    note = (
        f"{counted(total, 'matching line')} in {counted(len(files), 'file')}. "
        f"{which}: {call('read_output', handle=handle_of(raw))}"
    )
    cap = context.policy.search_tokens
    for lines, view_cap in _views(context, matches, counts, note):
        if fits(text := "\n".join([*head, *lines]), view_cap):
            return Outcome((text,), raw=raw)
    tally = [f"{name} ({counts[name]})" for name in files]
    # With few files, their counts say little, and there is room for the first lines too.
    sample = list(by_file([(match, None) for match in matches[:10]]))
    lines = list(leading([*head, *tally, *sample], cap, beside=note))
    return Outcome(("\n".join([*lines, note]),), raw=raw)


def _learn_keys(context: ToolContext, matches: list[Match]) -> None:
    for name, found in groupby(matches, key=lambda match: match.path):
        if _MAY_BE_A_KEY.search(excerpt := "\n".join(match.text for match in found)):
            with suppress(ToolError), open_source(context.paths.for_reading(name), name) as source:
                context.workspace.redactor.learn_keys(source.stored, excerpt)


def _views(
    context: ToolContext, matches: list[Match], counts: dict[str, int], note: str
) -> Iterator[tuple[list[str], int]]:
    """From the most telling to the briefest, each with the tokens that it may take."""
    policy = context.policy
    cap = policy.search_tokens
    if len(matches) <= _MAX_PLACED_MATCHES:
        placed = place(context.paths, matches)
        yield list(by_file(placed)), cap
        # Counts in place of a few dozen lines only lead to another search.
        is_few = len(matches) <= policy.listed_matches
        yield list(by_file([(match, None) for match in matches])), cap * (3 if is_few else 1)
        for few in (3, 1, 0):
            yield [*by_definition(placed, few), note], cap
    firsts = {match.path: match for match in reversed(matches)}
    if 3 < len(firsts) == len(counts):
        samples = reversed(firsts.values())
        lines = [f"{each.path} ({counts[each.path]}) {each.line}:{each.text.strip()}" for each in samples]
        yield [*lines, note], cap
