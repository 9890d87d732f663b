"""A definition by name, with its code and uses; or the outline of a file."""

import re
from dataclasses import replace
from difflib import get_close_matches

from agent.code.ripgrep import Pattern, matching_lines, matching_words
from agent.code.scope import Scope, find_scope
from agent.code.source_file import open_source
from agent.code.symbol_lookup import Hit, Lookup, Symbol, look_up
from agent.code.syntax.definitions import CALLABLES, definitions
from agent.code.syntax.languages import language_of
from agent.code.syntax.outline import code_entries, entries
from agent.core.errors import ToolError
from agent.core.file_kinds import source_first
from agent.core.hints import Hint
from agent.core.outcome import Outcome, Part, split_lines
from agent.core.tokens import count_tokens, fits, take_lines
from agent.core.traits import Traits
from agent.tools.answers import call, counted, leading, paged
from agent.tools.base import Declaration, ToolContext, tool
from agent.tools.list_files import list_files
from agent.tools.read_file_lines import read_file_lines
from agent.tools.reading.file_outline import outline_text
from agent.tools.reading.match_views import by_file
from agent.tools.search_text import show_matches
from agent.workspace.text import as_shown

_USES_SHOWN = 6
_CODE_SHOWN = 3
_MENTIONS_KEPT = 1000
_UNPARSED_TOKENS = 100
# Past this, a few lines that hold the name are mostly about its namesakes.
_COMMON_MENTIONS = 300


@tool(Declaration(Traits("read", "lookup")))
def search_symbol(context: ToolContext, name: str = "", path: str = "") -> Outcome:
    if not (name.strip() or path):
        raise ToolError("Give a name to find, such as Class.method, or a path to outline.")
    scope = find_scope(context.paths, path)
    if not name.strip():
        return _file_outline(context, scope) if scope.base.is_file() else list_files(context, path)
    symbol = Symbol.parse(name)
    if not symbol.name:
        raise ToolError(
            f"{name:.80} is not a name. Give Name or Class.method.",
            Hint("search_text", "For other text, use search_text."),
        )
    lookup, remarks = look_up(context.paths, symbol, scope), []
    if symbol.owners and lookup.mentions and not lookup.hits:
        # It may be inherited, or reached through a variable.
        lookup = look_up(context.paths, replace(symbol, owners=()), scope)
        remarks.append(f"{symbol.owners[-1]} does not define {symbol.name}. Elsewhere:")
    if not lookup.hits:
        return _miss(context, symbol, scope, lookup)
    main = [hit for hit in lookup.hits if not hit.is_secondary] or lookup.hits
    # A stand-in among the tests, or a vendored copy, is no rival to the project's own definition.
    rivals = [hit for hit in main if source_first(hit.path)[:2] == source_first(main[0].path)[:2]]
    if len(rivals) > 1 or lookup.unparsed:
        return _several(context, symbol, lookup, remarks)
    others = [f"Also {_title(hit)}" for hit in lookup.hits if hit is not main[0]]
    return _single(context, main[0], lookup, remarks, others, path)


def _title(hit: Hit) -> str:
    found = hit.definition
    return f"{hit.path}:{found.start}-{found.end} {found.kind} {found.qualname}"


def _file_outline(context: ToolContext, scope: Scope) -> Outcome:
    name = context.paths.name(scope.base)
    with open_source(scope.base, name) as source:
        text = as_shown(source.data or b"")
    if not (outline := entries(name, text)):
        return read_file_lines(context, name)
    header = f"{name}: outline of {counted(source.line_count, 'line')}"
    return Outcome((outline_text(name, header, outline, context.policy.result_tokens),), raw=text)


def _code(context: ToolContext, hit: Hit, cap: int) -> list[Part]:
    code, found = hit.code, hit.definition
    context.seen.record(hit.path, hit.data)
    code = replace(code, label=found.qualname if found.qualname != found.name else "")
    if fits(code.text, cap):
        return [code]
    lines = take_lines((f"{line}\n" for line in split_lines(code.text)), cap)
    rest = call("read_file_lines", path=hit.path, start_line=found.start + len(lines), end_line=found.end)
    head = replace(code, text="".join(lines)) if lines else _title(hit)
    return [head, f"{counted(code.end - code.start + 1 - len(lines), 'more line')}: {rest}"]


