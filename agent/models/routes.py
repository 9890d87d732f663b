"""From a model's name to where its requests go, and with which key."""

import os
from dataclasses import dataclass
from ipaddress import ip_address
from urllib.parse import urlsplit

from agent.core.errors import UsageError
from agent.models import catalog
from agent.models.providers import (
    COMPATIBLE_SERVER,
    HOSTED,
    OLLAMA,
    OPENAI_GATEWAY,
    PROVIDERS,
    THROUGH_LITELLM,
    Provider,
)
from agent.settings.credentials import stored_key
from agent.settings.schema import Settings

SERVER_KEY = "FARTHING_API_KEY"
# litellm's way to ask for the Responses protocol, as in openai/responses/gpt-5.4.
_RESPONSES_PREFIX = "responses/"
# People often paste the address of the endpoint itself.
_ENDPOINT_PATHS = ("/chat/completions", "/responses", "/messages")


@dataclass(frozen=True)
class Route:
    """Where the requests for one model go."""

    provider: str
    model: str
    """The provider's own name for it."""
    address: str | None = None
    """None for a hosted provider's own service."""
    key_variable: str = SERVER_KEY
    """Empty if no key may be sent."""
    asks_for_responses: bool = False

    @property
    def name(self) -> str:
        return f"{self.provider}/{self.model}"

    @property
    def service(self) -> Provider:
        """The habits of whoever answers at the other end."""
        if self.provider != "openai" or not self.address:
            return PROVIDERS.get(self.provider, THROUGH_LITELLM)
        return OPENAI_GATEWAY if catalog.entry_at("openai", self.model) else COMPATIBLE_SERVER

    @property
    def base(self) -> str:
        """The address that paths are added to. Empty where only litellm knows it."""
        return self.address or self.service.address or ""

    @property
    def key_name(self) -> str:
        """What `agent login` stores the key under. A server's key is for that server alone."""
        if self.key_variable == SERVER_KEY and self.address:
            return origin_of(self.address)
        return self.key_variable

    @property
    def key(self) -> str | None:
        return _variable(self.key_variable) or stored_key(self.key_name)

    @property
    def key_source(self) -> str:
        if _variable(self.key_variable):
            return f"the key in {self.key_variable}"
        return "the key that `agent login` stored"

    @property
    def place(self) -> str:
        """For messages, so without any password or query."""
        if not self.address:
            return self.provider
        return origin_of(self.address) + urlsplit(self.address).path


def origin_of(address: str) -> str:
    parts = urlsplit(address)
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}"


def is_loopback(address: str) -> bool:
    host = urlsplit(address).hostname or ""
    try:
        # Servers print 0.0.0.0 as their address, and connecting to it reaches this machine.
        return ip_address(host).is_loopback or ip_address(host).is_unspecified
    except ValueError:
        return host == "localhost"


def is_local(name: str) -> bool:
    return name.partition("/")[0] == "local"


def has_prefix(name: str) -> bool:
    prefix, slash, _ = name.partition("/")
    return bool(slash) and (prefix in PROVIDERS or catalog.is_provider(prefix))


def key_variables(provider: str) -> tuple[str, ...]:
    known = PROVIDERS.get(provider, THROUGH_LITELLM).key_variables
    return known or (f"{provider.removesuffix('_chat').upper()}_API_KEY",)


def key_variable(provider: str) -> str:
    """The provider's variable that is set, or else its usual one."""
    names = key_variables(provider)
    return next(filter(_variable, names), names[0])


def find_route(name: str, settings: Settings) -> Route:
    """The provider is empty for a name that says nothing of one."""
    if has_prefix(name):
        provider, _, model = name.partition("/")
    elif settings.api_base:
        return Route("openai", name, checked_address(settings.api_base))
    else:
        provider = catalog.provider_of(catalog.entry_named(name))
        model = name
    if provider == "ollama":
        # litellm's plain `ollama` route has no native tool calls.
        provider = OLLAMA
    asks_for_responses = provider == "openai" and model.startswith(_RESPONSES_PREFIX)
    if asks_for_responses:
        model = model.removeprefix(_RESPONSES_PREFIX)

    variable = key_variable(provider)
    address = _own_address(provider, settings.api_base or _usual_address(provider))
    if address and settings.api_base and not _may_borrow_key(address, variable):
        variable = SERVER_KEY
    return Route(provider, model, address, variable, asks_for_responses)


def usable_route(name: str, settings: Settings) -> Route:
    route = find_route(name, settings)
    if not route.provider or not route.model:
        raise UsageError(
            f"Unknown model {name!r}. Name it with its provider, as in anthropic/NAME or openai/NAME, "
            "or give its server with --api-base."
        )
    key = route.key
    if route.provider in HOSTED and not route.address and not key:
        raise UsageError(
            f"{name} needs a key: set {route.key_variable}, run `agent login {route.provider}`, "
            "or give a server with --api-base."
        )
    if not route.base and route.service.transport != "litellm":
        raise UsageError(f"{name} needs the address of its server. Give it with --api-base.")
    if key and not (key.isascii() and key.isprintable()):
        raise UsageError(f"{route.key_variable} holds a character that no key has. Copy the key again.")
    return route


def checked_address(address: str) -> str:
    address = address.strip()
    try:
        parts = urlsplit(address)
        is_valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_valid = False
    if not is_valid:
        shown = address.rpartition("@")[2]
        raise UsageError(f"{shown!r} is not an address such as http://127.0.0.1:8080/v1.")
    address = address.rstrip("/")
    for path in _ENDPOINT_PATHS:
        address = address.removesuffix(path)
    return address


def _variable(name: str) -> str | None:
    return os.environ.get(name, "").strip() or None


def _may_borrow_key(address: str, variable: str) -> bool:
    """A provider's key goes to another address only if that has no key of its own, and never in the clear."""
    if _variable(SERVER_KEY) or stored_key(origin_of(address)):
        return False
    is_private = urlsplit(address).scheme == "https" or is_loopback(address)
    return is_private and bool(_variable(variable) or stored_key(variable))


def _usual_address(provider: str) -> str | None:
    service = PROVIDERS.get(provider, THROUGH_LITELLM)
    from_variables = next(filter(None, map(_variable, service.address_variables)), None)
    return from_variables or (None if service.is_hosted else service.address)


def _own_address(provider: str, address: str | None) -> str | None:
    if not address:
        return None
    address = checked_address(address)
    hosted = HOSTED.get(provider)
    if hosted and address == hosted.address and not _variable(SERVER_KEY):
        # Spelling out the provider's own address must not cost the user its protocol and discounts.
        return None
    return address
