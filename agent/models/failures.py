"""Sorts a failed request into one of our errors, with one line that names the cause."""

import json
import re
import time
from email.utils import parsedate_to_datetime

from agent.core.errors import ProviderError
from agent.models.base import TransientError, WindowExceededError
from agent.models.routes import Route
from agent.models.transports.base import RefusedError
from agent.workspace.secrets import Redactor

_OVERFLOW = re.compile(
    r"""
      ContextWindowExceeded | context_length_exceeded | exceed_context_size | request_too_large
    | maximum\ (context|prompt)\ length
    | (prompt|input)\ is\ too\ long
    | exceeds?\ (the\ )?(available\ |maximum\ |model's\ )*context
    | longer\ than\ the\ maximum\ model\ length
    | (greater|longer)\ than\ the\ context\ length
    | context\ (length\ of\ only|the\ overflows)
    | reduce\ the\ length\ of\ the\ messages
    | input\ token\ count.{0,40}exceeds
    """,
    re.IGNORECASE | re.VERBOSE,
)
_NO_CREDIT = re.compile(r"insufficient_quota|credit balance is too low|Insufficient Balance")
# Inside a stream, an error has no status. These kinds would fail in the same way again.
_LASTING_KINDS = re.compile(
    r'"(invalid_request_error|invalid_prompt|authentication_error|permission_error|billing_error'
    r'|\w+_policy(_violation)?)"'
)
# Gemini says in the body how long to wait.
_RETRY_DELAY = re.compile(r"retryDelay\W+([0-9]+(?:\.[0-9]+)?)s")
_PASSING_STATUSES = (408, 409, 429, 498)
# litellm puts the names of its own classes before the provider's words.
_WRAPPING = re.compile(r"^(?:(?:litellm\.)?\w+(?:Error|Exception)(?::| -) *)+")
_MESSAGE = re.compile(r'"(?:message|error|detail)": ?("(?:[^"\\]|\\.)+")')
_LONGEST_DETAIL = 300


def key_refused(route: Route) -> str:
    if route.key:
        return f"{route.place} refused {route.key_source}."
    if not route.address:
        return f"{route.place} found no valid credentials. litellm's page for that provider names them."
    return f"{route.place} wants credentials: set {route.key_variable}, or run `agent login --api-base`."


def unreachable(route: Route, reason: str) -> str:
    return f"Cannot reach {route.place}: {detail(route, reason)}"


def broke_off(route: Route, reason: str) -> TransientError:
    return TransientError(
        f"The reply from {route.place} broke off: {detail(route, reason) or 'no reason given'}"
    )


def classify(refusal: RefusedError, route: Route) -> ProviderError:
    status = refusal.status
    words = detail(route, refusal.body)
    if status == 401:
        return ProviderError(f"{key_refused(route)} ({words})")
    if status == 407:
        return ProviderError(f"The proxy on the way to {route.place} wants credentials (HTTP 407).")
    if status == 413 or (status != 429 and _OVERFLOW.search(refusal.body)):
        return WindowExceededError(f"The prompt does not fit the window of {route.model}: {words}")
    has_no_credit = bool(_NO_CREDIT.search(refusal.body))
    if status is None:
        if refusal.in_stream and not has_no_credit and not _LASTING_KINDS.search(refusal.body):
            return broke_off(route, refusal.body)
        return ProviderError(f"Cannot call {route.name}: {words}")
    message = f"{route.place} answered HTTP {status}: {words}"
    if (status in _PASSING_STATUSES or status >= 500) and not has_no_credit:
        return TransientError(message, _wait_asked_for(refusal))
    return ProviderError(message)


def detail(route: Route, text: str) -> str:
    """The provider's own words, on one line and without secrets."""
    if key := route.key:
        text = text.replace(key, "[key]")
    text = Redactor().redact(text[: 20 * _LONGEST_DETAIL])
    if message := _MESSAGE.search(text):
        text = _unquoted(message[1])
    else:
        text = _WRAPPING.sub("", text).partition(" Original exception")[0]
    text = text.partition("Traceback (most")[0]
    printable = "".join(character if character.isprintable() else " " for character in text)
    return " ".join(printable.split())[:_LONGEST_DETAIL]


def _unquoted(literal: str) -> str:
    try:
        return str(json.loads(literal, strict=False))
    except ValueError:
        return literal.strip('"')


def _wait_asked_for(refusal: RefusedError) -> float | None:
    header = refusal.retry_after
    if not header:
        delay = _RETRY_DELAY.search(refusal.body)
        return float(delay[1]) if delay else None
    try:
        if re.fullmatch(r"[0-9.]+", header):
            return float(header)
        return max(parsedate_to_datetime(header).timestamp() - time.time(), 0)
    except ValueError:
        return None
