"""The ledger as Prometheus metrics. No label holds a task or a session, so series stay few."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from prometheus_client import CollectorRegistry, Metric
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily
from prometheus_client.registry import Collector

from agent.core.display import plain
from agent.ledger.database import Database
from agent.ledger.selection import Selection
from agent.ledger.spend import SUMS, Spend, ratio
from agent.ledger.summary import Summary, prompt_rises, summarise

_LABELS = ("repository", "model", "policy")
# By name: the column of `_requests`, and what it counts.
_COUNTERS = {
    "requests": ("requests", "Answered model requests."),
    "estimated_requests": ("guessed", "Requests whose token counts are estimates."),
    "unpriced_requests": ("priceless", "Requests whose price is unknown, and so missing from the cost."),
    "prompt_tokens": ("prompt_tokens", "Prompt tokens, cache reads and writes included."),
    "completion_tokens": ("completion_tokens", "Completion tokens, reasoning included."),
    "cache_read_tokens": ("cached_tokens", "Prompt tokens read from the cache, where reported."),
    "cache_write_tokens": ("cache_write_tokens", "Prompt tokens written to the cache, where reported."),
    "cost_dollars": ("cost", "Cost in USD, where the price is known."),
}
# By name: the upper bounds of the buckets, and what is observed.
_HISTOGRAMS: dict[str, tuple[tuple[float, ...], str]] = {
    "task_tokens": ((1e3, 3e3, 1e4, 3e4, 1e5, 3e5, 1e6, 3e6), "Tokens for one message from the user."),
    "task_tool_calls": ((1, 3, 10, 30, 100, 300), "Tool calls for one message from the user."),
    "task_duration_seconds": ((10, 30, 60, 180, 600, 1800, 3600), "Time for one message from the user."),
    "prompt_growth_tokens": ((100, 300, 1e3, 3e3, 1e4), "The prompt's rise in a turn; falls are left out."),
}
_RUNS = """
    SELECT total_tokens AS task_tokens, tool_calls AS task_tool_calls, seconds AS task_duration_seconds
    FROM runs WHERE trace_id = ?
"""

Labels = tuple[str, ...]


class _LedgerCollector(Collector):
    def __init__(self, path: Path, selection: Selection):
        self._path, self._selection = path, selection

    def collect(self) -> list[Metric]:
        # Each scrape comes on a thread of its own, so it needs its own connection.
        with Database(self._path) as database:
            return [*self._requests(database), *self._sessions(database)]

    def _requests(self, database: Database) -> Iterator[Metric]:
        labels = ", ".join(_LABELS)
        rows = database.query(
            f"SELECT {labels}, count(*) AS requests, sum(estimated) AS guessed, {SUMS},"
            f" sum(cost IS NULL) AS priceless FROM ledger"
            f" WHERE {self._selection.requests} GROUP BY {labels}",
            self._selection.values,
        )
        series = {tuple(plain(row[label] or "") for label in _LABELS): row for row in rows}
        for name, (column, meaning) in _COUNTERS.items():
            values = {key: row[column] for key, row in series.items()}
            yield _filled(CounterMetricFamily(f"farthing_{name}", meaning, labels=_LABELS), values)
        shares = {key: Spend.from_row(row).cache_share for key, row in series.items()}
        meaning = "The share of prompt tokens read from the cache, where reported."
        yield _filled(GaugeMetricFamily("farthing_cache_hit_ratio", meaning, labels=_LABELS), shares)

    def _sessions(self, database: Database) -> Iterator[Metric]:
        groups: dict[Labels, list[Summary]] = defaultdict(list)
        observed: dict[str, dict[Labels, list[float]]] = {name: defaultdict(list) for name in _HISTOGRAMS}
        for session in self._selection.sessions(database):
            summary = summarise(database, session)
            if not summary.requests:
                continue
            key = tuple(map(plain, (summary.repository, summary.models[0], summary.policies[0])))
            groups[key].append(summary)
            observed["prompt_growth_tokens"][key] += prompt_rises(database, session)
            for run in database.query(_RUNS, (session,)):
                for name, value in dict(run).items():
                    observed[name][key].append(value)
        yield from (_histogram(name, series) for name, series in observed.items())
        rates = {
            key: ratio(sum(s.tool_calls - s.failed_calls for s in group), sum(s.tool_calls for s in group))
            for key, group in groups.items()
        }
        meaning = "The share of tool calls that were carried out. A red test run is one of them."
        yield _filled(GaugeMetricFamily("farthing_tool_success_ratio", meaning, labels=_LABELS), rates)


def _histogram(name: str, series: dict[Labels, list[float]]) -> Metric:
    bounds, meaning = _HISTOGRAMS[name]
    family = HistogramMetricFamily(f"farthing_{name}", meaning, labels=_LABELS)
    for labels, values in series.items():
        buckets = [(str(float(bound)), sum(value <= bound for value in values)) for bound in bounds]
        family.add_metric(labels, [*buckets, ("+Inf", len(values))], sum(values))
    return family


def _filled(family: CounterMetricFamily | GaugeMetricFamily, values: dict[Labels, float | None]) -> Metric:
    """An unknown figure has no sample, where 0 would be taken for a fact."""
    for labels, value in values.items():
        if value is not None:
            family.add_metric(labels, value)
    return family


def registry(path: Path, selection: Selection) -> CollectorRegistry:
    made = CollectorRegistry()
    made.register(_LedgerCollector(path, selection))
    return made
