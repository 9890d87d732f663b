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
_LONGEST_CELL = 1000
_WIDEST_CURVE = 100


def write_terminal(sections: Iterable[Section], file: IO[str]) -> None:
    console = Console(file=file, width=None if file.isatty() else _PIPED_WIDTH)
    for place, section in enumerate(sections):
        if place > 0:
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
            coloured = console.color_system is not None and not console.no_color
            yield from _curve(section, console.width, coloured)


def _facts(facts: Facts, console: Console) -> Iterator[Text]:
    margin = max(len(name) for name, _ in facts.pairs) + 2
    width = max(console.width - margin, 20)
    for name, value in facts.pairs:
        label = name
        for line in Text(plain(value)).wrap(console, width):
            yield Text.assemble((label.ljust(margin), "dim"), line)
            label = ""


def _table(table: Table, room: int) -> Iterator[Text]:
    rows = [[_on_one_line(cell) for cell in row] for row in (table.columns, *table.rows)]
    widths, gap = _fit_columns(table, rows, room)
    for place, row in enumerate(rows):
        cells = [Text(cell, overflow="ellipsis") for cell in row]
        for column, cell in enumerate(cells):
            cell.align("left" if column in table.text else "right", widths[column])
        style = "dim" if place == 0 else ""
        yield Text(" " * gap, style).join(cells)


def _on_one_line(cell: str) -> str:
    return " ".join(plain(cell[:_LONGEST_CELL]).split())


def _fit_columns(table: Table, rows: list[list[str]], room: int) -> tuple[list[int], int]:
    """The width of each column, and the gap between columns.

    Only the widest column of words gives way to a narrow screen: a cut figure or id would mislead.
    """
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    flexible = max(table.text, key=lambda column: widths[column])
    others = sum(widths) - widths[flexible]
    narrowest = min(widths[flexible], _NARROWEST_TEXT)
    gaps = len(widths) - 1
    gap = 2 if others + narrowest + 2 * gaps <= room else 1

    left = room - others - gap * gaps
    heading_fits = left >= len(table.columns[flexible])
    widths[flexible] = min(widths[flexible], left) if heading_fits else narrowest
    return widths, gap


def _curve(whole: Curve, room: int, coloured: bool) -> Iterator[Text]:
    peak = max(*whole.heights, 1)
    margin = len(f"{peak:,}")
    room_for_bars = max(min(room, _WIDEST_CURVE) - margin - 2, 10)
    curve = whole.thinned(room_for_bars)
    column_width = min(room_for_bars // len(curve.turns), 4)
    bar_width = max(column_width - 1, 1)

    for row in reversed(range(_CURVE_ROWS)):
        labelled = row % 2 == 1
        scale = f"{peak * (row + 1) // _CURVE_ROWS:,} ┤" if labelled else "│"
        line = Text.assemble((scale.rjust(margin + 2), "dim"))
        for bar in range(len(curve.turns)):
            block, colour = _block(curve, bar, row, peak)
            line.append((block * bar_width).ljust(column_width), colour)
        yield line

    axis = "".join((FOLD_MARK if folded else "─").ljust(column_width, "─") for folded in curve.folded)
    yield Text(f"{0:>{margin}} └{axis}", "dim")

    legend = Text(" " * margin + f"  1 to {whole.turns[-1]} ")
    if coloured:
        for part, colour in PART_COLOURS.items():
            legend.append(" ■", colour)
            legend.append(f" {part}")
    if any(curve.folded):
        legend.append(f" {FOLD_MARK} fold")
    yield legend


def _block(curve: Curve, bar: int, row: int, peak: int) -> tuple[str, str | None]:
    """The character for one row of one bar, and the colour of the part that lies at its middle."""
    tops = list(accumulate(values[bar] for values in curve.parts.values()))
    height_in_rows = tops[-1] / peak * _CURVE_ROWS
    eighths = min(max(round((height_in_rows - row) * 8), 0), 8)
    middle = (row + eighths / 16) / _CURVE_ROWS * peak
    for part, top in zip(curve.parts, tops, strict=True):
        if top >= middle:
            return _EIGHTHS[eighths], PART_COLOURS.get(part)
    return _EIGHTHS[eighths], None
