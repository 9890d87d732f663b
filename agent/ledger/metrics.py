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
# By name: the column of `_request_metrics`, and what it counts.
_COUNTERS = {
    "requests": ("requests", "Answered model requests."),
    "estimated_requests": ("estimated_requests", "Requests whose token counts are estimates."),
    "unpriced_requests": (
        "unpriced_requests",
        "Requests whose price is unknown, and so missing from the cost.",
    ),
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
    """Reads the ledger afresh for every scrape."""

    def __init__(self, path: Path, selection: Selection):
        self._path = path
        self._selection = selection

    def collect(self) -> list[Metric]:
        # Each scrape comes on a thread of its own, so it needs its own connection.
        with Database(self._path) as database:
            return [
                *_request_metrics(database, self._selection),
                *_session_metrics(database, self._selection),
            ]


def _request_metrics(database: Database, selection: Selection) -> Iterator[Metric]:
    label_columns = ", ".join(_LABELS)
    query = f"""
        SELECT {label_columns}, {SUMS},
            count(*) AS requests,
            sum(estimated) AS estimated_requests,
            sum(cost IS NULL) AS unpriced_requests
        FROM ledger WHERE {selection.request_condition} GROUP BY {label_columns}
    """
    rows = {}
    for row in database.query(query, selection.parameters):
        labels = tuple(plain(row[label] or "") for label in _LABELS)
        rows[labels] = row

    for name, (column, meaning) in _COUNTERS.items():
        counter = CounterMetricFamily(f"farthing_{name}", meaning, labels=_LABELS)
        yield _filled(counter, {labels: row[column] for labels, row in rows.items()})

    meaning = "The share of prompt tokens read from the cache, where reported."
    gauge = GaugeMetricFamily("farthing_cache_hit_ratio", meaning, labels=_LABELS)
    yield _filled(gauge, {labels: Spend.from_row(row).cache_share for labels, row in rows.items()})


def _session_metrics(database: Database, selection: Selection) -> Iterator[Metric]:
    groups: dict[Labels, list[Summary]] = defaultdict(list)
    observed: dict[str, dict[Labels, list[float]]] = {name: defaultdict(list) for name in _HISTOGRAMS}
    for session in selection.sessions(database):
        summary = summarise(database, session)
        if not summary.requests:
            continue
        labels = (plain(summary.repository), plain(summary.models[0]), plain(summary.policies[0]))
        groups[labels].append(summary)
        observed["prompt_growth_tokens"][labels] += prompt_rises(database, session)
        for run in database.query(_RUNS, (session,)):
            for name, value in dict(run).items():
                observed[name][labels].append(value)

    for name, series in observed.items():
        yield _histogram(name, series)

    meaning = "The share of tool calls that were carried out. A red test run is one of them."
    gauge = GaugeMetricFamily("farthing_tool_success_ratio", meaning, labels=_LABELS)
    yield _filled(gauge, {labels: _tool_success_rate(group) for labels, group in groups.items()})


def _tool_success_rate(sessions: list[Summary]) -> float | None:
    calls = sum(session.tool_calls for session in sessions)
    failed = sum(session.failed_calls for session in sessions)
    return ratio(calls - failed, calls)


def _histogram(name: str, series: dict[Labels, list[float]]) -> Metric:
    bounds, meaning = _HISTOGRAMS[name]
    family = HistogramMetricFamily(f"farthing_{name}", meaning, labels=_LABELS)
    for labels, values in series.items():
        buckets = []
        for bound in bounds:
            within = [value for value in values if value <= bound]
            buckets.append((str(float(bound)), len(within)))
        buckets.append(("+Inf", len(values)))
        family.add_metric(labels, buckets, sum(values))
    return family


def _filled(family: CounterMetricFamily | GaugeMetricFamily, values: dict[Labels, float | None]) -> Metric:
    """An unknown figure has no sample, where 0 would be taken for a fact."""
    for labels, value in values.items():
        if value is not None:
            family.add_metric(labels, value)
    return family


def registry(path: Path, selection: Selection) -> CollectorRegistry:
    collectors = CollectorRegistry()
    collectors.register(_LedgerCollector(path, selection))
    return collectors