def _single(
    context: ToolContext, hit: Hit, lookup: Lookup, remarks: list[str], others: list[str], path: str
) -> Outcome:
    policy, code = context.policy, hit.code
    small = min(policy.large_file_tokens, policy.read_tokens)
    if len(others) > _USES_SHOWN:
        rest = call("search_text", pattern=hit.definition.name, path=path)
        others = [*others[:_USES_SHOWN], f"{len(others) - _USES_SHOWN} more: {rest}"]
    notes = leading([*others, *_uses(context, hit, lookup, path)], policy.result_tokens * 2 // 3)
    if policy.outline_large_files and hit.definition.kind not in CALLABLES and not fits(code.text, small):
        members = filter(hit.definition.contains, definitions(hit.path, as_shown(hit.data)))
        if outline := code_entries([replace(each, qualname=_within(hit, each.qualname)) for each in members]):
            header = f"{_title(hit)}, outline"
            cap = policy.result_tokens - count_tokens("\n".join([*remarks, *notes])) - 2
            return Outcome((*remarks, outline_text(hit.path, header, outline, cap), *notes), raw=code.text)
    cap = small if policy.outline_large_files else policy.read_tokens
    return Outcome((*remarks, *_code(context, hit, cap), *notes))


def _within(hit: Hit, qualname: str) -> str:
    return qualname.removeprefix(f"{hit.definition.qualname}.")


def _uses(context: ToolContext, hit: Hit, lookup: Lookup, path: str) -> list[str]:
    """Other lines that hold the name: from its own file and other source first."""
    name = hit.definition.name
    files = sorted(
        lookup.mentions, key=lambda file: (file != hit.path, not language_of(file), source_first(file))
    )
    limit = lookup.mentions[hit.path] + len(lookup.hits) + _USES_SHOWN
    matches = matching_lines(
        context.paths, Pattern.word(name), files[:limit], limit, context.workspace.redact
    )
    spans = [(each.path, range(each.definition.start, each.definition.end + 1)) for each in lookup.hits]
    uses = [m for m in matches if not any(m.path == file and m.line in lines for file, lines in spans)]
    total = sum(lookup.mentions.values()) - (len(matches) - len(uses))
    if not total:
        return [f"Not used elsewhere{f' in {path}' if path else ''}."]
    if total > _COMMON_MENTIONS:
        return [f"{total} other lines hold the name: {call('search_text', pattern=name, path=path)}"]
    shown = uses[:_USES_SHOWN]
    header = "Uses:"
    if total > len(shown):
        header = f"Uses, {len(shown)} of {total} ({call('search_text', pattern=name, path=path)}):"
    return [header, *by_file([(match, None) for match in shown])]


def _several(context: ToolContext, symbol: Symbol, lookup: Lookup, remarks: list[str]) -> Outcome:
    policy, hits = context.policy, lookup.hits
    if len(hits) <= _CODE_SHOWN and not lookup.unparsed:
        cap = min(policy.large_file_tokens // 2, policy.read_tokens)
        if fits("".join(hit.code.text for hit in hits), cap):
            return Outcome((*remarks, *(part for hit in hits for part in _code(context, hit, cap))))
    lines, cap = [*remarks, *map(_title, hits)], policy.result_tokens
    if lookup.unparsed:
        cap = min(cap, count_tokens("\n".join(lines)) + _UNPARSED_TOKENS)
        narrower = call("search_symbol", name=symbol.name, path="<file>")
        lines.append(f"Perhaps also in {counted(len(lookup.unparsed), 'file')}, for {narrower}:")
        lines += lookup.unparsed
    if not policy.compact_tool_result:
        return Outcome(("\n".join(lines),))
    return paged(lines, cap)


def _miss(context: ToolContext, symbol: Symbol, scope: Scope, lookup: Lookup) -> Outcome:
    if lookup.mentions:
        unparsed = "" if all(map(language_of, lookup.mentions)) else " (some file types have no parser)"
        remark = f"No definition of {symbol.name} found{unparsed}. Text search:"
        return show_matches(context, Pattern.word(symbol.name), lookup.mentions, remark, _MENTIONS_KEPT)
    near = _near_names(context, symbol.name, scope)
    return Outcome((f"No {symbol.name} found." + (f" Near names: {', '.join(near)}" if near else ""),))


def _near_names(context: ToolContext, name: str, scope: Scope) -> list[str]:
    """One slip leaves the start or the end of a name whole, so ripgrep can gather the candidates."""
    letters = re.sub(r"[^a-z0-9]", "", name.lower())[:80]
    if not letters:
        return []
    size = min(max(2, (len(letters) - 1) // 2), 8)
    start, end = ("_?".join(piece) for piece in (letters[:size], letters[-size:]))
    pattern = Pattern(rf"(?-u:\w*(?:\b{start}|{end}\b|{'_?'.join(letters)})\w*)", ("--ignore-case",))
    words = sorted(
        word for word in matching_words(context.paths, pattern, scope.base, 200_000) if len(word) < 80
    )
    spellings: dict[str, list[str]] = {}
    for word in words:
        spellings.setdefault(word.replace("_", "").lower(), []).append(word)
    near = get_close_matches(letters, spellings, n=4, cutoff=0.75)
    near += sorted((key for key in spellings if letters in key and key not in near), key=len)
    return [word for key in near for word in spellings[key]][:5]
