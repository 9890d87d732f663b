"""Shares one request's bill among the stretches of its prompt."""

from collections.abc import Sequence
from dataclasses import dataclass

from agent.events import Billed
from agent.ledger.spend import Spend, apportion

# A short step can be mostly the template around its calls.
_FRAMING_SLACK = 200


@dataclass(frozen=True)
class Rates:
    """USD for one token, as paid in one request."""

    read: float
    write: float
    input: float
    output: float


def rates_paid(billed: Billed) -> Rates | None:
    """The listed prices, scaled so that the request comes to exactly what was billed."""
    if billed.cost is None:
        return None
    prices = billed.prices and billed.prices.at(billed.usage.prompt_tokens)
    listed = (prices.cache_read, prices.cache_write, prices.input, prices.output) if prices else (1, 1, 1, 1)
    counts = (*_prompt_by_price(billed), billed.usage.completion_tokens)
    due = sum(count * price for count, price in zip(counts, listed, strict=True))
    return Rates(*(price / due * billed.cost if due else 0.0 for price in listed))


def provider_counts(total: int, sizes: Sequence[int], settled: Sequence[int]) -> list[int]:
    """Shares the provider's `total` among stretches of our `sizes`.

    `settled` is what the leading ones came to in the request before. They keep that where the rest can
    account for the difference, so that a template's fixed overhead never drifts onto later results.
    """
    rest = total - sum(settled)
    new = sizes[len(settled) :]
    if any(new) and sum(new) // 2 <= rest <= 2 * sum(new) + _FRAMING_SLACK:
        return [*settled, *apportion(rest, new)]
    return apportion(total, sizes)


def share_prompt(billed: Billed, counts: Sequence[int]) -> list[Spend]:
    """The bill for each stretch of the provider's `counts`. A cache serves the start of a prompt."""
    usage = billed.usage
    rates = rates_paid(billed)
    unread, unwritten, _ = _prompt_by_price(billed)
    shares = []
    for tokens in counts:
        read = min(tokens, unread)
        written = min(tokens - read, unwritten)
        unread = unread - read
        unwritten = unwritten - written
        plain = tokens - read - written
        shares.append(
            Spend(
                prompt_tokens=tokens,
                cached_tokens=None if usage.cached_tokens is None else read,
                cache_write_tokens=None if usage.cache_write_tokens is None else written,
                cost=read * rates.read + written * rates.write + plain * rates.input if rates else None,
                estimated=usage.estimated,
                unpriced=rates is None,
            )
        )
    return shares


def output_share(billed: Billed) -> Spend:
    usage = billed.usage
    rates = rates_paid(billed)
    return Spend(
        completion_tokens=usage.completion_tokens,
        reasoning_tokens=usage.reasoning_tokens,
        cost=usage.completion_tokens * rates.output if rates else None,
        estimated=usage.estimated,
        unpriced=rates is None,
    )


def _prompt_by_price(billed: Billed) -> tuple[int, int, int]:
    """The prompt's tokens that were read from the cache, written to it, and neither."""
    usage = billed.usage
    read = min(usage.cached_tokens or 0, usage.prompt_tokens)
    written = min(usage.cache_write_tokens or 0, usage.prompt_tokens - read)
    return read, written, usage.prompt_tokens - read - written
