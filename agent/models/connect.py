"""From a name and the settings to a model that can be called.

Modules that are slow to import are imported where they are needed, since a run needs few of them.
"""

import asyncio
from collections.abc import Callable
from dataclasses import replace

from agent.core.errors import UsageError
from agent.models.background import Background
from agent.models.base import Model
from agent.models.profiles import describe, entry_of, own_settings, transport_of, verbosity_of
from agent.models.remote import RemoteModel
from agent.models.routes import is_local, usable_route
from agent.models.transports.base import Endpoint, Transport
from agent.models.transports.litellm_import import litellm_import
from agent.settings.schema import Settings, TransportName
from agent.settings.variables import expand_variables

__all__ = ["connect", "describe", "warm_up"]

Progress = Callable[[str], None]

# Below this, a session is folded so often that the model loses track of its work.
_USEFUL_WINDOW = 16_384


def warm_up(name: str, settings: Settings | None = None) -> None:
    """Starts the import that the first request will need, if it needs one."""
    if not is_local(name) and transport_of(name, settings or Settings()) == "litellm":
        litellm_import()


async def connect(name: str, settings: Settings, progress: Progress) -> Model:
    loop = asyncio.get_running_loop()

    def report(text: str) -> None:
        loop.call_soon_threadsafe(progress, text)

    if is_local(name):
        from agent.models.local import open_local

        return await open_local(describe(name, settings), settings.request_timeout, report)

    endpoint = _endpoint(name, settings)
    transport = transport_of(name, settings)
    if not endpoint.route.base and transport != "litellm":
        raise UsageError(f'transport = "{transport}" needs the address of {name}. Give it with --api-base.')
    warm_up(name, settings)
    warnings = _unmet_wishes(endpoint, settings)
    if endpoint.route.service.lists_prices and not endpoint.entry:
        endpoint = await Background(lambda: _with_listed_facts(endpoint, settings)).result()
    elif endpoint.route.address:
        endpoint = await Background(lambda: _with_served_facts(endpoint, settings, report, warnings)).result()
    return RemoteModel(_transport_class(transport)(endpoint), settings.request_timeout, tuple(warnings))


def _endpoint(name: str, settings: Settings) -> Endpoint:
    route = usable_route(name, settings)
    entry = entry_of(name, route)
    own = own_settings(name, settings)
    headers = {}
    for header, template in own.extra_headers.items():
        setting = f"The header {header!r} of {name}"
        headers[header] = expand_variables(template, setting).strip()
        line = header + headers[header]
        if not (line.isascii() and line.isprintable()) or not header.replace("-", "_").isidentifier():
            raise UsageError(f"{setting} holds a character that HTTP does not allow there.")
    return Endpoint(
        describe(name, settings),
        route,
        entry,
        verbosity=verbosity_of(route, entry, own),
        flex=settings.flex and route.service.has_flex_tier and "input_cost_per_token_flex" in entry,
        extra_body=own.extra_body,
        extra_headers=headers,
    )


def _unmet_wishes(endpoint: Endpoint, settings: Settings) -> list[str]:
    name = endpoint.profile.name
    warnings = []
    if settings.flex and not endpoint.flex:
        warnings.append(f"{name} has no flex tier that Farthing knows of, so it runs at the standard price.")
    if settings.effort not in (None, "default", "none") and endpoint.effort is None:
        warnings.append(f"{name} does not reason, so the effort setting does nothing.")
    return warnings


def _with_listed_facts(endpoint: Endpoint, settings: Settings) -> Endpoint:
    """For a model that is newer than the catalogue, the provider's own list gives prices and the window."""
    from agent.models.server import Server

    with Server(endpoint.route, endpoint.extra_headers) as server:
        models = server.models()
    model = endpoint.route.model
    # A suffix such as :nitro chooses among the hosts of one listed model.
    entry = models.get(model) or models.get(model.partition(":")[0], {})
    return replace(endpoint, entry=entry, profile=describe(endpoint.profile.name, settings, entry))


def _with_served_facts(
    endpoint: Endpoint, settings: Settings, progress: Progress, warnings: list[str]
) -> Endpoint:
    from agent.models.server import Server

    name = endpoint.profile.name
    with Server(endpoint.route, endpoint.extra_headers) as server:
        # This also finds a wrong address now, before the tests have been run.
        endpoint = replace(endpoint, takes_grammar=server.is_llama_cpp())
        if own_settings(name, settings).context_window:
            return endpoint
        window = server.window(progress)
    if window is None:
        return endpoint
    tokens = window.tokens
    if window.is_ollama and endpoint.route.service.transport == "ollama":
        # Ollama's own protocol sets the window with each request.
        tokens = max(tokens, min(_USEFUL_WINDOW, window.trained_tokens or tokens))
    if window.is_ollama and tokens < min(_USEFUL_WINDOW, window.trained_tokens or _USEFUL_WINDOW):
        warnings.append(
            f"Ollama gives {endpoint.route.model} a window of only {tokens:,} tokens. Start it with "
            f"OLLAMA_CONTEXT_LENGTH={_USEFUL_WINDOW}, or name the model ollama/{endpoint.route.model} "
            "and set its context_window."
        )
    return replace(endpoint, profile=replace(endpoint.profile, context_window=tokens))


def _transport_class(name: TransportName) -> Callable[[Endpoint], Transport]:
    if name == "litellm":
        from agent.models.transports.through_litellm import LitellmTransport

        return LitellmTransport

    from agent.models.transports import anthropic, chat, ollama, responses

    direct: dict[str, Callable[[Endpoint], Transport]] = {
        "chat": chat.ChatTransport,
        "responses": responses.ResponsesTransport,
        "anthropic": anthropic.AnthropicTransport,
        "ollama": ollama.OllamaTransport,
    }
    return direct[name]
