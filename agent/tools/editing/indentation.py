"""Turns the indentation that a model sent into that of the file."""

from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

_TAB = 4
_STEPS = (2, 3, 4, 8)


def indent_of(line: str) -> str:
    return line[: len(line) - len(line.lstrip(" \t"))]


def _width(indent: str) -> int:
    return len(indent.expandtabs(_TAB))


def translate_indents(
    old: Sequence[str], new: Sequence[str], real: Sequence[str], nearby: Sequence[str]
) -> list[str] | None:
    """The indents for the lines of `new`, given that `old` stood for `real`. No line is blank.

    None if `old` is nested differently from the file, which leaves the model's meaning open.
    """
    quoted = [indent_of(line) for line in old]
    sent = [indent_of(line) for line in new]
    actual = [indent_of(line) for line in real]
    if not sent:
        return []
    # A quotation often starts at the first word of its first line.
    if not quoted[0] and len(quoted) > 1 and quoted[1:] == actual[1:]:
        return [sent[0] or actual[0], *sent[1:]]
    if sent[0] == actual[0] != quoted[0] and min(sent, key=_width) == min(actual, key=_width):
        return sent
    known = dict(zip(map(_width, quoted), actual, strict=True))
    if any(_width(known[_width(q)]) != _width(a) for q, a in zip(quoted, actual, strict=True)):
        return None
    if any(_width(known[a]) >= _width(known[b]) for a, b in pairwise(sorted(known))):
        return None

    unit = _unit_of(real) if "\t" in "".join(actual) else _unit_of(nearby)
    step = _sent_step([*quoted, *sent], known, unit)
    translated = {}
    for width in set(map(_width, sent)):
        base = max((other for other in known if other <= width), default=min(known))
        levels, spaces = divmod(width - base, step)
        if levels >= 0:
            # Levels go in front, since tabs come before any spaces that align.
            translated[width] = unit * levels + known[base] + " " * spaces
        elif known[base].startswith(unit * -levels):
            translated[width] = known[base].removeprefix(unit * -levels) + " " * spaces
        else:
            return None
    return [translated[_width(indent)] for indent in sent]


def moved_to(indent: str, lines: list[str], file_lines: Sequence[str]) -> list[str]:
    """A block of code with its first line at `indent`, in the tabs or spaces that the file uses."""
    filled = [line for line in lines if line.strip()]
    if not filled:
        return lines
    unit = _unit_of([line for line in file_lines if line.strip()])
    own = indent_of(filled[0])
    if indent and not own and _lacks_only_first_indent(filled, indent, unit):
        return [indent + lines[0], *lines[1:]]
    mixes_styles = (unit == "\t") != (_unit_of(filled) == "\t")
    if own == indent or not mixes_styles:
        return [
            indent + line[len(own) :] if line.strip() and line.startswith(own) else line for line in lines
        ]
    indents = translate_indents(filled[:1], filled, [indent + "x"], file_lines)
    if indents is None:
        return lines
    remaining = iter(indents)
    return [next(remaining) + line.lstrip(" \t") if line.strip() else line for line in lines]


def _lacks_only_first_indent(lines: list[str], indent: str, unit: str) -> bool:
    """Models often start at the first word, and indent the other lines for their place in the file."""
    if len(lines) < 2 or not all(line.startswith(indent) for line in lines[1:]):
        return False
    if lines[0].startswith(("@", "#", "/")) or lines[-1].strip() in ("}", "};", "},", "end"):
        return True
    return all(line.startswith(indent + unit) for line in lines[1:] if not line.lstrip().startswith(")"))


def _unit_of(lines: Sequence[str]) -> str:
    """One level of these lines' indentation."""
    indents = [indent_of(line) for line in lines]
    if sum(indent.startswith("\t") for indent in indents) * 2 > sum(map(bool, indents)):
        return "\t"
    steps = Counter(len(b) - len(a) for a, b in pairwise(indents) if len(b) - len(a) in _STEPS)
    return " " * (steps.most_common(1)[0][0] if steps else _TAB)


def _sent_step(indents: list[str], known: dict[int, str], unit: str) -> int:
    """The width of one level as the model writes it."""
    step = min((b - a for a, b in pairwise(sorted(set(map(_width, indents))))), default=_TAB)
    if any("\t" in indent for indent in indents):
        return _TAB
    if unit == "\t":
        as_wide = any("\t" in real and width == _width(real) for width, real in known.items())
        return step if step in _STEPS and not as_wide else _TAB
    only_shifted = len(known) > 1 and len({_width(real) - width for width, real in known.items()}) == 1
    # Any other step is more likely an alignment than a level.
    return step if step in (2, 4) and not only_shifted else len(unit)
