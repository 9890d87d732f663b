"""What the engine needs from a model."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Protocol

from agent.core.accounting import Usage
from agent.core.errors import ProviderError
from agent.events import Delta, ModelProfile


@dataclass(frozen=True)
class Prompt:
    messages: list[dict[str, Any]]
    """In OpenAI's format, with provider fields merged back in."""
    tools: list[dict[str, Any]]
    """Function schemas. Empty where calls are carried as text."""
    max_tokens: int
    cache_marks: tuple[int, ...] = ()
    """Messages that end a prefix worth caching; at most four."""
    parallel_tool_calls: bool = True

    def completion_limit(self, profile: ModelProfile) -> int:
        return min(self.max_tokens, profile.max_output_tokens or self.max_tokens)


@dataclass(frozen=True)
class RawCall:
    """A call as the provider sent it. The id may be empty, and the arguments may not be JSON."""

    id: str
    name: str
    arguments: str
    extras: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Completion:
    text: str
    calls: tuple[RawCall, ...]
    usage: Usage | None
    """None when the provider reported none."""
    reasoning: str = ""
    extras: dict[str, Any] = field(default_factory=dict)
    """Message fields that must go back unchanged."""
    cut_short: bool = False
    """The completion limit ended it."""
    filtered: bool = False
    """The provider's content filter ended it."""


class TransientError(ProviderError):
    """Worth another try: a 429, a 5xx, a cut, stalled or garbled stream."""

    def __init__(self, message: str, retry_after: float | None = None):
        super().__init__(message)
        self.retry_after = retry_after


class WindowExceededError(ProviderError):
    """The prompt does not fit the model's context window."""


class Model(Protocol):
    @property
    def profile(self) -> ModelProfile: ...

    async def complete(self, prompt: Prompt, on_delta: Callable[[Delta], None]) -> Completion:
        """One attempt. Raises ProviderError or one of its kinds, and stops promptly when cancelled."""
        ...
