"""`ledger compare`: two sessions, or the sessions of two policies."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from agent.core.errors import UsageError
from agent.ledger.database import Database
from agent.ledger.lookup import session_starting_with
from agent.ledger.reports import figures
from agent.ledger.reports.document import Remark, Report, Section, Table
from agent.ledger.selection import Selection
from agent.ledger.spend import Spend, ratio
from agent.ledger.summary import Summary, summarise

_POLICIES = "SELECT json_extract(data, '$.policy') FROM events WHERE session = ? AND type = 'configured'"


@dataclass(frozen=True)
class Side:
    """One of the two things compared: a session, or all the sessions of a policy."""

    name: str
    sessions: list[Summary]
    mixed_settings: Sequence[str] = ()
    """For a policy, the settings in which its sessions differ: `--set` does not change its name."""

    @cached_property
    def spend(self) -> Spend:
        return Spend.total(session.spend for session in self.sessions)

    @property
    def models(self) -> list[str]:
        return sorted({model for session in self.sessions for model in session.models})

    @property
    def sampling(self) -> list[str]:
        """Each set of sampling settings that was used, as JSON."""
        used = [settings for session in self.sessions for settings in session.sampling]
        return sorted({json.dumps(settings, sort_keys=True) for settings in used})

    @cached_property
    def means(self) -> dict[str, float | None]:
        """Each figure for an average session."""
        spend = self.spend
        count = len(self.sessions)
        done = [session for session in self.sessions if session.status == "done"]
        calls = sum(session.tool_calls for session in self.sessions)
        return {
            "done_rate": len(done) / count,
            "total_tokens": spend.tokens / count,
            "prompt_tokens": spend.prompt_tokens / count,
            "completion_tokens": spend.completion_tokens / count,
            "cache_share": spend.cache_share,
            "cost": None if spend.unpriced else ratio(spend.cost, count),
            "requests": sum(session.requests for session in self.sessions) / count,
            "tool_calls": calls / count,
            "tokens_per_call": ratio(spend.tokens, calls),
            "failure_rate": ratio(sum(session.failed_calls for session in self.sessions), calls),
            "seconds": sum(session.seconds for session in self.sessions) / count,
        }


def find_side(database: Database, selection: Selection, name: str) -> Side:
    """A policy's sessions, less any that also ran under another; or else the session with this id."""
    under_policy = replace(selection, policy=name).sessions(database)
    summaries = (summarise(database, session) for session in under_policy)
    sessions = [summary for summary in summaries if summary.policies == [name] and summary.requests]
    if sessions:
        return Side(name, sessions, _mixed_settings(database, sessions))
    try:
        session = session_starting_with(database, name)
    except UsageError as error:
        raise UsageError(f"No matching session ran wholly under a policy named {name}. {error}") from None
    return Side(session, [summarise(database, session)])


def _mixed_settings(database: Database, sessions: list[Summary]) -> list[str]:
    values: dict[str, set[str]] = defaultdict(set)
    for summary in sessions:
        for (policy,) in database.stream(_POLICIES, (summary.session,)):
            for setting, value in json.loads(policy).items():
                values[setting].add(repr(value))
    return [setting for setting, seen in values.items() if len(seen) > 1 and setting != "description"]


def compare_report(a: Side, b: Side) -> Report:
    rows = [("Sessions", str(len(a.sessions)), str(len(b.sessions)), "")]
    for key, (label, show) in _ROWS.items():
        change = _change(a.means[key], b.means[key], points=key.endswith(("_rate", "_share")))
        rows.append((label, show(a.means[key], a), show(b.means[key], b), change))
    notes = []
    if len(a.sessions) > 1 or len(b.sessions) > 1:
        notes.append("Figures are means for one session.")
    if a.spend.estimated or b.spend.estimated:
        notes.append(figures.ESTIMATE_NOTE)
    sections: list[Section] = [Table("", ("", a.name, b.name, "Change"), rows, note=" ".join(notes))]
    causes = _causes(a, b)
    if causes:
        from_count = causes["from_call_count"]
        from_size = causes["from_call_size"]
        sources = f"{from_count:+,} come from the number of calls and {from_size:+,} from their size"
        sections.append(Remark(f"Of {from_count + from_size:+,} tokens, {sources}."))
    warnings = list(_warnings(a, b))
    sections += [Remark(f"Warning: {warning}") for warning in warnings]
    return Report(sections, {"a": _data(a), "b": _data(b), "token_change": causes, "warnings": warnings})


def _tokens(value: float | None, side: Side) -> str:
    return figures.number(value, side.spend)


def _count(value: float | None, _: Side) -> str:
    return f"{value:,.1f}".removesuffix(".0")


def _rate(value: float | None, _: Side) -> str:
    return figures.percent(value)


# For each of a side's means: its label, and how it is shown.
_ROWS: dict[str, tuple[str, Callable[[float | None, Side], str]]] = {
    "done_rate": ("Done", _rate),
    "total_tokens": ("Tokens", _tokens),
    "prompt_tokens": ("Prompt tokens", _tokens),
    "completion_tokens": ("Output tokens", _tokens),
    "cache_share": ("Cached", lambda _, side: figures.cache_share(side.spend)),
    "cost": ("Cost", lambda value, side: figures.cost(replace(side.spend, cost=value))),
    "requests": ("Requests", _count),
    "tool_calls": ("Tool calls", _count),
    "tokens_per_call": ("Tokens a call", _tokens),
    "failure_rate": ("Failed calls", _rate),
    "seconds": ("Duration", lambda value, _: figures.duration(value or 0)),
}


def _change(before: float | None, after: float | None, points: bool) -> str:
    if before is None or after is None or before == after:
        return ""
    if points:
        return f"{(after - before) * 100:+.0f} points"
    return f"{after / before - 1:+.0%}" if before else ""


def _causes(a: Side, b: Side) -> dict[str, int] | None:
    """Tokens are calls times tokens a call. Each factor's change is weighed by the mean of the other."""
    calls_a = a.means["tool_calls"]
    calls_b = b.means["tool_calls"]
    size_a = a.means["tokens_per_call"]
    size_b = b.means["tokens_per_call"]
    if not (calls_a and calls_b and size_a and size_b):
        return None
    from_calls = round((calls_b - calls_a) * (size_a + size_b) / 2)
    whole = round(calls_b * size_b - calls_a * size_a)
    return {"from_call_count": from_calls, "from_call_size": whole - from_calls}


def _warnings(a: Side, b: Side) -> Iterator[str]:
    if a.models != b.models:
        yield f"The models differ: {', '.join(a.models)} against {', '.join(b.models)}."
    if a.sampling != b.sampling:
        yield f"The sampling settings differ: {', '.join(a.sampling)} against {', '.join(b.sampling)}."
    for side in (a, b):
        if side.mixed_settings:
            yield f"The sessions under {side.name} differ in {', '.join(side.mixed_settings)}."
    if {session.task for session in a.sessions} != {session.task for session in b.sessions}:
        yield "The tasks differ, so the change may come from the work itself."


def _data(side: Side) -> dict[str, Any]:
    sessions = [summary.session for summary in side.sessions]
    return {"name": side.name, "sessions": sessions, "estimated": side.spend.estimated, **side.means}
