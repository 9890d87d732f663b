"""Sets arms side by side, on the runs that both finished."""

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from agent.bench.intervals import Estimate, difference, ratio
from agent.bench.results import Run
from agent.core.accounting import sum_known
from agent.core.errors import UsageError

MEASURES: dict[str, Callable[[Run], float | None]] = {
    "tokens": lambda run: run.tokens,
    "cost": lambda run: run.cost,
    "requests": lambda run: run.requests,
    "seconds": lambda run: run.seconds,
}


@dataclass(frozen=True)
class Totals:
    """Of the graded runs."""

    runs: int
    fixed: int
    tokens: int
    cost: float | None
    requests: int
    tool_calls: int
    rereads: int | None
    seconds: float
    tokens_per_request: float | None
    tokens_per_fix: float | None
    cost_per_fix: float | None

    @staticmethod
    def of(runs: Sequence[Run]) -> "Totals":
        runs = [run for run in runs if run.graded]
        fixed, tokens = sum(run.verdict == "fixed" for run in runs), sum(run.tokens for run in runs)
        requests, cost = sum(run.requests for run in runs), _total(runs, MEASURES["cost"]) if runs else None
        return Totals(
            len(runs),
            fixed,
            tokens,
            cost,
            requests,
            sum(run.tool_calls for run in runs),
            sum_known(run.rereads for run in runs),
            sum(run.seconds for run in runs),
            tokens / requests if requests else None,
            tokens / fixed if fixed else None,
            cost / fixed if fixed and cost is not None else None,
        )


@dataclass(frozen=True)
class Contrast:
    arm: str
    against: str
    tasks: int
    pairs: int
    unpaired: int
    """Runs that were graded on the other side, and not on this one."""
    same_sampling: bool
    fix_rate: Estimate | None
    """The difference."""
    ratios: dict[str, Estimate | None]


@dataclass(frozen=True)
class Comparison:
    arms: dict[str, list[Run]]
    contrasts: list[Contrast]


def compare(sources: Mapping[str, Sequence[Run]], baseline: str | None = None) -> Comparison:
    """Within one source, each arm against the first. With several, each later arm against its namesake in
    the first source, or else against that source's first arm. A `baseline` overrides both."""
    groups: dict[tuple[str, str], list[Run]] = defaultdict(list)
    for source, runs in sources.items():
        if not runs:
            raise UsageError(f"{source} holds no runs.")
        if len({run.key for run in runs}) < len(runs):
            raise UsageError(f"{source} holds the same run twice. Give each batch a file of its own.")
        for run in runs:
            groups[source, run.arm].append(run)
    uses = Counter(arm for _, arm in groups)
    names = {(source, arm): f"{arm} ({source})" if uses[arm] > 1 else arm for source, arm in groups}
    arms = {names[key]: runs for key, runs in groups.items()}
    if baseline is not None and baseline not in arms:
        raise UsageError(f"--baseline {baseline} is none of these: {', '.join(arms)}.")
    first = next(iter(groups))
    contrasts = []
    for (source, arm), name in names.items():
        if baseline is None and len(sources) > 1 and source == first[0]:
            continue
        namesake = names.get((first[0], arm)) if len(sources) > 1 else None
        if (against := baseline or namesake or names[first]) != name:
            contrasts.append(_contrast(name, against, arms))
    return Comparison(arms, contrasts)


def by_task(runs: Sequence[Run]) -> dict[str, list[Run]]:
    tasks = defaultdict(list)
    for run in runs:
        tasks[run.task].append(run)
    return tasks


def breaches(comparison: Comparison, fix_drop: float | None, cost_rise: float | None) -> list[str]:
    """Why the gate fails. Margins are in percent, and apply to the estimates, not to their intervals."""
    if fix_drop is None and cost_rise is None:
        return []
    if not comparison.contrasts:
        raise UsageError("A gate needs two things to compare: two policies in a batch, or two batches.")
    found = []
    for contrast in comparison.contrasts:
        name, other = contrast.arm, contrast.against
        if contrast.unpaired or contrast.fix_rate is None:
            found.append(f"{name} has a grade for only {contrast.pairs} of the runs of {other}")
        drop = round(-100 * contrast.fix_rate.value, 6) if contrast.fix_rate else 0
        if fix_drop is not None and drop > fix_drop:
            found.append(f"{name} fixes {drop:.1f} points fewer than {other}; the margin is {fix_drop:g}")
        measure = "cost" if contrast.ratios["cost"] else "tokens"
        rise = round(100 * (spent.value - 1), 6) if (spent := contrast.ratios[measure]) else 0
        if cost_rise is not None and rise > cost_rise:
            found.append(f"{name} is {rise:.1f}% above {other} in {measure}; the margin is {cost_rise:g}%")
    return found


def _contrast(name: str, against: str, arms: Mapping[str, Sequence[Run]]) -> Contrast:
    ours = {(run.task, run.repeat): run for run in arms[name] if run.graded}
    graded = [run for run in arms[against] if run.graded]
    paired = [run for run in graded if (run.task, run.repeat) in ours]
    tasks = [(runs, [ours[run.task, run.repeat] for run in runs]) for runs in by_task(paired).values()]
    gains = [(Totals.of(new).fixed - Totals.of(old).fixed) / len(old) for old, new in tasks]
    ratios = {}
    for measure, read in MEASURES.items():
        totals = [(_total(old, read), _total(new, read)) for old, new in tasks]
        known = [(old, new) for old, new in totals if old is not None and new is not None]
        ratios[measure] = ratio(known) if len(known) == len(totals) else None
    return Contrast(
        name,
        against,
        len(tasks),
        len(paired),
        len(graded) - len(paired),
        all(run.sampling == ours[run.task, run.repeat].sampling for run in paired),
        difference(gains) if gains else None,
        ratios,
    )


def _total(runs: Sequence[Run], read: Callable[[Run], float | None]) -> float | None:
    values = [read(run) for run in runs]
    return None if None in values else sum(filter(None, values))
