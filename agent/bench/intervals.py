"""95% intervals for paired results. The unit is the task: its repeats are not independent evidence."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

FEWEST_TASKS = 5
_Z = 1.96


@dataclass(frozen=True)
class Estimate:
    """A measured value, with its 95% interval."""

    value: float
    interval: tuple[float, float] | None = None
    """None when there are too few tasks to tell."""

    def differs_from(self, neutral: float) -> bool:
        return self.interval is not None and not self.interval[0] <= neutral <= self.interval[1]


def difference(gains: Sequence[float]) -> Estimate:
    """The mean gain in a task's fix rate, from -1 to 1, with Agresti and Min's interval.

    It adds half a win, half a loss and one tie, so that arms which agree on a few tasks are not declared
    equal for certain.
    """
    mean = sum(gains) / len(gains)
    if len(gains) < FEWEST_TASKS:
        return Estimate(mean)
    count = len(gains) + 2
    centre = sum(gains) / count
    variance = (sum(gain**2 for gain in gains) + 1) / count - centre**2
    margin = _Z * math.sqrt(variance / count)
    # The centre is pulled towards zero, and the interval must still hold the mean.
    low = min(centre - margin, mean)
    high = max(centre + margin, mean)
    return Estimate(mean, (max(low, -1), min(high, 1)))


def ratio(pairs: Sequence[tuple[float, float]]) -> Estimate | None:
    """The second total over the first, with a jackknife interval on its logarithm."""
    first = sum(a for a, _ in pairs)
    second = sum(b for _, b in pairs)
    count = len(pairs)
    if not first:
        return None
    value = second / first
    one_task_is_everything = any(a >= first or b >= second for a, b in pairs)
    if count < FEWEST_TASKS or one_task_is_everything:
        return Estimate(value)
    without_one = [math.log((second - b) / (first - a)) for a, b in pairs]
    mean = sum(without_one) / count
    error = math.sqrt((count - 1) / count * sum((each - mean) ** 2 for each in without_one))
    factor = math.exp(_student(count - 1) * error)
    return Estimate(value, (value / factor, value * factor))


def _student(freedom: int) -> float:
    """Student's 97.5% point, by its series in 1/freedom. Within 0.3% from four degrees on."""
    return _Z + 2.372 / freedom + 2.822 / freedom**2 + 2.556 / freedom**3
