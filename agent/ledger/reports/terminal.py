"""Writes a report for a terminal."""

from collections.abc import Iterable, Iterator
from itertools import accumulate
from typing import IO

from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from agent.core.display import plain
from agent.ledger.reports.document import FOLD_MARK, PART_COLOURS, Curve, Facts, Remark, Section, Table

_PIPED_WIDTH = 120
_CURVE_ROWS = 8
_EIGHTHS = " ▁▂▃▄▅▆▇█"
_NARROWEST_TEXT = 12


def write_terminal(sections: Iterable[Section], file: IO[str]) -> None:
    console = Console(file=file, width=None if file.isatty() else _PIPED_WIDTH)
    for place, section in enumerate(sections):
        if place:
            console.print()
        if not isinstance(section, Remark) and section.title:
            console.print(Text(plain(section.title), "bold"))
        for line in _lines(section, console):
            line.rstrip()
            console.print(line, soft_wrap=True)


def _lines(section: Section, console: Console) -> Iterator[Text]:
    match section:
        case Remark():
            yield Text(plain(section.text))
        case Facts():
            yield from _facts(section, console)
        case Table():
            yield from _table(section, console.width)
            if section.note:
                yield from Text(section.note, "dim").wrap(console, console.width)
        case Curve():
            yield from _curve(
                section, console.width, coloured=bool(console.color_system and not console.no_color)
            )


def _facts(facts: Facts, console: Console) -> Iterator[Text]:
    margin = max(len(name) for name, _ in facts.pairs) + 2
    for name, value in facts.pairs:
        for at, line in enumerate(Text(plain(value)).wrap(console, max(console.width - margin, 20))):
            yield Text.assemble((("" if at else name).ljust(margin), "dim"), line)


def _table(table: Table, room: int) -> Iterator[Text]:
    """Only the widest column of words gives way to a narrow screen: a cut figure or id would mislead."""
    rows = [[" ".join(plain(cell[:1000]).split()) for cell in row] for row in (table.columns, *table.rows)]
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    loose = max(table.text, key=widths.__getitem__)
    fixed, least = sum(widths) - widths[loose], min(widths[loose], _NARROWEST_TEXT)
    gap = 2 if fixed + least + 2 * (len(widths) - 1) <= room else 1
    left = room - fixed - gap * (len(widths) - 1)
    widths[loose] = min(widths[loose], left if left >= len(table.columns[loose]) else least)
    for place, row in enumerate(rows):
        cells = [Text(cell, overflow="ellipsis") for cell in row]
        for column, cell in enumerate(cells):
            cell.align("left" if column in table.text else "right", widths[column])
        yield Text(" " * gap, "" if place else "dim").join(cells)


def _curve(whole: Curve, room: int, coloured: bool) -> Iterator[Text]:
    peak = max(max(whole.heights), 1)
    margin = len(f"{peak:,}")
    room = max(min(room, 100) - margin - 2, 10)
    curve = whole.thinned(room)
    width = min(room // len(curve.turns), 4)
    bar, gap = max(width - 1, 1), " " * (width > 1)
    tops = [list(accumulate(column)) for column in zip(*curve.parts.values(), strict=True)]
    for row in reversed(range(_CURVE_ROWS)):
        label = f"{peak * (row + 1) // _CURVE_ROWS:,}" if row % 2 else ""
        line = Text.assemble((f"{label:>{margin}} {'┤' if label else '│'}", "dim"))
        for edges in tops:
            eighths = min(max(round((edges[-1] / peak * _CURVE_ROWS - row) * 8), 0), 8)
            middle = (row + eighths / 16) / _CURVE_ROWS * peak
            part = next((name for name, top in zip(curve.parts, edges, strict=True) if top >= middle), "")
            line.append(_EIGHTHS[eighths] * bar + gap, PART_COLOURS.get(part))
        yield line
    axis = "".join((FOLD_MARK if folded else "─").ljust(width, "─") for folded in curve.folded)
    yield Text(f"{0:>{margin}} └{axis}", "dim")
    legend = Text(f"{'':{margin}}  1 to {whole.turns[-1]} ")
    for part, colour in PART_COLOURS.items() if coloured else ():
        legend.append(" ■", colour).append(f" {part}")
    yield legend.append(f" {FOLD_MARK} fold" if any(curve.folded) else "")
