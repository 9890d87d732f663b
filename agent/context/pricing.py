"""What carrying and rewriting tokens costs with this model, from its prices and from its bills."""

from bisect import bisect_right
from collections import deque

from agent.core.accounting import LONG_CACHE_SECONDS, Prices
from agent.events import Billed, ModelProfile

# For a free or unpriced model the cost is prefill time, which a cache saves just as it saves money.
_UNPRICED = Prices(input=1.0, output=5.0, cache_read=0.1, cache_write=1.0)
# Providers cache no shorter prefix, so a miss on one is no evidence.
_SMALLEST_CACHED = 1024
_FEWEST_SAMPLES = 3
# Until the first bill: some tokenizers and chat templates count well above ours.
_CAUTIOUS_RATIO = 1.25


class Calibration:
    """What a model's recent bills say about its token counts and its cache."""

    def __init__(self) -> None:
        self._last: Billed | None = None
        self._hits: deque[float] = deque(maxlen=6)

    @property
    def has_bills(self) -> bool:
        return self._last is not None

    @property
    def hit_rate(self) -> float | None:
        """How much of a repeated prefix the cache has lately served. None if there is no evidence."""
        return sum(self._hits) / len(self._hits) if self._hits else None

    def cache_seconds(self, model: ModelProfile) -> int | None:
        """How long the last request stays cached, where the provider says."""
        if self._last and "long_cache" in self._last.discounts:
            return LONG_CACHE_SECONDS
        return model.cache_seconds

    def learn(self, billed: Billed) -> None:
        if billed.usage.estimated or not billed.split.total:
            return
        self._last = billed
        if billed.usage.cached_tokens is not None and billed.reusable_tokens >= _SMALLEST_CACHED:
            possible = billed.reusable_tokens * billed.usage.prompt_tokens / billed.split.total
            self._hits.append(min(billed.usage.cached_tokens / max(possible, 1), 1.0))

    def provider_tokens(self, ours: int) -> int:
        """How the provider will count a prompt. Never below our count: a low report may be a cut prompt."""
        if self._last is None:
            return round(ours * _CAUTIOUS_RATIO)
        counted = self._last.split.total
        reported = self._last.usage.prompt_tokens
        ratio = max(reported / counted, 1.0)
        # Part of the difference is fixed (a template, tool instructions), so it must not be scaled far.
        scaled = reported + (ours - counted) * min(ratio, 1.5) if ours > counted else ours * ratio
        return max(round(scaled), ours)

    def our_tokens(self, theirs: int) -> int:
        """The largest count of ours that the provider will put at `theirs` or less."""
        return bisect_right(range(theirs + 1), theirs, key=self.provider_tokens) - 1

    def rates(self, prices: Prices | None, prompt_tokens: int) -> tuple[float, float]:
        """The expected price of a token that is sent again, and of one that is sent anew."""
        if self._last and self._last.discounts:
            prices = self._last.prices
        prices = prices.at(prompt_tokens) if prices and prices.input else _UNPRICED
        hit_rate = self.hit_rate
        if hit_rate is None or len(self._hits) < _FEWEST_SAMPLES:
            hit_rate = 1.0
        fresh = max(prices.cache_write, prices.input)
        return hit_rate * prices.cache_read + (1 - hit_rate) * fresh, fresh
