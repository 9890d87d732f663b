"""Asks a server what it serves, with how large a window, and at what price."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import httpx2

from agent.core.errors import ProviderError, UsageError
from agent.models.catalog import Entry
from agent.models.failures import key_refused, unreachable
from agent.models.providers import OLLAMA
from agent.models.routes import Route
from agent.models.transports.anthropic import key_headers
from agent.models.transports.connection import CONNECT_ERRORS, SETUP_ERRORS, Connection, with_path

Json = dict[str, Any]

_SECONDS = 3
_HOSTED_SECONDS = 10
_OLLAMA_LOAD_SECONDS = 120
_OLLAMA_SMALLEST_WINDOW = 4096
# OpenRouter's names for its prices, and the catalogue's.
_PRICE_NAMES = {
    "prompt": "input_cost_per_token",
    "completion": "output_cost_per_token",
    "input_cache_read": "cache_read_input_token_cost",
    "input_cache_write": "cache_creation_input_token_cost",
}


@dataclass(frozen=True)
class Window:
    """A context window, as a server tells it."""

    tokens: int
    is_ollama: bool = False
    trained_tokens: int | None = None
    """The most that the model itself allows, which only Ollama can be asked to use."""


class Server:
    """The pages on which a server describes itself."""

    def __init__(self, route: Route, extra_headers: dict[str, str] | None = None):
        self._route = route
        self._root = route.base.removesuffix("/v1")
        self._connection = Connection(route.base)
        try:
            self._client = httpx2.Client(**self._connection.client_options())
        except SETUP_ERRORS as error:
            raise self._unreachable(error) from error
        if route.provider == "anthropic":
            self._client.headers.update(key_headers(route))
        elif route.key:
            self._client.headers["Authorization"] = f"Bearer {route.key}"
        self._client.headers.update(extra_headers or {})

    def __enter__(self) -> "Server":
        return self

    def __exit__(self, *_: object) -> None:
        self._client.close()

    def models(self) -> dict[str, Entry]:
        """Each model's name, with what the list says of it in the catalogue's terms."""
        response = self._model_list
        if response is not None and response.status_code in (401, 403):
            raise ProviderError(key_refused(self._route))
        return _entries(response)

    def model_names(self) -> list[str]:
        names = list(self.models())
        if not names:
            raise UsageError(
                f"{self._route.place} lists no models. Check the address, which usually ends in /v1, "
                "or name a model with --model."
            )
        return names

    def window(self, progress: Callable[[str], None]) -> Window | None:
        """None where the server does not tell. Raises ProviderError if it cannot be reached."""
        response = self._model_list
        if response is None:
            return None
        listed = _entries(response).get(self._route.model, {}).get("max_input_tokens")
        tokens = listed or self.llama_cpp_window() or self._lm_studio_window()
        return Window(tokens) if tokens else self._ollama_window(progress)

    def is_llama_cpp(self) -> bool:
        """Raises ProviderError if the server cannot be reached."""
        models = _items(_json(self._model_list), "data")
        return any(model.get("owned_by") == "llamacpp" for model in models)

    @cached_property
    def _model_list(self) -> httpx2.Response | None:
        """None if the server is there but does not give it in time."""
        if self._route.provider == "anthropic":
            url = with_path(self._root, "/v1/models")
            # It would otherwise give only the first twenty.
            url += "" if "?" in url else "?limit=1000"
        elif self._route.provider == OLLAMA:
            url = with_path(self._root, "/v1/models")
        else:
            url = with_path(self._route.base, "/models")
        try:
            return self._client.get(url, timeout=_SECONDS if self._route.address else _HOSTED_SECONDS)
        except CONNECT_ERRORS as error:
            raise self._unreachable(error) from error
        except httpx2.HTTPError:
            return None

    def llama_cpp_window(self) -> int | None:
        return _size(self._ask("/props").get("default_generation_settings"), "n_ctx")

    def _lm_studio_window(self) -> int | None:
        for model in _items(self._ask("/api/v0/models"), "data"):
            if model.get("id") == self._route.model:
                return _size(model, "loaded_context_length")
        return None

    def _ollama_window(self, progress: Callable[[str], None]) -> Window | None:
        # Ollama settles a window only on loading a model.
        running = self._ask("/api/ps")
        if "models" not in running:
            return None
        model = self._route.model
        tokens = self._loaded_size(running)
        if not tokens:
            progress(f"Waiting for Ollama to load {model}")
            self._ask("/api/generate", {"model": model, "stream": False}, _OLLAMA_LOAD_SECONDS)
            tokens = self._loaded_size(self._ask("/api/ps")) or _OLLAMA_SMALLEST_WINDOW
        facts = self._ask("/api/show", {"model": model}).get("model_info")
        architecture = facts.get("general.architecture") if isinstance(facts, dict) else None
        return Window(tokens, is_ollama=True, trained_tokens=_size(facts, f"{architecture}.context_length"))

    def _loaded_size(self, running: Json) -> int | None:
        names = (self._route.model, f"{self._route.model}:latest")
        loaded = (model for model in _items(running, "models") if model.get("name") in names)
        return _size(next(loaded, None), "context_length")

    def _ask(self, path: str, body: Json | None = None, seconds: float = _SECONDS) -> Json:
        method = "POST" if body else "GET"
        try:
            return _json(
                self._client.request(method, with_path(self._root, path), json=body, timeout=seconds)
            )
        except httpx2.HTTPError:
            return {}

    def _unreachable(self, error: BaseException) -> ProviderError:
        return ProviderError(unreachable(self._route, self._connection.describe_failure(error)))


def _entries(response: httpx2.Response | None) -> dict[str, Entry]:
    models = _items(_json(response), "data")
    return {model["id"]: _entry(model) for model in models if isinstance(model.get("id"), str)}


def _entry(model: Json) -> Entry:
    # These are the fields of vLLM, a LiteLLM proxy, OpenRouter and Groq.
    sizes = [
        _size(model, key) for key in ("max_model_len", "max_input_tokens", "context_length", "context_window")
    ]
    entry: Entry = {
        "max_input_tokens": next(filter(None, sizes), None),
        "max_output_tokens": _size(model.get("top_provider"), "max_completion_tokens"),
    }
    for theirs, ours in _PRICE_NAMES.items():
        entry[ours] = _price(model.get("pricing"), theirs)
    match model:
        case {"supported_parameters": list(parameters)}:
            entry["supports_reasoning"] = "reasoning" in parameters
    match model:
        case {"architecture": {"input_modalities": list(modalities)}}:
            entry["supports_vision"] = "image" in modalities
    return {key: value for key, value in entry.items() if value is not None}


def _price(pricing: Any, key: str) -> float | None:
    """Prices come as text. A router that picks a model for each request lists -1."""
    try:
        price = float(pricing[key])
    except (KeyError, TypeError, ValueError):
        return None
    return price if 0 <= price < 1 else None


def _json(response: httpx2.Response | None) -> Json:
    if response is None or not response.is_success:
        return {}
    try:
        value = response.json()
    except ValueError:
        return {}
    return value if isinstance(value, dict) else {}


def _items(page: Json, key: str) -> list[Json]:
    items = page.get(key)
    return [item for item in items if isinstance(item, dict)] if isinstance(items, list) else []


def _size(table: object, key: str) -> int | None:
    size = table.get(key) if isinstance(table, dict) else None
    return size if isinstance(size, int) and size > 0 else None
