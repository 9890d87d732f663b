"""Figures as text and as JSON. What is estimated or unknown always says so."""

from dataclasses import asdict
from typing import Any

from agent.core.display import money
from agent.ledger.spend import Measure, Spend, ratio
from agent.ledger.summary import Summary

NOT_REPORTED = "not reported"
ESTIMATE_NOTE = "~ marks an estimate: the provider reported no usage, so the counts are our own."
RANKED_BY: dict[Measure, str] = {
    "cost": "Ranked by cost, with every resend at the price that was paid.",
    "uncached tokens": "Ranked by uncached tokens, as the model is free.",
    "tokens": "Ranked by tokens, as the price is unknown or nothing.",
}


def number(value: float | None, of: Spend | None = None) -> str:
    """`of` is the spend that the figure comes from."""
    if value is None:
        return "-"
    estimate = "~" if of and of.estimated and value else ""
    return f"{estimate}{round(value):,}"


def reported(value: int | None, of: Spend) -> str:
    return NOT_REPORTED if value is None else number(value, of)


def percent(share: float | None) -> str:
    return "-" if share is None else f"{share:.0%}"


def cache_share(spend: Spend) -> str:
    return NOT_REPORTED if spend.cached_tokens is None and spend.tokens else percent(spend.cache_share)


def share(part: Spend, whole: Spend) -> str:
    return percent(ratio(part.amount(whole.measure), whole.amount(whole.measure)))


def cost(spend: Spend) -> str:
    if spend.cost is None:
        return money(None) if spend.unpriced else "-"
    sign = "-" if round(spend.cost, 4) < 0 else ""
    estimate = "~" if spend.estimated and spend.cost else ""
    rest = " + unknown" if spend.unpriced else ""
    return f"{estimate}{sign}{money(abs(spend.cost))}{rest}"


def amount(spend: Spend) -> str:
    """In money, or in tokens where the model is free or its price is unknown."""
    if spend.measure == "cost":
        return cost(spend)
    return f"{number(spend.amount(spend.measure), spend)} {spend.measure}"


def duration(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    if minutes >= 60:
        return f"{minutes // 60} h {minutes % 60} min"
    return f"{minutes} min {rest} s" if minutes else f"{seconds:.1f} s"


def spend_data(spend: Spend) -> dict[str, Any]:
    return {"total_tokens": spend.tokens, **asdict(spend)}


def summary_data(summary: Summary) -> dict[str, Any]:
    return {
        **{name: value for name, value in vars(summary).items() if name != "spend"},
        "started": summary.started.isoformat(),
        "tokens_per_call": summary.tokens_per_call,
        "tool_success_rate": summary.tool_success_rate,
        **spend_data(summary.spend),
    }
