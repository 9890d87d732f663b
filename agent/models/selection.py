"""Which model a run uses."""

from dataclasses import dataclass

from agent.core.errors import UsageError
from agent.models.providers import HOSTED
from agent.models.routes import (
    Route,
    find_route,
    has_prefix,
    is_local,
    usable_route,
)
from agent.settings.schema import Settings

# In order of preference.
DEFAULT_MODELS = {name: f"{name}/{provider.default_model}" for name, provider in HOSTED.items()}
# Those of llama.cpp, vLLM, Ollama and LM Studio.
USUAL_SERVERS = tuple(f"http://127.0.0.1:{port}/v1" for port in (8080, 8000, 11434, 1234))
NO_MODEL = (
    "No model is configured. Do one of these:\n"
    "  store a key: agent login\n"
    f"  set a key: {', '.join(provider.key_variables[0] for provider in HOSTED.values())}\n"
    "  use your own server: --api-base http://127.0.0.1:8080/v1\n"
    "  run a small model on this machine: pip install '.[local]', then --model local"
)
_NAMES_SHOWN = 10


@dataclass(frozen=True)
class Choice:
    """The model of a run."""

    name: str
    note: str = ""
    """Says why, when the user did not name the model."""


def found_keys() -> dict[str, str]:
    """For each key that is set or stored, the model it would choose, in order of preference."""
    routes = {name: find_route(name, Settings()) for name in DEFAULT_MODELS.values()}
    return {route.key_variable: name for name, route in routes.items() if route.key}


def choose_model(settings: Settings) -> Choice:
    if settings.model:
        if not is_local(settings.model):
            usable_route(settings.model, settings)
        return Choice(settings.model)
    if settings.api_base:
        return _served_model(settings)
    for name in DEFAULT_MODELS.values():
        route = find_route(name, settings)
        if route.key:
            return Choice(name, f"Using {name}, with {route.key_source}. Choose another with --model.")
    raise UsageError(NO_MODEL)


def served_models(route: Route) -> list[str]:
    from agent.models.server import Server  # The HTTP client is slow to import

    with Server(route) as server:
        return [served_name(model) for model in server.model_names()]


def served_name(model: str) -> str:
    """The user named no provider, so a name that looks like one's must not bring its key to a server."""
    return f"hosted_vllm/{model}" if has_prefix(model) or is_local(model) else model


def _served_model(settings: Settings) -> Choice:
    route = usable_route("unnamed", settings)
    names = served_models(route)
    if len(names) > 1:
        shown = ", ".join(names[:_NAMES_SHOWN]) + (", ..." if len(names) > _NAMES_SHOWN else "")
        raise UsageError(f"{route.place} serves {len(names)} models. Choose one with --model: {shown}")
    return Choice(names[0], f"Using {names[0]}, the model that {route.place} serves.")
