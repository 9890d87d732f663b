"""A model behind an API: one attempt at a request, over whichever transport reaches it."""

import asyncio
import json
from collections.abc import AsyncGenerator
from contextlib import aclosing
from dataclasses import replace
from datetime import UTC, datetime

from agent.core.accounting import Discount
from agent.core.errors import ProviderError
from agent.models import failures
from agent.models.adjustments import Adjustments
from agent.models.base import AdjustedError, Completion, DeltaListener, LossListener, Prompt, TransientError
from agent.models.tariffs import is_off_peak
from agent.models.transports.base import (
    BrokenStreamError,
    Json,
    Reader,
    RefusedError,
    Transport,
    UnreachableError,
)

# After a reply's ending, only its usage is still to come.
_USAGE_SECONDS = 10
# What a reader raises when an event does not have the shape that its protocol promises.
_SHAPE_ERRORS = (AttributeError, IndexError, KeyError, TypeError)


class RemoteModel:
    """Sends a prompt, reads the stream, and says what went wrong or what it cost."""

    def __init__(self, transport: Transport, timeout: float, warnings: tuple[str, ...] = ()):
        self.profile = transport.endpoint.profile
        self.warnings = warnings
        self.transport = transport
        self._route = transport.endpoint.route
        self._timeout = timeout
        self._adjustments = Adjustments()
        self._has_answered = False

    async def complete(
        self, prompt: Prompt, on_delta: DeltaListener, on_loss: LossListener | None = None
    ) -> Completion:
        await self.transport.prepare()
        prompt = replace(prompt, max_tokens=prompt.completion_limit(self.profile))
        prompt = self._adjustments.apply_to_prompt(prompt)
        body = _merged(self.transport.body(prompt), self.transport.endpoint.extra_body)
        body = self._adjustments.apply_to_body(body)
        reader = self.transport.reader()
        sent_at = datetime.now(UTC)
        try:
            async with aclosing(self.transport.events(body, prompt)) as events:
                await self._read(events, reader, on_delta)
        except BaseException as error:
            if on_loss and _may_be_billed(error, reader):
                on_loss(self._priced(reader.so_far(), reader, prompt, sent_at))
            if isinstance(error, RefusedError | UnreachableError | BrokenStreamError):
                raise self._failure(error, prompt, body) from None
            raise
        return self._priced(reader.completion(), reader, prompt, sent_at)

    async def _read(self, events: AsyncGenerator[Json], reader: Reader, on_delta: DeltaListener) -> None:
        try:
            while (event := await self._next(events, reader)) is not None:
                self._has_answered = True
                try:
                    reader.read(event)
                except _SHAPE_ERRORS:
                    raise BrokenStreamError(f"it sent an event that makes no sense: {event!r:.100}") from None
                for delta in reader.take_deltas():
                    on_delta(delta)
        except BrokenStreamError:
            # A whole reply is not thrown away, and paid for again, because its usage was lost.
            if not reader.is_finished:
                raise
        except RefusedError as refusal:
            if not _read_rejected_call(refusal, reader):
                raise
        if not reader.is_finished:
            raise BrokenStreamError("it stopped before its end")

    async def _next(self, events: AsyncGenerator[Json], reader: Reader) -> Json | None:
        """The limit is on silence, so that a slow model may take as long as its reply needs."""
        seconds = min(self._timeout, _USAGE_SECONDS) if reader.is_finished else self._timeout
        try:
            async with asyncio.timeout(seconds):
                return await anext(events, None)
        except TimeoutError:
            raise BrokenStreamError(
                f"it sent nothing for {seconds:g} s (the request_timeout setting)."
            ) from None

    def _failure(self, error: Exception, prompt: Prompt, body: Json) -> ProviderError:
        route = self._route
        if isinstance(error, UnreachableError):
            message = failures.unreachable(route, str(error))
            # A server that has answered may be restarting. One that never has is likely the wrong address.
            return TransientError(message) if self._has_answered else ProviderError(message)
        self._has_answered = True
        if not isinstance(error, RefusedError):
            return failures.broke_off(route, str(error))
        if change := self._adjustments.learn(error, prompt, body):
            reason = failures.detail(route, error.body)
            return AdjustedError(f"{route.place} refused the request ({reason}). It goes again {change}.")
        return failures.classify(error, route)

    def _priced(
        self, completion: Completion, reader: Reader, prompt: Prompt, sent_at: datetime
    ) -> Completion:
        """A discount is booked only if the provider granted it, where it says."""
        offers = self.profile.offers
        prices = self.profile.prices
        discounts: list[Discount] = []
        if reader.service_tier == "flex" and offers.flex:
            prices = offers.flex
            discounts.append("flex")
        elif offers.off_peak and is_off_peak(self.transport.endpoint.entry, sent_at):
            prices = offers.off_peak
            discounts.append("off_peak")
        if prompt.long_cache and self.profile.cache_marks:
            discounts.append("long_cache")
            prices = prices and prices.with_long_cache(_long_share(reader))
        if not discounts:
            return completion
        return replace(completion, prices=prices, discounts=tuple(discounts))


def _long_share(reader: Reader) -> float:
    written = reader.usage.cache_write_tokens if reader.usage else None
    if not written or reader.long_cache_tokens is None:
        return 1.0
    return min(reader.long_cache_tokens / written, 1.0)


def _may_be_billed(error: BaseException, reader: Reader) -> bool:
    """Providers charge for what they generated, whether or not it arrived."""
    if isinstance(error, UnreachableError):
        return False
    if isinstance(error, RefusedError):
        return reader.has_begun
    return True


def _read_rejected_call(refusal: RefusedError, reader: Reader) -> bool:
    """Groq checks calls itself, and reports a bad one as an error. That is the model's to put right."""
    try:
        error = json.loads(refusal.body)["error"]
        if error["code"] != "tool_use_failed":
            return False
    except (ValueError, KeyError, TypeError):
        return False
    reader.reject_call(str(error.get("failed_generation") or ""), str(error.get("message"))[:500])
    return True


def _merged(body: Json, extra: Json) -> Json:
    """Tables are merged at every depth, so that an extra field does not displace its neighbours."""
    merged = dict(body)
    for name, value in extra.items():
        if isinstance(value, dict) and isinstance(merged.get(name), dict):
            merged[name] = _merged(merged[name], value)
        else:
            merged[name] = value
    return merged
