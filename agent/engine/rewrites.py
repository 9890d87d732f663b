"""What it costs to change text that the provider has cached."""

from dataclasses import dataclass

from agent.context.messages import Request
from agent.context.transcript import Transcript
from agent.core.display import money
from agent.events import Configured


@dataclass(frozen=True)
class Rewrite:
    """The next request, if a change rewrites the history. In the provider's tokens."""

    tokens_before: int
    tokens_after: int
    uncached: int
    """Read anew, although the cache would have served the history as it stands."""
    extra_cost: float | None
    """Of those, above the price of a cache hit."""

    def __str__(self) -> str:
        price = f", {money(self.extra_cost)} more than from the cache" if self.extra_cost else ""
        text = f"This throws cached tokens away: the next request reads about {self.uncached:,} anew{price}."
        if self.tokens_after < self.tokens_before:
            text += f" The prompt shrinks from {self.tokens_before:,} to {self.tokens_after:,} tokens."
        return text


def price_rewrite(transcript: Transcript, request: Request, after: Configured) -> Rewrite:
    """If `request`, under `after`, is sent in place of the transcript's own."""
    before = transcript.request()
    now = transcript.configured
    same_prefix = _cache_identity(now) == _cache_identity(after)
    still_cached = request.shared_tokens(before) if same_prefix else 0
    size = transcript.calibration.provider_tokens(request.tokens)
    uncached = 0
    if transcript.state.step:
        uncached = round(size * (1 - still_cached / max(request.tokens, 1)))
    extra_cost = None
    if after.model.prices:
        rates = after.model.prices.at(size)
        extra_cost = uncached * (max(rates.cache_write, rates.input) - rates.cache_read) / 1e6
    return Rewrite(transcript.calibration.provider_tokens(before.tokens), size, uncached, extra_cost)


def _cache_identity(configured: Configured) -> tuple[object, ...]:
    """A change in any of these leaves nothing of the history in the cache."""
    model = configured.model
    return model.name, model.sampling.get("reasoning_effort"), configured.system, configured.tools
