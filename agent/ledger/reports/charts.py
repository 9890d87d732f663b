"""SVG charts for the HTML report."""

import math
from collections.abc import Callable
from itertools import accumulate
from typing import Any
from xml.etree import ElementTree

import pygal  # type: ignore[import-untyped]
from pygal.style import Style  # type: ignore[import-untyped]

from agent.core.clipping import clip
from agent.core.display import money, plain
from agent.ledger.analysis.account import Account
from agent.ledger.analysis.ranking import Line
from agent.ledger.reports.document import FOLD_MARK, PART_COLOURS, Curve
from agent.ledger.spend import Measure, Spend

_MOST_BARS = 120
_MOST_LABELS = 15
_TOTAL_COLOUR = "#333333"


def stacked_curve(whole: Curve) -> str:
    curve = whole.thinned(_MOST_BARS)
    chart = _chart(pygal.StackedBar, tuple(PART_COLOURS.values()), _count, x_title="Request")
    _label_turns(chart, curve.turns, curve.folded)
    for part, values in curve.parts.items():
        chart.add(part, values)
    return _svg(chart)


def cumulative_bill(account: Account) -> str:
    """Sub-agents are left out: they have no place among the session's own requests."""
    requests = account.own.requests
    measure = account.own.spend.measure
    chart = _chart(
        pygal.Line,
        (_TOTAL_COLOUR, PART_COLOURS["results"]),
        _format(measure),
        x_title="Request",
        height=280,
        dots_size=2,
    )
    _label_turns(chart, [request.billed.turn for request in requests], [False] * len(requests))
    chart.show_dots = len(requests) <= _MOST_BARS
    chart.add("total", list(accumulate(request.spend.amount(measure) for request in requests)))
    chart.add("results", list(accumulate(request.parts["results"].amount(measure) for request in requests)))
    return _svg(chart)


def top_results(lines: list[Line], whole: Spend) -> str:
    measure = whole.measure
    height = 70 + 26 * len(lines)
    chart = _chart(pygal.HorizontalBar, (PART_COLOURS["results"],), _format(measure), height=height)
    chart.show_legend = False
    chart.x_labels = [f"{clip(plain(line.name), 56)} · {line.turn}" for line in reversed(lines)]
    chart.add(measure, [line.spend.amount(measure) for line in reversed(lines)])
    return _svg(chart)


def _count(value: float) -> str:
    return f"{value:,.0f}"


def _format(measure: Measure) -> Callable[[float], str]:
    return money if measure == "cost" else _count


def _chart(kind: Any, colours: tuple[str, ...], formatter: Callable[[float], str], **options: object) -> Any:
    sizes = {f"{name}_font_size": 12 for name in ("label", "major_label", "legend", "title")}
    style = Style(
        colors=colours,
        background="transparent",
        plot_background="transparent",
        foreground="#444",
        foreground_strong="#444",
        foreground_subtle="#bbb",
        guide_stroke_color="#ddd",
        major_guide_stroke_color="#ddd",
        opacity="1",
        font_family="system-ui, sans-serif",
        **sizes,
    )
    defaults = {"width": 960, "height": 340, "margin": 12, "include_x_axis": True, "max_scale": 8}
    # Without `js=[]`, pygal links to a script on the web.
    return kind(
        style=style,
        js=[],
        value_formatter=formatter,
        truncate_label=-1,
        truncate_legend=-1,
        **defaults | options,
    )


def _label_turns(chart: Any, turns: list[int], folded: list[bool]) -> None:
    """Marks every fold, and numbers some of the other turns where that leaves the marks readable."""
    spacing = math.ceil(len(turns) / _MOST_LABELS)
    clearance = spacing // 3
    labels = []
    for at, turn in enumerate(turns):
        near_a_fold = any(folded[max(at - clearance, 0) : at + clearance + 1])
        if folded[at]:
            labels.append(FOLD_MARK)
        elif at % spacing == 0 and not near_a_fold:
            labels.append(str(turn))
        else:
            labels.append("")
    chart.x_labels = labels


def _svg(chart: Any) -> str:
    """Without the script that pygal fills with the chart's labels, unescaped."""
    root = ElementTree.fromstring(chart.render())
    for parent in root.iter():
        # Inside HTML, tags go without their XML namespace.
        parent.tag = parent.tag.rpartition("}")[2]
        parent[:] = [child for child in parent if not child.tag.endswith("script")]
    return ElementTree.tostring(root, encoding="unicode")
