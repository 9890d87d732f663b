"""Tries a request again when the failure may pass."""

import asyncio
import random
from collections.abc import Awaitable, Callable

from agent.core.errors import ProviderError
from agent.models.base import AdjustedError, Completion, TransientError

FailureListener = Callable[[str, float | None], None]
"""Hears of a failed attempt: the reason, and the seconds until the next attempt or None."""

_FIRST_WAIT = 0.5
_LONGEST_BACKOFF = 30
_LONGEST_WAIT = 300


async def with_retries(
    attempt: Callable[[], Awaitable[Completion]], on_failure: FailureListener, retries: int
) -> Completion:
    backoff = _FIRST_WAIT
    while True:
        try:
            return await attempt()
        except AdjustedError as error:
            # The next request is a different one, so it uses up no retry.
            on_failure(str(error), 0.0)
            continue
        except ProviderError as error:
            if not isinstance(error, TransientError) or not retries:
                on_failure(str(error), None)
                raise
            wait = error.retry_after
            if wait is None:
                wait = backoff * random.uniform(0.75, 1.25)
            if wait > _LONGEST_WAIT:
                reason = f"{error} It asks for a wait of {wait:,.0f} s; resume the session after that."
                on_failure(reason, None)
                raise ProviderError(reason) from error
            on_failure(str(error), wait)
        await asyncio.sleep(wait)
        retries -= 1
        backoff = min(backoff * 2, _LONGEST_BACKOFF)
