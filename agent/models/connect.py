"""From a name and the settings to a model that can be called."""

import asyncio
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from agent.core.accounting import Prices
from agent.events import ModelProfile
from agent.models import catalog
from agent.models.background import Background
from agent.models.base import Model
from agent.models.library import litellm_import
from agent.models.routes import Route, find_route, is_local, usable_route
from agent.settings.schema import ModelSettings, Settings

_SAMPLING = {"temperature", "top_p", "seed", "reasoning_effort"}
# The routes on which litellm passes marks on to Claude. Gemini would make billed caches of them.
_MARKED_ROUTES = {"anthropic", "bedrock", "vertex_ai", "azure_ai", "openrouter", "litellm_proxy"}
_MARK_SECONDS = 300
# Memory and time for each token grow with the prompt, and both are scarce on a CPU.
_LOCAL_WINDOW = 16_384


def warm_up(name: str) -> None:
    """Starts the import that the first request will need."""
    if not is_local(name):
        litellm_import()


def describe(name: str, settings: Settings) -> ModelProfile:
    """All that is known without asking a server."""
    if is_local(name):
        known = ModelProfile(name, _LOCAL_WINDOW, prices=Prices(0, 0, 0, 0), tool_calls="text")
    else:
        known = _listed(name, find_route(name, settings))
    own = _own_settings(name, settings)
    if own.prices:
        plain = own.prices.input
        cache_prices: dict[str, Any] = {"cache_read": plain, "cache_write": plain}
        known = replace(known, prices=Prices(**cache_prices | own.prices.model_dump(exclude_none=True)))
    facts = own.model_dump(exclude={"prices", *_SAMPLING}, exclude_none=True)
    return replace(known, sampling=own.model_dump(include=_SAMPLING, exclude_none=True), **facts)


async def connect(name: str, settings: Settings, progress: Callable[[str], None]) -> Model:
    profile = describe(name, settings)
    loop = asyncio.get_running_loop()

    def report(text: str) -> None:
        loop.call_soon_threadsafe(progress, text)

    # The imports below are slow, and a run needs only one side of them.
    if is_local(name):
        from agent.models.local import open_local

        return await open_local(profile, settings.request_timeout, report)

    from agent.models.remote import RemoteModel

    route = usable_route(name, settings)
    if route.address:
        window = await Background(lambda: _served_window(route, report)).result()
        if window and not _own_settings(name, settings).context_window:
            profile = replace(profile, context_window=window)
    warm_up(name)
    return RemoteModel(profile, route, settings.request_timeout)


def _served_window(route: Route, progress: Callable[[str], None]) -> int | None:
    from agent.models.server import Server

    with Server(route) as server:
        return server.window(progress)


def _own_settings(name: str, settings: Settings) -> ModelSettings:
    """A table applies with or without the provider's prefix."""
    route = find_route(name, settings)
    names = (name,) if is_local(name) else (name, route.name, route.model)
    return next((settings.models[key] for key in names if key in settings.models), ModelSettings())


def _listed(name: str, route: Route) -> ModelProfile:
    entry = catalog.entry_at(route.provider, route.model)
    if not entry and route.address and (route.provider == "litellm_proxy" or name == route.model):
        # A gateway, serving a hosted model under its exact name.
        entry = catalog.entry_named(route.model)
    marks = route.provider == "anthropic" or (route.provider in _MARKED_ROUTES and "claude" in route.model)
    return ModelProfile(
        name,
        context_window=entry.get("max_input_tokens"),
        max_output_tokens=entry.get("max_output_tokens"),
        prices=catalog.prices_of(entry),
        cache_marks=marks,
        cache_seconds=_MARK_SECONDS if marks else None,
        vision=bool(entry.get("supports_vision")),
    )
