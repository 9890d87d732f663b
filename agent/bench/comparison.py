"""Sets arms side by side, on the runs that both finished."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from agent.bench.intervals import Estimate, difference, ratio
from agent.bench.results import Run
from agent.core.accounting import sum_known
from agent.core.errors import UsageError

# The figures of a run that arms are compared by.
MEASURES = ("tokens", "cost", "requests", "seconds")


@dataclass(frozen=True)
class Totals:
    """What a set of runs fixed and spent. Only graded runs count."""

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
        fixed = len([run for run in runs if run.verdict == "fixed"])
        tokens = sum(run.tokens for run in runs)
        requests = sum(run.requests for run in runs)
        cost = total_of(runs, "cost") if runs else None
        return Totals(
            runs=len(runs),
            fixed=fixed,
            tokens=tokens,
            cost=cost,
            requests=requests,
            tool_calls=sum(run.tool_calls for run in runs),
            rereads=sum_known(run.rereads for run in runs),
            seconds=sum(run.seconds for run in runs),
            tokens_per_request=tokens / requests if requests else None,
            tokens_per_fix=tokens / fixed if fixed else None,
            cost_per_fix=cost / fixed if fixed and cost is not None else None,
        )


@dataclass(frozen=True)
class Contrast:
    """How one arm did against another, on the runs that both finished."""

    arm: str
    against: str
    tasks: int
    pairs: int
    unpaired: int
    """Runs that were graded on the other side, and not on this one."""
    same_sampling: bool
    fix_rate: Estimate | None
    """This arm's fix rate less the other's."""
    ratios: dict[str, Estimate | None]
    """For each measure, this arm's total over the other's."""

    @property
    def spending_measure(self) -> str:
        """Cost, unless a price is unknown."""
        return "cost" if self.ratios["cost"] else "tokens"


@dataclass(frozen=True)
class Comparison:
    """Every arm's runs by its name, and the contrasts between arms."""

    arms: dict[str, list[Run]]
    contrasts: list[Contrast]


def compare(sources: Mapping[str, Sequence[Run]], baseline: str | None = None) -> Comparison:
    """`sources` are the runs of batches or files, by name.

    Within one source, each arm is set against the first. With several, each later arm is set against the
    arm of the same name in the first source, or else against that source's first arm. A `baseline`
    overrides both.
    """
    groups = _by_source_and_arm(sources)
    sources_with = Counter(arm for _, arm in groups)
    names = {(source, arm): f"{arm} ({source})" if sources_with[arm] > 1 else arm for source, arm in groups}
    arms = {names[key]: runs for key, runs in groups.items()}
    if baseline is not None and baseline not in arms:
        raise UsageError(f"--baseline {baseline} is none of these: {', '.join(arms)}.")

    first_source, first_arm = next(iter(groups))
    first_name = names[first_source, first_arm]
    contrasts = []
    for (_, arm), name in names.items():
        if baseline is not None:
            against = baseline
        elif len(sources) == 1:
            against = first_name
        else:
            # In the first source that is the arm itself, which is then set against nothing.
            against = names.get((first_source, arm), first_name)
        if against != name:
            contrasts.append(_contrast(name, against, arms))
    return Comparison(arms, contrasts)


def _by_source_and_arm(sources: Mapping[str, Sequence[Run]]) -> dict[tuple[str, str], list[Run]]:
    groups = defaultdict(list)
    for source, runs in sources.items():
        if not runs:
            raise UsageError(f"{source} holds no runs.")
        if len({run.key for run in runs}) < len(runs):
            raise UsageError(f"{source} holds the same run twice. Give each batch a file of its own.")
        for run in runs:
            groups[source, run.arm].append(run)
    return groups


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
        name = contrast.arm
        other = contrast.against
        if contrast.unpaired or contrast.fix_rate is None:
            found.append(f"{name} has a grade for only {contrast.pairs} of the runs of {other}")

        # Rounded, so that a result right on the margin does not fail by a floating-point error.
        drop = round(-100 * contrast.fix_rate.value, 6) if contrast.fix_rate else 0
        if fix_drop is not None and drop > fix_drop:
            found.append(f"{name} fixes {drop:.1f} points fewer than {other}; the margin is {fix_drop:g}")

        measure = contrast.spending_measure
        spent = contrast.ratios[measure]
        rise = round(100 * (spent.value - 1), 6) if spent else 0
        if cost_rise is not None and rise > cost_rise:
            found.append(f"{name} is {rise:.1f}% above {other} in {measure}; the margin is {cost_rise:g}%")
    return found


def _contrast(name: str, against: str, arms: Mapping[str, Sequence[Run]]) -> Contrast:
    ours = {(run.task, run.repeat): run for run in arms[name] if run.graded}
    theirs = [run for run in arms[against] if run.graded]
    paired = [run for run in theirs if (run.task, run.repeat) in ours]

    tasks = []
    gains = []
    for their_runs in by_task(paired).values():
        our_runs = [ours[run.task, run.repeat] for run in their_runs]
        tasks.append((their_runs, our_runs))
        more_fixes = Totals.of(our_runs).fixed - Totals.of(their_runs).fixed
        gains.append(more_fixes / len(their_runs))
    return Contrast(
        arm=name,
        against=against,
        tasks=len(tasks),
        pairs=len(paired),
        unpaired=len(theirs) - len(paired),
        same_sampling=all(run.sampling == ours[run.task, run.repeat].sampling for run in paired),
        fix_rate=difference(gains) if gains else None,
        ratios={measure: _ratio(tasks, measure) for measure in MEASURES},
    )


def _ratio(tasks: list[tuple[list[Run], list[Run]]], measure: str) -> Estimate | None:
    totals = []
    for their_runs, our_runs in tasks:
        theirs = total_of(their_runs, measure)
        ours = total_of(our_runs, measure)
        if theirs is None or ours is None:
            return None
        totals.append((theirs, ours))
    return ratio(totals)


def total_of(runs: Sequence[Run], measure: str) -> float | None:
    """None if the figure is unknown for any of the runs."""
    values = [getattr(run, measure) for run in runs]
    return None if None in values else sum(values)
