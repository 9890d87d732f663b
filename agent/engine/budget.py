"""Holds a run, sub-agents included, to its caps: room for a request is found before it is sent."""

import asyncio
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager, nullcontext

from agent.core.accounting import Prices, Usage
from agent.core.display import money
from agent.core.errors import FarthingError, UsageError
from agent.core.policy import Policy
from agent.events import Billed, ModelProfile
from agent.settings.schema import Settings

# A reply with less room than this could not hold a useful call.
_LEAST_COMPLETION = 128
_WARNING_SHARE = 0.8


class BudgetError(FarthingError):
    """The run has reached one of its caps."""

    exit_code = 3


class Budget:
    """What one run has spent, and what it may still spend."""

    def __init__(self, policy: Policy, settings: Settings, cost_today: Callable[[], float]):
        self.max_tokens = settings.max_tokens or policy.max_total_tokens
        self.max_cost = settings.max_cost or policy.max_cost
        self._max_daily = settings.max_cost_per_day or policy.max_cost_per_day
        self._max_calls = policy.max_tool_calls
        self._cost_today = cost_today
        self.usage = Usage()
        self.cost: float | None = 0.0
        self.turns = 0
        self.tool_calls = 0
        self.first_model_tokens: int | None = None
        """What a model may spend before a stronger one takes over."""
        self.has_reached_cap = False
        """A cap on the whole run's tokens or cost has stopped it."""
        self._last_cost = 0.0
        self._last_tokens = 0
        self._underestimate = 0
        self._lock = asyncio.Lock()

    def check_priced(self, model: ModelProfile) -> None:
        if model.prices is None and (self.max_cost or self._max_daily):
            raise UsageError(
                f"A cost cap is set, but the price of {model.name} is unknown. "
                f'Give prices under [models."{model.name}"], or cap the run with --max-tokens.'
            )

    def exclusive(self) -> AbstractAsyncContextManager[object]:
        """Under a cap, requests go out one at a time, so that each knows what the others spent."""
        return self._lock if self.max_tokens or self.max_cost or self._max_daily else nullcontext()

    def reserve(self, prompt_tokens: int, wanted: int, prices: Prices | None) -> int:
        """How long a reply can be afforded, even if the cache misses."""
        prompt_tokens += self._underestimate
        room: dict[str, int] = {}
        if self.max_tokens:
            left = self.max_tokens - self.usage.total_tokens - prompt_tokens
            room[f"max_tokens is {self.max_tokens:,}, with {self.usage.total_tokens:,} spent"] = left
        if prices:
            for name, cap, spent in self._cost_caps():
                left = _affordable(cap - spent, prompt_tokens, wanted, prices)
                room[f"{name} is {money(cap)}, with {money(spent)} spent"] = left
        for cap_text, left in room.items():
            if left < min(_LEAST_COMPLETION, wanted):
                self.has_reached_cap = True
                raise BudgetError(f"The next request would pass the budget: {cap_text}.")
        if self.first_model_tokens and self.usage.total_tokens + prompt_tokens > self.first_model_tokens:
            raise BudgetError(f"The first model has used its {self.first_model_tokens:,} tokens.")
        return min([wanted, *room.values()])

    def spend(self, billed: Billed, expected_prompt: int) -> None:
        self.usage += billed.usage
        self.cost = None if self.cost is None or billed.cost is None else self.cost + billed.cost
        if billed.purpose == "lost":
            return
        # A session's first bill calibrates its counts; a later surprise may well come again.
        self._underestimate = max(billed.usage.prompt_tokens - expected_prompt, 0) if billed.turn > 1 else 0
        self.turns += 1
        self._last_cost = billed.cost or 0.0
        self._last_tokens = billed.usage.total_tokens

    def pass_on(self, policy: Policy) -> None:
        """To a stronger model. It has tool calls of its own, and what is left under the other caps."""
        self.first_model_tokens = None
        self._max_calls = policy.max_tool_calls and self.tool_calls + policy.max_tool_calls

    def count_call(self) -> None:
        if self._max_calls and self.tool_calls >= self._max_calls:
            raise BudgetError(f"The run has used all its tool calls: max_tool_calls is {self._max_calls}.")
        self.tool_calls += 1

    def nearly_spent(self) -> bool:
        """Most of a cap is gone, or what is left would not pay for three more such requests."""
        uses: list[tuple[float | None, float, float]] = [
            (self.max_tokens, self.usage.total_tokens, self._last_tokens),
            (self._max_calls, self.tool_calls, 1),
            *((cap, spent, self._last_cost) for _, cap, spent in self._cost_caps()),
        ]
        return any(
            cap and (spent >= cap * _WARNING_SHARE or spent + 3 * last > cap) for cap, spent, last in uses
        )

    def _cost_caps(self) -> list[tuple[str, float, float]]:
        caps = [("max_cost", self.max_cost, self.cost or 0.0)] if self.max_cost else []
        if self._max_daily:
            caps.append(("max_cost_per_day", self._max_daily, self._cost_today()))
        return caps


def _affordable(dollars: float, prompt_tokens: int, wanted: int, prices: Prices) -> int:
    """How many tokens of reply the money buys, once the prompt is paid for."""
    rates = prices.at(prompt_tokens)
    spare = dollars * 1e6 - prompt_tokens * max(rates.input, rates.cache_write)
    if spare < 0:
        return 0
    return int(spare / rates.output) if rates.output else wanted
