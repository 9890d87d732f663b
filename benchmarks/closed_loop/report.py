"""Compares the labelled arms of an output folder with a baseline."""

import random
from collections import defaultdict
from dataclasses import asdict, dataclass
from statistics import fmean, quantiles

from benchmarks.closed_loop.jobs import KINDS
from benchmarks.closed_loop.runs import Run

FEWEST_JOBS_FOR_INTERVAL = 3
RESAMPLES = 10_000
PARTS = {
    "written": "Written",
    "new_input": "New input",
    "cache_reads": "Cache reads",
    "first_request": "First request",
}

Figures = dict[str, float]


@dataclass(frozen=True)
class Row:
    """One arm on a group of jobs, beside the baseline on those same jobs."""

    group: str
    label: str
    jobs: int
    figures: Figures
    baseline: Figures | None
    bill_ratio: float | None
    interval: tuple[float, float] | None


def compare(runs: list[Run], baseline: str) -> list[Row]:
    repeats: dict[str, dict[str, list[Run]]] = defaultdict(lambda: defaultdict(list))
    for run in runs:
        repeats[run.label][run.job].append(run)
    arms = {label: {job: _mean(same) for job, same in jobs.items()} for label, jobs in repeats.items()}
    rows = []
    for group, jobs in _groups(runs).items():
        for label in sorted(arms, key=lambda label: (label != baseline, label)):
            own = {job: arms[label][job] for job in jobs if job in arms[label]}
            other = {} if label == baseline else arms.get(baseline, {})
            if own:
                rows.append(_row(group, label, own, other))
    return rows


def _groups(runs: list[Run]) -> dict[str, list[str]]:
    one_of_each = {run.job: run for run in runs}
    ordered = sorted(one_of_each.values(), key=lambda run: (KINDS.index(run.kind), run.job))
    groups = {run.job: [run.job] for run in ordered}
    for kind in KINDS:
        groups[f"kind: {kind}"] = [run.job for run in ordered if run.kind == kind]
    groups["open"] = [run.job for run in ordered if not run.set_aside]
    groups["set aside"] = [run.job for run in ordered if run.set_aside]
    groups["all"] = [run.job for run in ordered]
    return groups


def _mean(repeats: list[Run]) -> Figures:
    """A job counts once, however often it was run."""
    figures = [
        {
            "passes": float(run.passed),
            "requests": run.requests,
            "prompt_tokens": run.prompt_tokens,
            "bill": run.bill.total,
            **asdict(run.bill),
        }
        for run in repeats
    ]
    return {name: fmean(each[name] for each in figures) for name in figures[0]}


def _total(figures: list[Figures]) -> Figures:
    return {name: sum(each[name] for each in figures) for name in figures[0]}


def _row(group: str, label: str, own: dict[str, Figures], baseline: dict[str, Figures]) -> Row:
    """Where the baseline has run some of the jobs, the row is about those alone."""
    paired = [job for job in own if job in baseline]
    if not paired:
        return Row(group, label, len(own), _total(list(own.values())), None, None, None)
    ours = _total([own[job] for job in paired])
    theirs = _total([baseline[job] for job in paired])
    interval = bootstrap([(own[job]["bill"], baseline[job]["bill"]) for job in paired])
    return Row(group, label, len(paired), ours, theirs, ours["bill"] / theirs["bill"], interval)


def bootstrap(pairs: list[tuple[float, float]]) -> tuple[float, float] | None:
    """A 95% percentile interval for the ratio of the totals, from resampling the jobs."""
    if len(pairs) < FEWEST_JOBS_FOR_INTERVAL:
        return None
    generator = random.Random(0)
    ratios = []
    for _ in range(RESAMPLES):
        sample = generator.choices(pairs, k=len(pairs))
        ratios.append(sum(ours for ours, _ in sample) / sum(theirs for _, theirs in sample))
    cuts = quantiles(ratios, n=40)
    return cuts[0], cuts[-1]


def as_table(rows: list[Row], baseline: str) -> str:
    """In Markdown, padded so that it also reads well in a terminal."""
    headings = ["Jobs", "Arm", "Passes", "Requests", "Prompt tokens", "Bill", f"Of {baseline}'s", "95%"]
    lines = [[*headings, *PARTS.values()], *map(_cells, rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    padded = [[cell.ljust(width) for cell, width in zip(line, widths, strict=True)] for line in lines]
    return "\n".join(f"| {' | '.join(line)} |" for line in padded)


def _cells(row: Row) -> list[str]:
    figures = row.figures
    return [
        row.group,
        row.label,
        f"{figures['passes']:.3g}/{row.jobs}",
        f"{figures['requests']:.4g}",
        f"{figures['prompt_tokens']:,.0f}",
        f"{figures['bill']:,.0f}",
        f"{row.bill_ratio:.0%}" if row.bill_ratio else "",
        f"{row.interval[0]:.0%} to {row.interval[1]:.0%}" if row.interval else "",
        *(f"{figures[part]:,.0f} ({figures[part] / figures['bill']:.0%})" for part in PARTS),
    ]
