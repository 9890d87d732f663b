"""What is known of a model, from the catalogue, its provider's habits and the settings."""

import re
from dataclasses import replace
from typing import Any

from agent.core.accounting import SHORT_CACHE_SECONDS, Offers, Prices
from agent.events import ModelProfile
from agent.models import catalog
from agent.models.catalog import Entry
from agent.models.effort import choose_effort, reasons_by_default
from agent.models.routes import Route, find_route, is_local
from agent.models.tariffs import offers_of, prices_of
from agent.settings.schema import ModelSettings, PriceSettings, Settings, TransportName

# The routes that pass cache marks on to Claude. Gemini would make billed caches of them.
_MARKED_ROUTES = {"bedrock", "vertex_ai", "azure_ai", "openrouter", "litellm_proxy"}
# Memory and time for each token grow with the prompt, and both are scarce on a CPU.
_LOCAL_WINDOW = 16_384
# OpenAI's models from GPT-5 on, except the lines that take only the middle level.
_TAKES_VERBOSITY = re.compile(r"gpt-([5-9]|\d\d)(?!.*(codex|chat|search))")


def describe(name: str, settings: Settings, entry: Entry | None = None) -> ModelProfile:
    """All that is known without asking a server. `entry` stands in for the catalogue's."""
    own = own_settings(name, settings)
    if is_local(name):
        sampling = own.model_dump(include={"temperature", "top_p", "seed"}, exclude_none=True)
        free = Prices(0, 0, 0, 0)
        profile = ModelProfile(name, _LOCAL_WINDOW, prices=free, tool_calls="text", sampling=sampling)
    else:
        route = find_route(name, settings)
        entry = entry_of(name, route) if entry is None else entry
        profile = replace(_listed(name, route, entry), sampling=_sampling(route, entry, own, settings))
    if own.prices:
        # The catalogue's discounts are on the catalogue's prices.
        profile = replace(profile, prices=_own_prices(own.prices), offers=Offers())
    facts = own.model_dump(
        include={"context_window", "max_output_tokens", "tool_calls", "vision"}, exclude_none=True
    )
    return replace(profile, **facts)


def own_settings(name: str, settings: Settings) -> ModelSettings:
    """A table applies with or without the provider's prefix."""
    names = [name]
    if not is_local(name):
        route = find_route(name, settings)
        names += [route.name, route.model]
    return next((settings.models[key] for key in names if key in settings.models), ModelSettings())


def entry_of(name: str, route: Route) -> Entry:
    entry = catalog.entry_at(route.provider, route.model)
    if not entry and route.address and (route.provider == "litellm_proxy" or name == route.model):
        # A gateway, serving a hosted model under its exact name.
        return catalog.entry_named(route.model)
    return entry


def transport_of(name: str, settings: Settings) -> TransportName:
    if chosen := own_settings(name, settings).transport or settings.transport:
        return chosen
    route = find_route(name, settings)
    usual = route.service.transport
    has_only_responses = entry_of(name, route).get("mode") == "responses"
    if usual == "chat" and (route.asks_for_responses or has_only_responses):
        return "responses"
    if usual == "responses" and not _has_responses(entry_of(name, route)):
        return "chat"
    return usual


def verbosity_of(route: Route, entry: Entry, own: ModelSettings) -> str | None:
    if own.verbosity:
        return own.verbosity
    is_offered = catalog.provider_of(entry) == route.provider == "openai" and _TAKES_VERBOSITY.match(
        route.model
    )
    return "low" if is_offered else None


def _has_responses(entry: Entry) -> bool:
    """A few of OpenAI's models, such as those for search, have only Chat Completions."""
    return "/v1/responses" in entry.get("supported_endpoints", ["/v1/responses"])


def _listed(name: str, route: Route, entry: Entry) -> ModelProfile:
    is_claude = route.provider in _MARKED_ROUTES and "claude" in route.model
    has_marks = route.provider == "anthropic" or is_claude
    offers = offers_of(entry)
    return ModelProfile(
        name,
        context_window=entry.get("max_input_tokens"),
        max_output_tokens=entry.get("max_output_tokens"),
        prices=prices_of(entry),
        cache_marks=has_marks,
        cache_seconds=SHORT_CACHE_SECONDS if has_marks else None,
        vision=bool(entry.get("supports_vision")),
        listed_with_tools=bool(entry.get("supports_function_calling")),
        offers=offers if route.service.has_flex_tier else replace(offers, flex=None),
    )


def _sampling(route: Route, entry: Entry, own: ModelSettings, settings: Settings) -> dict[str, Any]:
    """Only what the model accepts, so that the session records what was really sent."""
    sampling = own.model_dump(include={"temperature", "top_p", "seed"}, exclude_none=True)
    effort = choose_effort(settings.effort or own.reasoning_effort, entry, route.service)
    is_reasoning = reasons_by_default(entry) if effort is None else effort != "none"
    is_strict = catalog.provider_of(entry) in ("openai", "anthropic")
    if entry.get("supports_sampling_params") is False or (is_strict and is_reasoning):
        sampling.pop("temperature", None)
        sampling.pop("top_p", None)
    if effort:
        sampling["reasoning_effort"] = effort
    return sampling


def _own_prices(own: PriceSettings) -> Prices:
    return Prices(
        own.input,
        own.output,
        cache_read=own.input if own.cache_read is None else own.cache_read,
        cache_write=own.input if own.cache_write is None else own.cache_write,
    )
