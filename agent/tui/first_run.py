"""Offers the models that are at hand: by a key, on a local server, at an address, or embedded."""

import asyncio
import json
import tomllib
from contextlib import suppress
from dataclasses import dataclass
from importlib.util import find_spec

from agent.core.errors import FarthingError, UsageError
from agent.models.routes import Route, find_route
from agent.models.selection import USUAL_SERVERS, found_keys, served_models
from agent.settings.locations import config_folder
from agent.settings.schema import Settings
from agent.tui.chat import Chat
from agent.tui.screen import ChatScreen
from agent.tui.widgets.picker import pick, type_in
from agent.workspace.atomic import write_atomically


@dataclass(frozen=True)
class Pick:
    """A model that the user chose, and the address of its server if it has one."""

    model: str
    api_base: str | None = None


async def choose(screen: ChatScreen, settings: Settings) -> Pick | None:
    screen.activity.show("Looking for models")
    # Whatever listens on a usual port is not sent any key.
    routes = {address: Route("openai", "", address, key_variable="") for address in USUAL_SERVERS}
    if settings.api_base:
        routes[settings.api_base] = find_route("", settings)
    served = await asyncio.gather(*(asyncio.to_thread(_served_quietly, route) for route in routes.values()))
    screen.activity.show("")
    embedded = "about 6 GB to download" if find_spec("mistralrs") else "needs: pip install '.[local]'"
    choices: list[tuple[str, str, Pick | str]] = [
        *((model, f"{variable} is set", Pick(model)) for variable, model in found_keys().items()),
        *(
            (name, f"running at {route.place}", Pick(name, address))
            for (address, route), names in zip(routes.items(), served, strict=True)
            for name in names
        ),
        *((name, "in your settings", Pick(name, settings.api_base)) for name in settings.models),
        ("A server's address…", "any that speaks OpenAI's format", "address"),
        ("A hosted model's name…", "any that litellm knows", "name"),
        ("The embedded model", f"small and slow; {embedded}", Pick("local")),
    ]
    chosen = await pick(screen.app, "Choose a model", choices)
    if chosen == "name":
        name = await type_in(screen.app, "The model's name", "provider/model")
        return Pick(name) if name else None
    return await _at_an_address(screen) if isinstance(chosen, str) else chosen


async def choose_and_remember(chat: Chat) -> None:
    if (chosen := await choose(chat.screen, chat.settings)) is None:
        raise UsageError("No model is chosen. Choose one with /model.")
    await connect_first(chat, chosen)


async def connect_first(chat: Chat, chosen: Pick) -> None:
    """The first model that works becomes the user's default, unless they had named one."""
    before = chat.settings
    chat.chosen = dict(vars(chosen))
    try:
        await chat.open(chat.resume)
    finally:
        if not chat.connected:
            chat.chosen = {}
    if not (before.model or before.api_base):
        chat.screen.conversation.say(_remember(chosen))


def _remember(chosen: Pick) -> str:
    """Says how it went. The model works either way, so a failure must not hold back the task."""
    path = config_folder() / "config.toml"
    # Keys outside a table must come first in the file.
    keys = ""
    for key, value in vars(chosen).items():
        if value:
            keys += f"{key} = {json.dumps(value, ensure_ascii=False)}\n"
    try:
        text = keys + (path.read_text("utf-8-sig") if path.exists() else "")
        tomllib.loads(text)
        write_atomically(path.resolve(), text.encode())
    except OSError as error:
        return f"Cannot save the choice in {path}: {error.strerror}."
    except ValueError:
        return f"The choice is not saved, as {path} has a line for model or api_base already."
    return f"Saved as your default model, in {path}."


async def _at_an_address(screen: ChatScreen) -> Pick | None:
    if not (address := await type_in(screen.app, "The server's address", "http://host:8080/v1")):
        return None
    names = await asyncio.to_thread(served_models, find_route("", Settings(api_base=address)))
    if len(names) == 1:
        return Pick(names[0], address)
    return await pick(screen.app, "Choose a model", [(name, "", Pick(name, address)) for name in names])


def _served_quietly(route: Route) -> list[str]:
    with suppress(FarthingError):
        return served_models(route)
    return []
