"""Text and figures as people read them."""

import re

from agent.core.accounting import Usage

_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def plain(text: str) -> str:
    """With control characters spelt out, so that text cannot drive the terminal."""
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], text.replace("\r\n", "\n"))


def money(cost: float | None) -> str:
    if cost is None:
        return "unknown"
    return f"${cost:,.2f}" if cost >= 1 or cost == 0 else f"${cost:.4f}"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def bill_line(usage: Usage, cost: float | None) -> str:
    tokens = f"{usage.total_tokens:,} tokens ({usage.prompt_tokens:,} in, {usage.completion_tokens:,} out)"
    cache = "cache not reported"
    if usage.cached_tokens is not None:
        cache = f"{usage.cached_tokens / max(usage.prompt_tokens, 1):.0%} cached"
    return f"{'estimated ' if usage.estimated else ''}{tokens} · {cache} · cost {money(cost)}"
