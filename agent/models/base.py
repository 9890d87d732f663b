"""What the engine needs from a model."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

from agent.context.messages import Message
from agent.core.accounting import Discount, Prices, Usage
from agent.core.errors import ProviderError
from agent.events import Delta, ModelProfile

# Every provider accepts nine letters and digits, and Mistral accepts nothing else.
CALL_ID_LENGTH = 9


@dataclass(frozen=True)
class Prompt:
    """One request, in no provider's format."""

    messages: Sequence[Message]
    tools: Sequence[dict[str, Any]]
    """Function schemas. Empty where calls are carried as text."""
    max_tokens: int
    cache_marks: tuple[int, ...] = ()
    """Messages that end a prefix worth caching; at most four."""
    parallel_tool_calls: bool = True
    cache_key: str = ""
    """The same for all requests that share a prefix, so that the provider sends them to one cache."""
    long_cache: bool = False
    """Asks that the marked prefixes be kept for an hour."""
    stop: tuple[str, ...] = ()
    """Texts at which the reply may end. They only save tokens, so a transport may ignore them."""
    grammar: str = ""
    """The form of the reply in GBNF. It is sent only to llama.cpp's server."""

    def completion_limit(self, profile: ModelProfile) -> int:
        return min(self.max_tokens, profile.max_output_tokens or self.max_tokens)


@dataclass(frozen=True)
class RawCall:
    """A call as the provider sent it. The id may be empty, and the arguments may not be JSON."""

    id: str
    name: str
    arguments: str
    extras: dict[str, Any] = field(default_factory=dict)
    problem: str = ""
    """Why the provider itself rejected the call, in words for the model."""


@dataclass(frozen=True)
class Completion:
    """What the provider sent in answer to one request."""

    text: str
    calls: tuple[RawCall, ...]
    usage: Usage | None
    """None when the provider reported none."""
    reasoning: str = ""
    extras: dict[str, Any] = field(default_factory=dict)
    """Reasoning in the provider's own form, which must go back unchanged."""
    cut_short: bool = False
    """The completion limit ended it."""
    filtered: bool = False
    """The provider's content filter ended it."""
    prices: Prices | None = None
    """The prices of this request, where they are not the model's standard ones."""
    discounts: tuple[Discount, ...] = ()
    """Why they are not."""
    reported_cost: float | None = None
    """In USD, where the provider says what it charged."""


class TransientError(ProviderError):
    """Worth another try: a 429, a 5xx, a cut, stalled or garbled stream."""

    def __init__(self, message: str, retry_after: float | None = None):
        super().__init__(message)
        self.retry_after = retry_after


class AdjustedError(TransientError):
    """The request was refused for a reason that the next one avoids, so that one can go at once."""

    def __init__(self, message: str):
        super().__init__(message, retry_after=0.0)


class WindowExceededError(ProviderError):
    """The prompt does not fit the model's context window."""


DeltaListener = Callable[[Delta], None]
LossListener = Callable[[Completion], object]


class Model(Protocol):
    """Anything that completes a prompt."""

    @property
    def profile(self) -> ModelProfile: ...

    @property
    def warnings(self) -> Sequence[str]:
        """What the user should know of how it was set up, such as a setting that it ignores."""
        ...

    async def complete(
        self, prompt: Prompt, on_delta: DeltaListener, on_loss: LossListener | None = None
    ) -> Completion:
        """One attempt. Raises ProviderError or one of its kinds, and stops promptly when cancelled.

        If it fails or is cancelled after the provider may have begun to charge, `on_loss` first gets
        whatever had arrived.
        """
        ...
