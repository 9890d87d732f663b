"""A definition by name, with its code and uses; or the outline of a file."""

import re
from dataclasses import replace
from itertools import islice

from agent.code.near_names import near_names
from agent.code.neighbours import is_in_docstring, named_constants, true_uses
from agent.code.ranking.pieces import File
from agent.code.ripgrep import Pattern
from agent.code.scope import Scope, find_scope
from agent.code.source_file import open_source
from agent.code.symbol_lookup import Hit, Lookup, Symbol, look_up
from agent.code.syntax.definitions import CALLABLES
from agent.code.syntax.languages import language_of
from agent.code.syntax.outline import code_entries, entries
from agent.core.errors import ToolError
from agent.core.file_kinds import source_first
from agent.core.hints import Hint
from agent.core.outcome import Code, Outcome, Part, split_lines
from agent.core.tokens import count_tokens, fits, take_lines
from agent.core.traits import Traits
from agent.tools.answers import call, counted, leading, paged
from agent.tools.base import Declaration, ToolContext, tool
from agent.tools.list_files import list_files
from agent.tools.read_file_lines import read_file_lines
from agent.tools.reading.file_outline import outline_text
from agent.tools.reading.large_code import abridged, beside_outline
from agent.tools.reading.match_views import by_file
from agent.tools.search_text import show_matches
from agent.workspace.text import as_shown

_USES_SHOWN = 6
_CODE_SHOWN = 3
_MENTIONS_KEPT = 1000
_UNPARSED_TOKENS = 100
# Past this, a few lines that hold the name are mostly about its namesakes.
_COMMON_MENTIONS = 300
_SEVERAL_NAMES = re.compile(r" ?[\w.:$#]+(?:, ?[\w.:$#]+){1,9} ?")


@tool(Declaration(Traits("read", "lookup")))
def search_symbol(context: ToolContext, name: str = "", path: str = "") -> Outcome:
    if not (name.strip() or path):
        raise ToolError("Give a name to find, such as Class.method, or a path to outline.")
    scope = find_scope(context.paths, path)
    if not name.strip():
        return _file_outline(context, scope) if scope.base.is_file() else list_files(context, path)
    if not _SEVERAL_NAMES.fullmatch(name):
        return _answer(context, name, scope, path)
    answers = [_answer(context, each, scope, path) for each in name.split(",")]
    return Outcome(tuple(part for answer in answers for part in answer.parts))


def _answer(context: ToolContext, name: str, scope: Scope, path: str) -> Outcome:
    symbol = Symbol.parse(name)
    if not symbol.name:
        raise ToolError(
            f"{name:.80} is not a name. Give Name or Class.method.",
            Hint("search_text", "For other text, use search_text."),
        )
    lookup = look_up(context.paths, symbol, scope)
    remarks = []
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
    others = [hit for hit in lookup.hits if hit is not main[0]]
    notes = [*_others(others, path), *_uses(context, main[0], lookup, path)]
    notes = list(leading(notes, context.policy.result_tokens * 2 // 3))
    return _single(context, main[0], remarks, notes)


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
    found = hit.definition
    context.seen.record(hit.path, hit.data)
    code = replace(hit.code, label=found.qualname if found.qualname != found.name else "")
    if fits(code.text, cap):
        return [code]
    lines = take_lines((f"{line}\n" for line in split_lines(code.text)), cap)
    rest = call("read_file_lines", path=hit.path, start_line=found.start + len(lines), end_line=found.end)
    head = replace(code, text="".join(lines)) if lines else _title(hit)
    return [head, f"{counted(code.end - code.start + 1 - len(lines), 'more line')}: {rest}"]


def _others(hits: list[Hit], path: str) -> list[str]:
    overloads = [hit for hit in hits if hit.is_overload]
    namesakes = [hit for hit in hits if not hit.is_overload]
    lines = [f"Also {_title(hit)}" for hit in namesakes[:_USES_SHOWN]]
    if len(namesakes) > _USES_SHOWN:
        rest = call("search_text", pattern=hits[0].definition.name, path=path)
        lines.append(f"{len(namesakes) - _USES_SHOWN} more: {rest}")
    if overloads:
        first = overloads[0]
        lines.append(f"{counted(len(overloads), 'overload')} from {first.path}:{first.definition.start}")
    return lines


def _single(context: ToolContext, hit: Hit, remarks: list[str], notes: list[str]) -> Outcome:
    policy = context.policy
    cap = policy.read_tokens
    if policy.outline_large_files:
        cap = min(policy.large_file_tokens, cap)
        is_large_class = hit.definition.kind not in CALLABLES and not fits(hit.code.text, cap)
        spent = count_tokens("\n".join([*remarks, *notes]))
        if is_large_class and (parts := _large_class(context, hit, policy.result_tokens - spent - 2)):
            return Outcome((*remarks, *parts, *notes), raw=hit.code.text)
    constants = named_constants(hit, policy.result_tokens // 2)
    return Outcome((*remarks, *constants, *_code(context, hit, cap), *notes))


def _large_class(context: ToolContext, hit: Hit, outline_tokens: int) -> list[Part]:
    file = File(hit.path, as_shown(hit.data))
    span = range(hit.definition.start, hit.definition.end + 1)
    members = filter(hit.definition.contains, file.definitions)
    outline = code_entries([replace(each, qualname=_within(hit, each.qualname)) for each in members])
    parts = abridged(context, file, span)
    if outline and not parts:
        listing = outline_text(hit.path, f"{_title(hit)}, outline", outline, outline_tokens)
        parts = [listing, *beside_outline(context, file, span)]
    if any(isinstance(part, Code) for part in parts):
        context.seen.record(hit.path, hit.data)
    return parts


def _within(hit: Hit, qualname: str) -> str:
    return qualname.removeprefix(f"{hit.definition.qualname}.")


def _uses(context: ToolContext, hit: Hit, lookup: Lookup, path: str) -> list[str]:
    name = hit.definition.name
    search = call("search_text", pattern=name, path=path)
    own_lines = sum(name in line for each in lookup.hits for line in split_lines(each.code.text))
    mentions = sum(lookup.mentions.values()) - own_lines
    if mentions <= 0:
        return [f"Not used elsewhere{f' in {path}' if path else ''}."]
    uses = []
    if mentions <= _COMMON_MENTIONS:
        candidates = true_uses(context.paths, hit, lookup, context.workspace.redact)
        uses = list(
            islice((use for use in candidates if not is_in_docstring(context.paths, use)), _USES_SHOWN)
        )
    if not uses:
        return [f"The name is on {counted(mentions, 'other line')}: {search}"]
    header = "Uses:" if mentions <= len(uses) else f"Uses, {len(uses)} of {mentions} mentions:"
    return [header, *by_file([(use, None) for use in uses])]


def _several(context: ToolContext, symbol: Symbol, lookup: Lookup, remarks: list[str]) -> Outcome:
    policy = context.policy
    hits = [hit for hit in lookup.hits if not hit.is_overload] or lookup.hits
    if len(hits) <= _CODE_SHOWN and not lookup.unparsed:
        cap = min(policy.large_file_tokens // 2, policy.read_tokens)
        if fits("".join(hit.code.text for hit in hits), cap):
            return Outcome((*remarks, *(part for hit in hits for part in _code(context, hit, cap))))
    lines = [*remarks, *map(_title, hits)]
    cap = policy.result_tokens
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
    near = near_names(context.paths, symbol.name, scope)
    return Outcome((f"No {symbol.name} found." + (f" Near names: {', '.join(near)}" if near else ""),))
