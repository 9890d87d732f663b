"""Tries a request again when the failure may pass."""

import asyncio
import random
from collections.abc import Callable

from agent.core.errors import ProviderError
from agent.events import Delta
from agent.models.base import AdjustedError, Completion, Model, Prompt, TransientError

_FIRST_WAIT = 0.5
_LONGEST_BACKOFF = 30
_LONGEST_WAIT = 300


async def complete_with_retries(
    model: Model,
    prompt: Prompt,
    on_delta: Callable[[Delta], None],
    on_failure: Callable[[str, float | None], None],
    retries: int,
) -> Completion:
    """`on_failure` hears of every failed attempt, with the seconds until the next one or None."""
    backoff = _FIRST_WAIT
    while True:
        try:
            return await model.complete(prompt, on_delta)
        except AdjustedError as error:
            on_failure(str(error), 0.0)
            continue
        except ProviderError as error:
            if not isinstance(error, TransientError) or not retries:
                on_failure(str(error), None)
                raise
            wait = backoff * random.uniform(0.75, 1.25) if error.retry_after is None else error.retry_after
            if wait > _LONGEST_WAIT:
                reason = f"{error} It asks for a wait of {wait:,.0f} s; resume the session after that."
                on_failure(reason, None)
                raise ProviderError(reason) from error
            on_failure(str(error), wait)
        await asyncio.sleep(wait)
        retries, backoff = retries - 1, min(backoff * 2, _LONGEST_BACKOFF)
