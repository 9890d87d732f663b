"""Tokens and money that add up, and remember what about them is estimated or unknown."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise
from sqlite3 import Row
from typing import Literal, TypeVar

Measure = Literal["cost", "uncached tokens", "tokens"]
Number = TypeVar("Number", int, float)

# A `Spend` over rows of the `ledger` view. SQL's sum skips NULLs, and is NULL if all are.
SUMS = """
    coalesce(sum(prompt_tokens), 0) AS prompt_tokens,
    coalesce(sum(completion_tokens), 0) AS completion_tokens,
    sum(cached_tokens) AS cached_tokens,
    sum(cache_write_tokens) AS cache_write_tokens,
    sum(reasoning_tokens) AS reasoning_tokens,
    sum(cost) AS cost,
    max(estimated) AS estimated,
    max(cost IS NULL) AS unpriced
"""


@dataclass(slots=True)
class Spend:
    """What a request, a part of one or a whole session took. A figure that nobody reported is None."""

    prompt_tokens: int = 0
    completion_tokens: int = 0
    cached_tokens: int | None = None
    cache_write_tokens: int | None = None
    reasoning_tokens: int | None = None
    cost: float | None = None
    estimated: bool = False
    """Some of the counts are ours, as the provider gave none."""
    unpriced: bool = False
    """Some of the tokens have no known price, so `cost` is a lower bound."""

    @staticmethod
    def from_row(row: Row) -> "Spend":
        return Spend(
            row["prompt_tokens"],
            row["completion_tokens"],
            row["cached_tokens"],
            row["cache_write_tokens"],
            row["reasoning_tokens"],
            row["cost"],
            bool(row["estimated"]),
            bool(row["unpriced"]),
        )

    @staticmethod
    def total(spends: Iterable["Spend"]) -> "Spend":
        total = Spend()
        for spend in spends:
            total.add(spend)
        return total

    def add(self, other: "Spend") -> None:
        self.prompt_tokens += other.prompt_tokens
        self.completion_tokens += other.completion_tokens
        if other.cached_tokens is not None:
            self.cached_tokens = (self.cached_tokens or 0) + other.cached_tokens
        if other.cache_write_tokens is not None:
            self.cache_write_tokens = (self.cache_write_tokens or 0) + other.cache_write_tokens
        if other.reasoning_tokens is not None:
            self.reasoning_tokens = (self.reasoning_tokens or 0) + other.reasoning_tokens
        if other.cost is not None:
            self.cost = (self.cost or 0.0) + other.cost
        self.estimated |= other.estimated
        self.unpriced |= other.unpriced

    def __neg__(self) -> "Spend":
        return Spend(
            -self.prompt_tokens,
            -self.completion_tokens,
            _negated(self.cached_tokens),
            _negated(self.cache_write_tokens),
            _negated(self.reasoning_tokens),
            _negated(self.cost),
            self.estimated,
            self.unpriced,
        )

    @property
    def tokens(self) -> int:
        return self.prompt_tokens + self.completion_tokens

    @property
    def fresh_tokens(self) -> int:
        """The part of the prompt that no cache is known to have served."""
        return self.prompt_tokens - (self.cached_tokens or 0)

    @property
    def cache_share(self) -> float | None:
        return ratio(self.cached_tokens, self.prompt_tokens)

    @property
    def measure(self) -> Measure:
        """What to rank the parts of this bill by. A free model still spends time on uncached tokens."""
        if self.cost is None or self.unpriced:
            return "tokens"
        if self.cost:
            return "cost"
        return "tokens" if self.cached_tokens is None else "uncached tokens"

    def amount(self, measure: Measure) -> float:
        if measure == "cost":
            return self.cost or 0.0
        if measure == "uncached tokens":
            return self.fresh_tokens + self.completion_tokens
        return self.tokens


def _negated(value: Number | None) -> Number | None:
    """An unknown value stays unknown, and 0.0 does not become -0.0."""
    return -value if value else value


def ratio(part: float | None, whole: float | None) -> float | None:
    return part / whole if part is not None and whole else None


def apportion(total: int, weights: Sequence[int]) -> list[int]:
    """Whole shares in proportion to `weights`, which add up to exactly `total`."""
    if not any(weights):
        weights = [1] * len(weights)
    whole = sum(weights)
    # Rounding the running total, and not each share, keeps the errors from adding up.
    edges = (round(total * so_far / whole) for so_far in accumulate(weights, initial=0))
    return [end - start for start, end in pairwise(edges)]
