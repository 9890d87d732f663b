"""The models that the user can reach: with a key, at a configured address, or on this machine."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

from agent.core.errors import FarthingError
from agent.events import ModelProfile
from agent.models import catalog
from agent.models.catalog import Entry
from agent.models.profiles import describe, entry_of
from agent.models.providers import HOSTED, PROVIDERS
from agent.models.routes import Route, find_route
from agent.models.selection import served_name
from agent.models.server import Server
from agent.settings.schema import Settings


@dataclass(frozen=True)
class Source:
    """A provider or a server, and what it offers."""

    place: str
    api_base: str | None = None
    """What must be given with the name of one of its models."""
    models: list[ModelProfile] = field(default_factory=list)
    problem: str = ""


def find_sources(settings: Settings, usual_servers: Sequence[str]) -> list[Source]:
    """With an `api_base`, that server alone."""
    if settings.api_base:
        return [_ask(find_route("unnamed", settings), settings, settings.api_base)]
    routes = [find_route(f"{provider}/unnamed", settings) for provider in PROVIDERS]
    configured = [route for route in routes if _is_configured(route)]
    # Whatever listens on a usual port is not sent any key.
    guessed = [Route("openai", "", address, key_variable="") for address in usual_servers]
    with ThreadPoolExecutor() as pool:
        known = pool.map(lambda route: _ask(route, settings, None), configured)
        found = pool.map(lambda route: _ask(route, settings, route.address), guessed)
        return [*known, *(source for source in found if source.models)]


def _is_configured(route: Route) -> bool:
    if route.provider in HOSTED:
        return bool(route.key or route.address)
    return route.address != PROVIDERS[route.provider].address


def _ask(route: Route, settings: Settings, api_base: str | None) -> Source:
    try:
        entries = _served(route) if route.base else _catalogued(route.provider)
    except FarthingError as error:
        return Source(route.place, api_base, problem=str(error))
    settings = settings.model_copy(update={"api_base": api_base})
    models = []
    for model, told in sorted(entries.items()):
        name = served_name(model) if api_base else f"{route.provider}/{model}"
        entry = entry_of(name, find_route(name, settings)) | told
        if _can_work(entry):
            models.append(describe(name, settings, entry))
    return Source(route.place, api_base, models, "" if entries else f"{route.place} lists no models.")


def _served(route: Route) -> dict[str, Entry]:
    with Server(route) as server:
        entries = server.models()
        if len(entries) == 1 and (tokens := server.llama_cpp_window()):
            return {name: {"max_input_tokens": tokens} | entry for name, entry in entries.items()}
    return entries


def _catalogued(provider: str) -> dict[str, Entry]:
    """For a provider that only litellm can ask."""
    prefix = f"{provider}/"
    return {name.removeprefix(prefix): {} for name in catalog.all_entries() if name.startswith(prefix)}


def _can_work(entry: Entry) -> bool:
    """Providers also list their models for speech, images and embeddings."""
    return entry.get("mode", "chat") in ("chat", "responses")
