"""Asks a self-hosted server what it serves, and with how large a window."""

from collections.abc import Callable
from typing import Any

import httpx

from agent.core.errors import ProviderError, UsageError
from agent.models.failures import key_refused, unreachable
from agent.models.routes import COMPATIBLE, OLLAMA, Route

_SECONDS = 3
_OLLAMA_LOAD_SECONDS = 120
_OLLAMA_SMALLEST_WINDOW = 4096


class Server:
    def __init__(self, route: Route):
        assert route.address
        self._route = route
        self._root = route.address.removesuffix("/v1")
        self._listing = f"{self._root}/v1/models" if route.provider == OLLAMA else f"{route.address}/models"
        headers = {"Authorization": f"Bearer {route.key}"} if route.key else {}
        try:
            self._client = httpx.Client(headers=headers)
        except (ImportError, OSError, ValueError) as error:  # Bad proxy or certificate variables.
            raise ProviderError(unreachable(route, error)) from error

    def __enter__(self) -> "Server":
        return self

    def __exit__(self, *_: object) -> None:
        self._client.close()

    def model_names(self) -> list[str]:
        response = self._reach()
        if response is not None and response.status_code in (401, 403):
            raise ProviderError(key_refused(self._route))
        names = [model["id"] for model in _items(_json(response), "data") if isinstance(model.get("id"), str)]
        if not names:
            raise UsageError(
                f"{self._route.place} lists no models. Check the address, which usually ends in /v1, "
                "or name a model with --model."
            )
        return names

    def window(self, progress: Callable[[str], None]) -> int | None:
        """None where the server does not tell. Raises ProviderError if it cannot be reached."""
        response = self._reach()
        if response is None or self._route.provider not in COMPATIBLE:
            return None
        for model in _items(_json(response), "data"):
            # The first is vLLM's field, and the second a LiteLLM proxy's.
            size = _size(model, "max_model_len") or _size(model, "max_input_tokens")
            if size and model.get("id") == self._route.model:
                return size
        llama_cpp = self._ask("/props").get("default_generation_settings")
        return _size(llama_cpp, "n_ctx") or self._ollama_window(progress)

    def _ollama_window(self, progress: Callable[[str], None]) -> int | None:
        # Ollama settles a window only on loading a model, and later cuts a longer prompt without a word.
        running = self._ask("/api/ps")
        if "models" not in running:
            return None
        if size := self._loaded_size(running):
            return size
        progress(f"Waiting for Ollama to load {self._route.model}")
        self._ask("/api/generate", {"model": self._route.model, "stream": False}, _OLLAMA_LOAD_SECONDS)
        return self._loaded_size(self._ask("/api/ps")) or _OLLAMA_SMALLEST_WINDOW

    def _loaded_size(self, running: dict[str, Any]) -> int | None:
        names = (self._route.model, f"{self._route.model}:latest")
        loaded = (model for model in _items(running, "models") if model.get("name") in names)
        return _size(next(loaded, None), "context_length")

    def _reach(self) -> httpx.Response | None:
        try:
            return self._client.get(self._listing, timeout=_SECONDS)
        except (httpx.ConnectError, httpx.ConnectTimeout, httpx.InvalidURL) as error:
            raise ProviderError(unreachable(self._route, error)) from error
        except httpx.HTTPError:
            return None

    def _ask(self, path: str, body: object = None, seconds: float = _SECONDS) -> dict[str, Any]:
        try:
            method = "POST" if body else "GET"
            return _json(self._client.request(method, self._root + path, json=body, timeout=seconds))
        except httpx.HTTPError:
            return {}


def _json(response: httpx.Response | None) -> dict[str, Any]:
    try:
        value = response.json() if response is not None and response.is_success else None
    except ValueError:
        return {}
    return value if isinstance(value, dict) else {}


def _items(page: dict[str, Any], key: str) -> list[dict[str, Any]]:
    items = page.get(key)
    return [item for item in items if isinstance(item, dict)] if isinstance(items, list) else []


def _size(table: object, key: str) -> int | None:
    size = table.get(key) if isinstance(table, dict) else None
    return size if isinstance(size, int) and size > 0 else None
