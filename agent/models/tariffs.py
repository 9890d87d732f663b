"""A model's prices in the catalogue: the standard ones, and the discounts on offer."""

import re
from datetime import UTC, datetime
from typing import Any
from zoneinfo import ZoneInfo

from agent.core.accounting import Offers, Prices
from agent.models.catalog import Entry

_TIER = re.compile(r"input_cost_per_token_above_(\d+)k_tokens")


def prices_of(entry: Entry) -> Prices | None:
    if ranges := entry.get("tiered_pricing"):
        standard = ranges[0]
        larger = [(int(tier["range"][0]), tier) for tier in ranges[1:]]
    else:
        standard = entry
        sizes = sorted(int(match[1]) for match in map(_TIER.fullmatch, entry) if match)
        larger = [(size * 1000, _variant(entry, f"_above_{size}k_tokens")) for size in sizes]
    tiers = []
    for size, tier in larger:
        if prices := _per_million(tier):
            tiers.append((size, prices))
    return _per_million(standard, tuple(tiers))


def offers_of(entry: Entry) -> Offers:
    flex = None
    if "input_cost_per_token_flex" in entry:
        flex = prices_of(_variant(entry, "_flex"))
    off_peak = None
    if "off_peak_pricing" in entry:
        off_peak = prices_of(entry | entry["off_peak_pricing"])
    return Offers(flex, off_peak)


def is_off_peak(entry: Entry, moment: datetime) -> bool:
    terms = entry.get("off_peak_pricing")
    if not terms:
        return False
    zone = ZoneInfo(terms["weekday_timezone"]) if "weekday_timezone" in terms else UTC
    weekday = moment.astimezone(zone).isoweekday()
    clock = moment.astimezone(UTC).strftime("%H:%M")
    for window in terms.get("windows", [terms]):
        if "weekdays" in window and weekday not in window["weekdays"]:
            continue
        hours = window.get("hours_utc", [])
        spans = [hours] if isinstance(hours, str) else hours
        if any(_is_within(span, clock) for span in spans):
            return True
    return False


def _is_within(span: str, clock: str) -> bool:
    """A span such as 16:30-00:30 runs past midnight, and 00:00-00:00 is the whole day."""
    start, end = span.split("-")
    if start < end:
        return start <= clock < end
    return clock >= start or clock < end


def _variant(entry: Entry, suffix: str) -> Entry:
    """The entry with each cost replaced by the one that has this suffix, where there is one."""
    return entry | {key.removesuffix(suffix): cost for key, cost in entry.items() if key.endswith(suffix)}


def _per_million(entry: Entry, tiers: tuple[tuple[int, Prices], ...] = ()) -> Prices | None:
    plain = entry.get("input_cost_per_token")
    output = entry.get("output_cost_per_token")
    if plain is None or output is None:
        return None
    read = entry.get("cache_read_input_token_cost", plain)
    # A write listed at 0 means no surcharge: those tokens are still input.
    write = entry.get("cache_creation_input_token_cost") or plain
    return Prices(_scaled(plain), _scaled(output), _scaled(read), _scaled(write), tiers)


def _scaled(per_token: Any) -> float:
    return round(float(per_token) * 1e6, 9)
