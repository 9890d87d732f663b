"""Finds the provider's discounts that a session did not use, and what each would have saved."""

from collections.abc import Callable, Iterator

from agent.core.accounting import LONG_CACHE_SECONDS, SHORT_CACHE_SECONDS, Offers, Prices
from agent.core.display import counted, money
from agent.ledger.analysis.attribution import Attribution
from agent.ledger.analysis.billing import rates_paid
from agent.ledger.analysis.records import RequestRecord
from agent.ledger.findings.finding import Finding
from agent.ledger.pauses import Sent, long_cache_saving
from agent.ledger.spend import Spend

# A discount that is worth less than this share of the bill is not worth a change of habit.
_LEAST_SHARE = 0.1
_LOW_EFFORTS = ("none", "minimal", "low")


def unused_discounts(session: Attribution) -> list[Finding]:
    """Largest first."""
    bill = session.spend.cost
    if not bill:
        return []
    found = [finding for check in (_flex, _off_peak, _long_cache, _effort) for finding in check(session)]
    worthwhile = [finding for finding in found if (finding.spend.cost or 0) >= bill * _LEAST_SHARE]
    return sorted(worthwhile, key=lambda finding: -(finding.spend.cost or 0))


def _flex(session: Attribution) -> Iterator[Finding]:
    unattended = [request for request in session.requests if request.configured.kind != "chat"]
    saving = _saving_at(unattended, lambda offers: offers.flex)
    yield Finding(
        "flex-unused",
        "The flex tier would have cost less",
        f"The same requests cost {money(saving)} less on the flex tier.",
        _dollars(saving),
        "Pass --flex when nobody is waiting. Replies are slower, and a busy provider may turn them away.",
    )


def _off_peak(session: Attribution) -> Iterator[Finding]:
    saving = _saving_at(session.requests, lambda offers: offers.off_peak)
    yield Finding(
        "off-peak-unused",
        "Off-peak hours would have cost less",
        f"The same requests cost {money(saving)} less in the provider's off-peak hours.",
        _dollars(saving),
        "Schedule work that can wait for those hours. The provider's price page lists them.",
    )


def _long_cache(session: Attribution) -> Iterator[Finding]:
    model = session.requests[-1].configured.model
    was_used = any("long_cache" in request.billed.discounts for request in session.requests)
    if was_used or not model.cache_marks or model.prices is None:
        return
    sent = [Sent(request.spend.prompt_tokens, request.idle_seconds) for request in session.requests]
    saving = long_cache_saving(sent, model.prices)
    pauses = sum(SHORT_CACHE_SECONDS < request.idle_seconds <= LONG_CACHE_SECONDS for request in sent)
    yield Finding(
        "long-cache-unused",
        "The one-hour cache would have cost less",
        f"It would have outlasted {counted(pauses, 'pause')}, and saved {money(saving)} "
        "after its higher price for writing.",
        _dollars(saving),
        "Set long_cache = true. Left unset, it comes on in a conversation once your pauses pay for it.",
    )


def _effort(session: Attribution) -> Iterator[Finding]:
    """How much less a model would think at a lower effort is not known, so this gives the most to gain."""
    tokens = 0
    cost = 0.0
    for request in session.requests:
        rates = rates_paid(request.billed)
        if rates and request.configured.model.sampling.get("reasoning_effort") not in _LOW_EFFORTS:
            reasoning = request.billed.usage.reasoning_tokens or 0
            tokens += reasoning
            cost += reasoning * rates.output
    yield Finding(
        "effort-unused",
        "A lower effort could have cost less",
        f"The model spent {tokens:,} tokens on reasoning. A lower effort saves at most their {money(cost)}.",
        Spend(completion_tokens=tokens, reasoning_tokens=tokens, cost=cost),
        "Try --effort low on routine work, and compare the results with `agent bench`.",
    )


def _saving_at(requests: list[RequestRecord], offered: Callable[[Offers], Prices | None]) -> float:
    saving = 0.0
    for request in requests:
        prices = offered(request.configured.model.offers)
        if prices and request.billed.cost is not None:
            saving += max(request.billed.cost - prices.cost(request.billed.usage), 0)
    return saving


def _dollars(amount: float) -> Spend:
    return Spend(cost=amount, estimated=True)
