"""Tokens and what they cost. None always means unknown, never zero."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Literal, TypeVar

Number = TypeVar("Number", int, float)
Discount = Literal["flex", "off_peak", "long_cache"]

# How long Anthropic keeps a marked prefix: usually, and on request.
SHORT_CACHE_SECONDS = 300
LONG_CACHE_SECONDS = 3600
# Anthropic charges this multiple of the input price to keep a prefix for the longer time.
_LONG_CACHE_FACTOR = 2


@dataclass(frozen=True)
class Usage:
    """The tokens of one request, or of several together."""

    prompt_tokens: int = 0
    """Cache reads and writes included."""
    completion_tokens: int = 0
    """Reasoning included."""
    cached_tokens: int | None = None
    cache_write_tokens: int | None = None
    reasoning_tokens: int | None = None
    estimated: bool = False
    """The provider reported nothing, so these are our own counts."""

    @property
    def total_tokens(self) -> int:
        return self.prompt_tokens + self.completion_tokens

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(
            self.prompt_tokens + other.prompt_tokens,
            self.completion_tokens + other.completion_tokens,
            sum_known([self.cached_tokens, other.cached_tokens]),
            sum_known([self.cache_write_tokens, other.cache_write_tokens]),
            sum_known([self.reasoning_tokens, other.reasoning_tokens]),
            self.estimated or other.estimated,
        )


def sum_known(values: Iterable[Number | None]) -> Number | None:
    known = [value for value in values if value is not None]
    return sum(known) if known else None


@dataclass(frozen=True)
class Prices:
    """USD per million tokens."""

    input: float
    output: float
    cache_read: float
    cache_write: float
    tiers: tuple[tuple[int, "Prices"], ...] = ()
    """Other prices for a whole request whose prompt exceeds a size, smallest size first."""

    def at(self, prompt_tokens: int) -> "Prices":
        for size, prices in reversed(self.tiers):
            if prompt_tokens > size:
                return prices
        return self

    def with_long_cache(self, share: float = 1.0) -> "Prices":
        """The prices when this share of the tokens written to the cache is kept for an hour."""
        write = share * self.input * _LONG_CACHE_FACTOR + (1 - share) * self.cache_write
        tiers = tuple((size, prices.with_long_cache(share)) for size, prices in self.tiers)
        return replace(self, cache_write=write, tiers=tiers)

    def cost(self, usage: Usage) -> float:
        prices = self.at(usage.prompt_tokens)
        read = usage.cached_tokens or 0
        written = usage.cache_write_tokens or 0
        return (
            max(usage.prompt_tokens - read - written, 0) * prices.input
            + read * prices.cache_read
            + written * prices.cache_write
            + usage.completion_tokens * prices.output
        ) / 1e6


@dataclass(frozen=True)
class Offers:
    """The lower prices that a provider has for a model, besides its standard ones."""

    flex: Prices | None = None
    """For requests that may be slow, or turned away when the provider is busy."""
    off_peak: Prices | None = None
    """For certain hours of the day."""


@dataclass(frozen=True)
class Split:
    """A prompt by part, in our own token count."""

    system: int = 0
    tools: int = 0
    task: int = 0
    state: int = 0
    history: int = 0
    results: int = 0

    @property
    def total(self) -> int:
        return self.system + self.tools + self.task + self.state + self.history + self.results
