"""What every transport is given, and what it gives back."""

import hashlib
import os
import re
from abc import ABC, abstractmethod
from collections.abc import AsyncGenerator
from dataclasses import dataclass, field, replace
from typing import Any

from agent.core.accounting import Usage
from agent.events import Delta, ModelProfile
from agent.models.base import CALL_ID_LENGTH, Completion, Prompt, RawCall
from agent.models.catalog import Entry
from agent.models.routes import Route

Json = dict[str, Any]


@dataclass(frozen=True)
class Endpoint:
    """One model at one provider, with everything that shapes a request to it."""

    profile: ModelProfile
    route: Route
    entry: Entry = field(default_factory=dict)
    """What the catalogue says of the model; empty if it is not listed."""
    verbosity: str | None = None
    flex: bool = False
    takes_grammar: bool = False
    extra_body: Json = field(default_factory=dict)
    extra_headers: dict[str, str] = field(default_factory=dict)

    @property
    def effort(self) -> str | None:
        return self.profile.sampling.get("reasoning_effort")

    def sampling(self, *names: str) -> Json:
        return {name: value for name, value in self.profile.sampling.items() if name in names}

    def call_id(self, recorded: str) -> str:
        """An id that this provider accepts, for a call that another may have made."""
        if re.fullmatch(self.route.service.call_id, recorded):
            return recorded
        return hashlib.sha256(recorded.encode()).hexdigest()[:CALL_ID_LENGTH]

    def provider_fields(self, prompt: Prompt) -> Json:
        """The fields by which OpenAI's two protocols ask for cache affinity and the flex tier."""
        fields: Json = {}
        affinity_field = self.route.service.affinity_field
        if affinity_field and prompt.cache_key:
            fields[affinity_field] = prompt.cache_key
        if self.flex:
            fields["service_tier"] = "flex"
        return fields

    def provider_headers(self, prompt: Prompt) -> dict[str, str]:
        service = self.route.service
        headers = {}
        for header, variable in service.header_variables.items():
            if value := os.environ.get(variable):
                headers[header] = value
        if service.affinity_header and prompt.cache_key:
            headers[service.affinity_header] = prompt.cache_key
        return headers


class RefusedError(Exception):
    """The provider answered with an error: an HTTP status, or an event in the middle of its stream."""

    def __init__(self, status: int | None, body: str, retry_after: str = "", in_stream: bool = False):
        super().__init__(body)
        self.status = status
        self.body = body
        self.retry_after = retry_after
        self.in_stream = in_stream


class UnreachableError(Exception):
    """No connection was made, so nothing was sent."""


class BrokenStreamError(Exception):
    """The request went out, and its answer was cut off or made no sense."""


@dataclass
class OpenCall:
    """A call whose pieces are still arriving."""

    id: str = ""
    name: str = ""
    arguments: list[str] = field(default_factory=list)
    extras: Json = field(default_factory=dict)
    problem: str = ""

    def closed(self) -> RawCall:
        return RawCall(self.id, self.name, "".join(self.arguments), self.extras, self.problem)


class Reader(ABC):
    """Joins the events of one stream into a completion."""

    def __init__(self) -> None:
        self.calls: list[OpenCall] = []
        self.usage: Usage | None = None
        self.is_finished = False
        """The provider has said why the reply ends. A stream that just stops is no reply."""
        self.cut_short = False
        self.filtered = False
        self.service_tier: str | None = None
        self.long_cache_tokens: int | None = None
        """How many of the tokens written to the cache were written for an hour, if the provider says."""
        self.reported_cost: float | None = None
        self._text: list[str] = []
        self._reasoning: list[str] = []
        self._deltas: list[Delta] = []

    @abstractmethod
    def read(self, event: Json) -> None:
        """Raises RefusedError for an event that reports an error."""

    @abstractmethod
    def extras(self) -> Json:
        """What must go back with this reply in later requests."""

    @property
    def reasoning(self) -> str:
        return "".join(self._reasoning)

    @property
    def has_begun(self) -> bool:
        return bool(self._text or self._reasoning or self.calls or self.usage)

    def add_text(self, text: str | None) -> None:
        if text:
            self._text.append(_checked(text))
            self._deltas.append(Delta("text", text))

    def add_reasoning(self, text: str | None) -> None:
        if text:
            self._reasoning.append(_checked(text))
            self._deltas.append(Delta("reasoning", text))

    def take_deltas(self) -> list[Delta]:
        deltas = self._deltas
        self._deltas = []
        return deltas

    def reject_call(self, attempt: str, reason: str) -> None:
        """Ends the reply with a call that the provider could not parse, so that the model is told of it."""
        problem = f"The provider rejected the call, so it did not run: {reason} Send it again, corrected."
        self.calls.append(OpenCall(arguments=[attempt], problem=problem))
        self.is_finished = True

    def so_far(self) -> Completion:
        """What has arrived, which is enough to estimate its cost."""
        calls = tuple(call.closed() for call in self.calls)
        text = "".join(self._text)
        return Completion(text, calls, self.usage, self.reasoning, reported_cost=self.reported_cost)

    def completion(self) -> Completion:
        extras = {key: value for key, value in self.extras().items() if value}
        return replace(self.so_far(), extras=extras, cut_short=self.cut_short, filtered=self.filtered)


class Transport(ABC):
    """Speaks one protocol to one endpoint."""

    def __init__(self, endpoint: Endpoint):
        self.endpoint = endpoint

    async def prepare(self) -> None:  # noqa: B027 - most transports have nothing to wait for
        """Waits for whatever must be loaded before a request can go out."""

    @abstractmethod
    def body(self, prompt: Prompt) -> Json: ...

    @abstractmethod
    def events(self, body: Json, prompt: Prompt) -> AsyncGenerator[Json]:
        """Sends the request. Raises RefusedError, UnreachableError or BrokenStreamError."""

    @abstractmethod
    def reader(self) -> Reader: ...


def cache_control(prompt: Prompt) -> Json:
    """Anthropic's cache mark, which gateways pass on."""
    if prompt.long_cache:
        return {"type": "ephemeral", "ttl": "1h"}
    return {"type": "ephemeral"}


def text_in(event: Json, key: str) -> str:
    """A field that holds text, or is null or missing."""
    return _checked(event.get(key) or "")


def count_in(table: Json | None, *keys: str) -> int | None:
    """The first of these token counts that is reported. What is not a count is taken as not reported."""
    for key in keys:
        count = (table or {}).get(key)
        if type(count) is int and count >= 0:
            return count
    return None


def split_image(data_url: str) -> tuple[str, str]:
    """The media type and the base64 data."""
    header, _, data = data_url.partition(",")
    return header.removeprefix("data:").removesuffix(";base64"), data


def _checked(text: object) -> str:
    if not isinstance(text, str):
        raise TypeError(f"expected text, not {type(text).__name__}")
    return text
