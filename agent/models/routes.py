"""From a model's name to where its requests go, and with which key."""

import os
from dataclasses import dataclass
from urllib.parse import urlsplit

from agent.core.errors import UsageError
from agent.models import catalog
from agent.settings.schema import Settings

SERVER_KEY = "FARTHING_API_KEY"
# Hosted providers that need just a key, and the variables that litellm reads it from.
KEY_VARIABLES = {
    "anthropic": ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"),
    "openai": ("OPENAI_API_KEY",),
    "gemini": ("GEMINI_API_KEY", "GOOGLE_API_KEY"),
    "deepseek": ("DEEPSEEK_API_KEY",),
    "mistral": ("MISTRAL_API_KEY",),
    "xai": ("XAI_API_KEY",),
    "groq": ("GROQ_API_KEY",),
    "openrouter": ("OPENROUTER_API_KEY", "OR_API_KEY"),
}
OLLAMA = "ollama_chat"
# Routes to a server that speaks OpenAI's format, whichever model is behind it.
COMPATIBLE = {"openai", "hosted_vllm", "litellm_proxy", "llamafile", "lm_studio", OLLAMA}
_LOOPBACK = {"localhost", "127.0.0.1", "::1"}


@dataclass(frozen=True)
class Route:
    provider: str
    model: str
    """The provider's own name for it."""
    address: str | None = None
    """None for the provider's own service."""
    key_variable: str = SERVER_KEY

    @property
    def name(self) -> str:
        return f"{self.provider}/{self.model}"

    @property
    def key(self) -> str | None:
        return os.environ.get(self.key_variable, "").strip() or None

    @property
    def place(self) -> str:
        """For messages, so without any password or query."""
        if not self.address:
            return self.provider
        parts = urlsplit(self.address)
        return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"


def is_local(name: str) -> bool:
    return name.partition("/")[0] == "local"


def has_prefix(name: str) -> bool:
    prefix, slash, _ = name.partition("/")
    return bool(slash) and catalog.is_provider(prefix)


def key_variable(provider: str) -> str:
    """The provider's variable that is set, or else its usual one."""
    names = KEY_VARIABLES.get(provider, (f"{provider.removesuffix('_chat').upper()}_API_KEY",))
    return next((name for name in names if os.environ.get(name, "").strip()), names[0])


def find_route(name: str, settings: Settings) -> Route:
    """The provider is empty for a name that says nothing of one."""
    if has_prefix(name):
        provider, _, model = name.partition("/")
    elif settings.api_base:
        return Route("openai", name, _checked(settings.api_base))
    else:
        provider, model = catalog.provider_of(catalog.entry_named(name)), name
    # litellm's plain `ollama` route has no native tool calls.
    provider = OLLAMA if provider == "ollama" else provider
    variable = key_variable(provider)
    if not settings.api_base:
        address = _usual_address(provider)
        return Route(provider, model, address and _checked(address), variable)
    address = _checked(settings.api_base)
    private = urlsplit(address).scheme == "https" or urlsplit(address).hostname in _LOOPBACK
    lends_key = private and os.environ.get(variable) and not os.environ.get(SERVER_KEY)
    return Route(provider, model, address, variable if lends_key else SERVER_KEY)


def usable_route(name: str, settings: Settings) -> Route:
    route = find_route(name, settings)
    if not route.provider or not route.model:
        raise UsageError(
            f"Unknown model {name!r}. Name it with its provider, as in anthropic/NAME or openai/NAME, "
            "or give its server with --api-base."
        )
    if route.provider in KEY_VARIABLES and not route.address and not route.key:
        raise UsageError(f"{name} needs a key: set {route.key_variable}, or give a server with --api-base.")
    if route.key and not (route.key.isascii() and route.key.isprintable()):
        raise UsageError(f"{route.key_variable} holds a character that no key has. Copy the key again.")
    return route


def _usual_address(provider: str) -> str | None:
    """litellm obeys these variables too, so the profile and the messages must know of them."""
    if provider == OLLAMA:
        return os.environ.get("OLLAMA_API_BASE") or "http://localhost:11434"
    if provider in COMPATIBLE or provider == "anthropic":
        return os.environ.get(f"{provider.upper()}_BASE_URL") or os.environ.get(
            f"{provider.upper()}_API_BASE"
        )
    return None


def _checked(address: str) -> str:
    try:
        parts = urlsplit(address := address.strip())
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            return address.rstrip("/").removesuffix("/chat/completions")
    except ValueError:
        pass
    raise UsageError(f"{address.rpartition('@')[2]!r} is not an address such as http://127.0.0.1:8080/v1.")
