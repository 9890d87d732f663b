"""Finds a definition by its name, and replaces it."""

import re
from difflib import get_close_matches

from agent.code.syntax.definitions import Definition, definitions
from agent.code.syntax.errors import unparsed_lines
from agent.code.syntax.languages import language_of
from agent.core.errors import ToolError
from agent.core.outcome import split_lines
from agent.tools.editing.edits import Redefinition
from agent.tools.editing.line_blocks import block_at, replace_lines
from agent.tools.editing.matching import Match, PlaceError
from agent.tools.editing.prefaces import preface_at

_KEYWORD = re.compile(r"^(?:async +)?(?:def|class|function|func|fn) +")
_LISTED = 8
_CANDIDATE_LINES = 3


def definitions_named(name: str, text: str, symbol: str) -> list[Definition]:
    """A full name wins. Failing that, `method` stands for `Class.method`."""
    wanted = re.sub(r"::|(?<=\w)#", ".", symbol)
    known = definitions(name, text)
    exact = [found for found in known if found.qualname == wanted]
    return exact or [found for found in known if found.qualname.endswith(f".{wanted}")]


def several_definitions(symbol: str, candidates: list[Definition]) -> PlaceError:
    places = ", ".join(f"{found.qualname} at line {found.start}" for found in candidates[:_LISTED])
    return PlaceError(
        f"{symbol} is defined more than once: {places}. Give its full name, or quote its text.",
        [range(found.start - 1, min(found.end, found.start - 1 + _CANDIDATE_LINES)) for found in candidates],
    )


def match_definition(name: str, text: str, edit: Redefinition) -> Match:
    definition = _only_definition(name, text, _KEYWORD.sub("", edit.old).removesuffix("()"))
    lines = split_lines(text)
    first = definition.start - 1
    _refuse_shared_lines(name, text, definition)
    _refuse_unclear_end(name, text, definition)
    if not edit.new.strip():
        return Match(replace_lines(text, _with_gap(lines, first, definition.end), []))
    block = block_at(name, lines, first, edit.new)
    whole = replace_lines(text, range(first, definition.end), block)
    # Comments and decorators that the model did not write again are far more often forgotten than unwanted.
    old_preface = preface_at(name, text, first)
    new_preface = preface_at(name, whole.applied_to(text), first)
    if new_preface.comment_lines:
        return Match(whole)
    kept_lines = old_preface.comment_lines if new_preface.all_lines else old_preface.all_lines
    remark = f"Kept the decorators of {definition.name}" if kept_lines > old_preface.comment_lines else ""
    return Match(replace_lines(text, range(first + kept_lines, definition.end), block), remark=remark)


def _only_definition(name: str, text: str, symbol: str) -> Definition:
    if language_of(name) is None:
        raise ToolError(f"Definitions cannot be found in a file such as {name}. Give old.")
    candidates = definitions_named(name, text, symbol)
    if len(candidates) > 1:
        raise several_definitions(symbol, candidates)
    if candidates:
        return candidates[0]
    alike = get_close_matches(symbol, {found.qualname for found in definitions(name, text)})
    advice = f" It has {', '.join(alike)}." if alike else ""
    raise ToolError(f"{name} does not define {symbol:.80}.{advice}")


def _refuse_shared_lines(name: str, text: str, definition: Definition) -> None:
    """Whole lines are replaced, which would take a neighbour on the same line with them."""
    for other in definitions(name, text):
        if other is definition or definition.contains(other):
            continue
        if other.contains(definition):
            shares_line = other.start == definition.start
        else:
            shares_line = other.start <= definition.end and definition.start <= other.end
        if shares_line:
            raise ToolError(f"{definition.name} shares a line with {other.name}. Give old.")


def _refuse_unclear_end(name: str, text: str, definition: Definition) -> None:
    """After a syntax error, a parser may end a definition early, or take in the ones that follow."""
    lines = split_lines(text)
    following = (number for number in range(definition.end + 1, len(lines) + 1) if lines[number - 1].strip())
    last = next(following, len(lines))
    if any(definition.start <= line <= last for line in unparsed_lines(name, text)):
        raise ToolError(f"{definition.name} does not parse, so its end is unclear. Give old.")


def _with_gap(lines: list[str], first: int, end: int) -> range:
    """The lines of a definition, and the narrower of the blank gaps around it."""
    above = first
    while above > 0 and not lines[above - 1].strip():
        above -= 1
    below = end
    while below < len(lines) and not lines[below].strip():
        below += 1
    is_last = below == len(lines) or lines[below].strip() in ("}", "};", "end")
    if is_last or 0 < first - above < below - end:
        return range(above, end)
    opens_its_block = first == 0 or lines[first].startswith((" ", "\t"))
    return range(first, below if above < first or opens_its_block else end)
