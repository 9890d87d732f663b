"""Sorts a failed request into one of our errors, with one line that names the cause."""

import re
import time
from collections.abc import Iterator
from email.utils import parsedate_to_datetime

import httpx

from agent.core.errors import ProviderError
from agent.models.base import TransientError, WindowExceededError
from agent.models.routes import Route
from agent.workspace.secrets import Redactor

_OVERFLOW = re.compile(
    r"ContextWindowExceeded|context_length_exceeded|exceed_context_size|maximum context length"
    r"|prompt is too long|exceeds? (the )?(available |maximum )?context|longer than the maximum model length",
    re.IGNORECASE,
)
_NO_CREDIT = re.compile(r"insufficient_quota|credit balance is too low")
# litellm puts the names of its own classes before the provider's words.
_WRAPPING = re.compile(r"^(?:(?:litellm\.)?\w+(?:Error|Exception)(?::| -) *)+")
_MESSAGE = re.compile(r'"message": ?"((?:[^"\\]|\\.)+)"')
_LONGEST_DETAIL = 300


def key_refused(route: Route) -> str:
    if route.key:
        return f"{route.place} refused the key in {route.key_variable}."
    if not route.address:
        return f"{route.place} found no valid credentials. litellm's page for that provider names them."
    return f"{route.place} wants credentials: set {route.key_variable}."


def unreachable(route: Route, error: BaseException) -> str:
    return f"Cannot reach {route.place}: {_detail(route, error) or 'no answer'}"


def classify(error: Exception, route: Route, has_answered: bool, streaming: bool) -> ProviderError:
    chain = list(_causes(error))
    for cause in chain:
        if isinstance(cause, httpx.ConnectError | httpx.ConnectTimeout):
            # A server that has answered may be restarting. One that never has is likely the wrong address.
            return (TransientError if has_answered else ProviderError)(unreachable(route, cause))
    refusal = next((cause.response for cause in chain if isinstance(cause, httpx.HTTPStatusError)), None)
    status, detail = _own_status(error) if refusal is None else refusal.status_code, _detail(route, error)
    words = " ".join(f"{type(cause).__name__} {cause} {getattr(cause, 'code', '')}" for cause in chain)
    if status == 401:
        return ProviderError(f"{key_refused(route)} ({detail})")
    if status != 429 and _OVERFLOW.search(words):
        return WindowExceededError(f"The prompt does not fit the window of {route.model}: {detail}")
    # Gemini's request goes out only when its stream is first read, so a refusal can come while streaming.
    if (streaming and refusal is None) or any(isinstance(cause, httpx.TransportError) for cause in chain):
        return TransientError(f"The reply from {route.place} broke off: {detail}")
    if status is None:
        return ProviderError(f"Cannot call {route.name}: {detail}")
    message = f"{route.place} answered HTTP {status}: {detail}"
    if (status in (408, 409, 429) or status >= 500) and not _NO_CREDIT.search(words):
        return TransientError(message, None if refusal is None else _retry_after(refusal))
    return ProviderError(message)


def _own_status(error: Exception) -> int | None:
    # litellm gives this class, with a status of 500, to any exception that it did not foresee.
    return None if type(error).__name__ == "APIConnectionError" else getattr(error, "status_code", None)


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    seen = set()
    while error is not None and id(error) not in seen:
        seen.add(id(error))
        yield error
        error = error.__cause__ or error.__context__


def _detail(route: Route, error: BaseException) -> str:
    text = str(error).replace(route.key, "[key]") if route.key else str(error)
    text = Redactor().redact(text[: 20 * _LONGEST_DETAIL])
    text = (
        match[1]
        if (match := _MESSAGE.search(text))
        else _WRAPPING.sub("", text).partition(" Original exception")[0]
    )
    text = "".join(c if c.isprintable() else " " for c in text.partition("Traceback (most")[0])
    return " ".join(text.split())[:_LONGEST_DETAIL]


def _retry_after(refusal: httpx.Response) -> float | None:
    value = refusal.headers.get("retry-after", "")
    try:
        if re.fullmatch(r"[0-9.]+", value):
            return float(value)
        return max(parsedate_to_datetime(value).timestamp() - time.time(), 0)
    except ValueError:
        return None
