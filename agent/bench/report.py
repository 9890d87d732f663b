"""A comparison as tables, as data and as a chart."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import Any

from agent.bench.comparison import MEASURES, Comparison, Contrast, Totals, by_task
from agent.bench.intervals import FEWEST_TASKS, Estimate
from agent.bench.results import Run
from agent.core.display import counted, money, plain
from agent.ledger.reports.document import Remark, Section, Table

_FIGURES = ("Fixed", "Tokens", "Cost", "Requests", "Calls", "Tokens/request", "Re-reads", "Seconds")
_TASKS_NAMED = 3


def sections(comparison: Comparison) -> list[Section]:
    arms = {name: by_task(runs) for name, runs in comparison.arms.items()}
    rows = [
        [task, name, *_figures(Totals.of(tasks[task]))]
        for task in sorted({task for tasks in arms.values() for task in tasks})
        for name, tasks in arms.items()
        if any(run.graded for run in tasks.get(task, ()))
    ]
    totals = [[name, *_figures_with_spend_per_fix(Totals.of(runs))] for name, runs in comparison.arms.items()]
    found: list[Section] = [
        Table("By task", ("Task", "Arm", *_FIGURES), rows, text=(0, 1)),
        Table("In total", ("Arm", *_FIGURES, "Tokens/fix", "Cost/fix"), totals),
    ]
    if comparison.contrasts:
        columns = ("Arm", "Against", "Pairs", "Fix rate, points", *map(str.capitalize, MEASURES))
        note = "On the runs that both finished, with 95% intervals over tasks."
        found.append(Table("Paired", columns, list(map(_paired, comparison.contrasts)), (0, 1), note))
    remarks = [*map(_in_words, comparison.contrasts), *_cautions(comparison)]
    return [*found, *map(Remark, remarks)]


def as_data(comparison: Comparison) -> dict[str, Any]:
    arms = {
        name: {
            "total": asdict(Totals.of(runs)),
            "verdicts": Counter(run.verdict for run in runs),
            "tasks": {task: asdict(Totals.of(repeats)) for task, repeats in by_task(runs).items()},
        }
        for name, runs in comparison.arms.items()
    }
    return {"arms": arms, "contrasts": list(map(asdict, comparison.contrasts))}


def as_chart(comparison: Comparison) -> str:
    """SVG: each arm's share of fixes against what a run costs it."""
    import pygal  # type: ignore[import-untyped]

    totals = {name: Totals.of(runs) for name, runs in comparison.arms.items()}
    totals = {name: total for name, total in totals.items() if total.runs}
    priced = all(total.cost for total in totals.values())
    # Without `js=[]`, pygal links to a script on the web.
    chart = pygal.XY(js=[], stroke=False, dots_size=7, range=(0, 100), height=420, truncate_legend=-1)
    chart.x_title = "USD a run" if priced else "Tokens a run"
    chart.y_title = "% of runs fixed"
    spent = {}
    for name, total in totals.items():
        amount = total.cost if priced and total.cost else total.tokens
        spent[name] = amount / total.runs
    chart.xrange = (0, 1.1 * max(spent.values(), default=1))
    chart.x_value_formatter = money if priced else _count
    for name, total in totals.items():
        chart.add(plain(name), [(spent[name], 100 * total.fixed / total.runs)])
    drawing = chart.render_tree()
    # Its own script holds the arms' names, unescaped.
    for parent in drawing.iter():
        parent[:] = [child for child in parent if child.tag != "script"]
    return str(pygal.etree.etree.tostring(drawing, encoding="unicode"))


def _figures(totals: Totals) -> list[str]:
    counts = (totals.requests, totals.tool_calls, totals.tokens_per_request, totals.rereads, totals.seconds)
    return [f"{totals.fixed}/{totals.runs}", _count(totals.tokens), money(totals.cost), *map(_count, counts)]


def _figures_with_spend_per_fix(totals: Totals) -> list[str]:
    return [
        *_figures(totals),
        _count(totals.tokens_per_fix),
        money(totals.cost_per_fix) if totals.fixed else "-",
    ]


def _count(value: float | None) -> str:
    return "-" if value is None else f"{value:,.0f}"


def _paired(contrast: Contrast) -> list[str]:
    ratios = (_estimate(estimate, "{:.0f}", "%") for estimate in contrast.ratios.values())
    return [
        contrast.arm,
        contrast.against,
        str(contrast.pairs),
        _estimate(contrast.fix_rate, "{:+.0f}"),
        *ratios,
    ]


def _estimate(estimate: Estimate | None, form: str, unit: str = "") -> str:
    if estimate is None:
        return "unknown"
    text = form.format(100 * estimate.value) + unit
    if estimate.interval is None:
        return text
    low, high = estimate.interval
    return f"{text} ({form.format(100 * low)} to {form.format(100 * high)})"


def _in_words(contrast: Contrast) -> str:
    subject = f"{contrast.arm} against {contrast.against}"
    if contrast.fix_rate is None or contrast.fix_rate.interval is None:
        paired = counted(contrast.tasks, "paired task")
        return f"{subject}: too few runs to tell ({paired}; an interval needs {FEWEST_TASKS})."
    low, high = contrast.fix_rate.interval
    if low > 0:
        fixes = "fixes more"
    elif high < 0:
        fixes = "fixes fewer"
    else:
        fixes = "too few runs to tell the fixes apart"
        if low < 0:
            fixes += f" (a loss of up to {-100 * low:.0f} points is possible)"

    measure = contrast.spending_measure
    spent = contrast.ratios[measure]
    if spent and spent.differs_from(1):
        direction = "lower" if spent.value < 1 else "higher"
        return f"{subject}: {fixes}; {direction} in {measure}."
    return f"{subject}: {fixes}; no clear difference in {measure}."


def _cautions(comparison: Comparison) -> Iterator[str]:
    for contrast in comparison.contrasts:
        if not contrast.same_sampling:
            yield f"{contrast.arm} and {contrast.against} ran with different sampling settings."
    broken = {
        run.task: run.reason for runs in comparison.arms.values() for run in runs if run.verdict == "broken"
    }
    for task, reason in broken.items():
        yield f"Left out: the task {task} is broken, as {reason}"
    for name, runs in comparison.arms.items():
        yield from (f"{name}: {remark}." for remark in _unusual_runs(runs))


def _unusual_runs(runs: Sequence[Run]) -> Iterator[str]:
    kinds = {
        "left out as unfinished": [run for run in runs if run.verdict == "unfinished"],
        "left out for want of a test command": [run for run in runs if run.verdict == "ungraded"],
        "stopped at the time limit, with figures that depend on the server's speed": [
            run for run in runs if run.graded and run.status == "timeout"
        ],
        "altered tests or deleted files": [run for run in runs if run.destructive],
        "fixed in other files than expected": [
            run for run in runs if run.verdict == "fixed" and run.touched_expected is False
        ],
        "never ran the tests": [run for run in runs if run.graded and run.ran_tests is False],
        "resumed after an interruption, perhaps with a cold cache": [run for run in runs if run.resumed],
    }
    for kind, matching in kinds.items():
        if not matching:
            continue
        tasks = list(by_task(matching))
        if len(tasks) > _TASKS_NAMED:
            tasks = [*tasks[:_TASKS_NAMED], "..."]
        yield f"{counted(len(matching), 'run')} {kind} ({', '.join(tasks)})"
