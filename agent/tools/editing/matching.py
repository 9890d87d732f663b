"""Finds the one place that an edit means: exactly, or else apart from whitespace."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice

from agent.core.errors import ToolError
from agent.core.outcome import split_lines
from agent.tools.editing.differences import changed_runs, kept_items
from agent.tools.editing.edits import Edit, Hunk, Insertion
from agent.tools.editing.indentation import translate_indents
from agent.tools.editing.raw_bytes import Replacement

_LISTED = 8
_NEARBY = 200


@dataclass(frozen=True)
class Match:
    """Where an edit lands, and what it puts there."""

    replacement: Replacement
    loose: bool = False
    """The edit's whitespace differed from the file's."""
    remark: str = ""
    """What the model should know of how its edit was read."""


class PlaceError(ToolError):
    """A refusal that concerns certain lines of the file, which are worth showing."""

    def __init__(self, message: str, lines: Sequence[range]):
        super().__init__(message)
        self.lines = lines
        """Indexes, from 0."""


def match_text(text: str, edit: Edit, breaks: Callable[[str], bool]) -> Match | None:
    """`breaks` says whether a new text for the file would bring a syntax error."""
    starts = list(islice(occurrences(text, edit.old), _LISTED + 1))
    if not starts:
        return _match_loosely(text, edit, [edit.line - 1] if edit.line else ())
    start = starts[0] if len(starts) == 1 else _start_on_line(text, edit)
    if start is None:
        raise ambiguous(edit, [text.count("\n", 0, at) for at in starts])
    exact = Replacement(start, start + len(edit.old), edit.new)
    shifted = _shifted(text, edit, exact)
    if shifted is None:
        return Match(exact)
    # Leaving out the whole indent may be meant, if the further lines of `new` allow for it.
    is_mistaken = edit.old[0] in " \t" or not edit.new
    likely = Match(shifted, loose=True) if is_mistaken else Match(exact)
    other = Match(exact) if is_mistaken else Match(shifted, loose=True)
    if breaks(likely.replacement.applied_to(text)) and not breaks(other.replacement.applied_to(text)):
        return other
    return likely


def match_hunk(text: str, hunk: Hunk, expected: Collection[int]) -> Match | None:
    """`expected` holds the indexes of lines at which its header may be taken to put it."""
    unended = bool(text) and not text.endswith("\n")
    padded = text + "\n" * unended
    match = _match_lines(padded, hunk, expected) or _match_loosely(padded, hunk, expected)
    if match is None or match.replacement.end < len(padded):
        return match
    start = match.replacement.start
    new = match.replacement.text
    if start > len(text):
        start = len(text)
        new = f"\n{new}"
    if hunk.final_newline is False or (unended and not hunk.final_newline):
        new = new.removesuffix("\n")
    return replace(match, replacement=Replacement(start, len(text), new))


def _start_on_line(text: str, edit: Edit) -> int | None:
    """Where `old` starts on the line that the edit names, if it does so once."""
    lines = split_lines(text)
    if not (edit.line and 0 < edit.line <= len(lines)):
        return None
    first = line_offset(lines, edit.line - 1)
    reach = text[first : first + len(lines[edit.line - 1]) + len(edit.old)]
    starts = list(islice(occurrences(reach, edit.old), 2))
    return first + starts[0] if len(starts) == 1 else None


def _match_lines(text: str, hunk: Hunk, expected: Collection[int]) -> Match | None:
    lines = split_lines(text)
    old = split_lines(hunk.old)
    if old:
        first = _only_place(hunk, lines, old, range(len(lines)), expected)
    else:
        first = next((index for index in expected if 0 <= index <= len(lines)), None if lines else 0)
        if first is None:
            raise ToolError("A hunk only adds lines and does not say where. Give it a line of context.")
    if first is None:
        return None
    start = line_offset(lines, first)
    return Match(Replacement(start, start + len(hunk.old), hunk.new))


def _match_loosely(text: str, edit: Edit, expected: Collection[int]) -> Match | None:
    lines = split_lines(text)
    old = split_lines(edit.old)
    places = _filled(lines)
    quoted = _filled(old)
    if not quoted:
        return None
    expected = [index + quoted[0] for index in expected]
    first = _only_place(edit, _squeezed(lines), _squeezed(old), places, expected)
    if first is None:
        return None
    replacement = _refit(text, lines, places[first : first + len(quoted)], edit)
    return Match(replacement, loose=True) if replacement else None


def loose_lines(text: str, edit: Edit) -> range | None:
    """The indexes of the lines that `old` quotes whole, apart from whitespace."""
    lines = split_lines(text)
    places = _filled(lines)
    wanted = _squeezed(split_lines(edit.old))
    first = _only_place(edit, _squeezed(lines), wanted, places, ())
    return None if first is None else range(places[first], places[first + len(wanted) - 1] + 1)


def _squeezed(lines: list[str]) -> list[str]:
    return [" ".join(line.split()) for line in lines if line.strip()]


def _only_place(
    edit: Edit, lines: list[str], wanted: list[str], places: Sequence[int], expected: Collection[int]
) -> int | None:
    """Where `wanted` starts in `lines`, each of which is at one of `places` in the file."""
    haystack = "\n".join(["", *lines, ""])
    needle = "\n".join(["", *wanted, ""])
    found = [haystack.count("\n", 0, at) for at in islice(occurrences(haystack, needle), _LISTED + 1)]
    if len(found) < 2:
        return found[0] if found else None
    for index in (places.index(place) for place in expected if place in places):
        if lines[index : index + len(wanted)] == wanted:
            return index
    raise ambiguous(edit, [places[index] for index in found])


def occurrences(text: str, wanted: str) -> Iterator[int]:
    """Overlapping ones too: either could be the one meant."""
    position = -1
    while (position := text.find(wanted, position + 1)) >= 0:
        yield position


def ambiguous(edit: Edit, indexes: list[int]) -> ToolError:
    numbers = list(dict.fromkeys(str(index + 1) for index in indexes[:_LISTED]))
    where = f"line{'s' * (len(numbers) > 1)} {', '.join(numbers)}{' and on' * (len(indexes) > _LISTED)}"
    return PlaceError(
        f"{subject(edit)} occurs more than once in {edit.path}, at {where}. "
        "Include more of the text around the one you mean.",
        [range(max(index - 1, 0), index + 2) for index in indexes],
    )


def subject(edit: Edit) -> str:
    if isinstance(edit, Insertion):
        return "after" if edit.after else "before"
    return "The hunk" if isinstance(edit, Hunk) else "old"


def _shifted(text: str, edit: Edit, exact: Replacement) -> Replacement | None:
    """The other reading of a line that was quoted without all of its indent, and becomes several or none."""
    margin = text[text.rfind("\n", 0, exact.start) + 1 : exact.start]
    regrouped = len(_filled(split_lines(edit.new))) > 1 or (not edit.new and edit.old.endswith("\n"))
    if not (margin.isspace() and regrouped and _filled(split_lines(edit.old)) == [0]):
        return None
    lines = split_lines(text)
    index = text.count("\n", 0, exact.start)
    return _refit(text, lines, [index], edit) if lines[index].strip() == edit.old.strip() else None


def _refit(text: str, lines: list[str], places: list[int], edit: Edit) -> Replacement | None:
    """`new` in the file's style, where `places` are the lines that the filled lines of `old` matched."""
    old = _spaced(split_lines(edit.old))
    new = _spaced(split_lines(edit.new))
    first = places[0]
    end = places[-1] + 1
    while first > max(0, places[0] - len(old[0][0])) and not lines[first - 1].strip():
        first -= 1
    while end < min(len(lines), places[-1] + 1 + len(old[-1][0])) and not lines[end].strip():
        end += 1
    real = _spaced(lines[first:end])
    quoted = [line for _, line in old[:-1]]
    sent = [line for _, line in new[:-1]]
    actual = [line for _, line in real[:-1]]
    nearby = [line for line in lines[max(0, first - _NEARBY) : end + _NEARBY] if line.strip()]
    indents = translate_indents(quoted, sent, actual, nearby)
    if indents is None:
        return None

    # What the model left as it quoted it stays as the file has it.
    kept = kept_items(quoted, sent)
    counterparts = {run.new_start: run.old_start for run in changed_runs(quoted, sent)}
    counterparts |= {len(sent): len(quoted)} | kept
    written: list[str] = []
    for index, (blanks, line) in enumerate(new):
        counterpart = counterparts.get(index)
        if counterpart is not None and len(old[counterpart][0]) == len(blanks):
            written += real[counterpart][0]
        else:
            written += [""] * len(blanks)
        if index in kept:
            written.append(actual[kept[index]])
        elif line:
            written.append(indents[index] + line.lstrip(" \t"))
    stop = line_offset(lines, end)
    block = "".join(f"{line}\n" for line in written)
    if stop > len(text):
        stop = len(text)
        block = block.removesuffix("\n")
    return Replacement(line_offset(lines, first), stop, block)


def _spaced(lines: list[str]) -> list[tuple[list[str], str]]:
    """Each filled line after the blank lines above it, and lastly the blank lines at the end."""
    filled = _filled(lines)
    return [
        (lines[above + 1 : index], lines[index] if index < len(lines) else "")
        for above, index in zip([-1, *filled], [*filled, len(lines)], strict=True)
    ]


def _filled(lines: list[str]) -> list[int]:
    return [index for index, line in enumerate(lines) if line.strip()]


def line_offset(lines: list[str], index: int) -> int:
    return sum(map(len, lines[:index])) + index
