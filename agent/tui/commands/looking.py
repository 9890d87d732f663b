"""Commands that leave the session as it is."""

import asyncio
from functools import partial
from typing import TYPE_CHECKING

from textual.content import Content
from textual.widgets import Static

from agent.core.errors import UsageError
from agent.events import Reply
from agent.settings.load import expand
from agent.tui import gauges
from agent.tui.theme import save_theme
from agent.tui.widgets.pager import Pager
from agent.tui.widgets.picker import pick

if TYPE_CHECKING:
    from agent.tui.driver import Driver

_WIDEST = 72


async def cost(driver: "Driver", _: str) -> None:
    _print(driver, gauges.cost(driver.bill, _width(driver)))


async def context(driver: "Driver", _: str) -> None:
    _print(driver, gauges.context(driver.bill, _width(driver)))


async def state(driver: "Driver", _: str) -> None:
    _print(driver, gauges.state(driver.session.transcript.state, length=1000, count=10))


async def diff(driver: "Driver", _: str) -> None:
    session = driver.session
    patch = await asyncio.to_thread(session.diff)
    if patch:
        driver.screen.app.push_screen(Pager("Changes in this session", patch, is_diff=True))
    else:
        driver.screen.conversation.say("The agent has changed no file in this session.")


async def export(driver: "Driver", name: str) -> None:
    session = driver.session
    name = name or f"farthing-{session.id}.md"
    session.export(driver.directory / expand(name))
    driver.screen.conversation.say(f"Wrote {name}.")


async def copy(driver: "Driver", _: str) -> None:
    replies = (event.text for event in reversed(driver.session.events) if isinstance(event, Reply))
    if not (text := next(filter(None, replies), "")):
        raise UsageError("There is no answer to copy yet.")
    driver.screen.app.copy_to_clipboard(text)
    driver.screen.conversation.say("Copied the last answer.")


async def theme(driver: "Driver", name: str) -> None:
    app = driver.screen.app
    themes = [(key, "dark" if each.dark else "light", key) for key, each in app.available_themes.items()]
    if chosen := name or await pick(app, "Choose a theme", themes):
        if chosen not in app.available_themes:
            raise UsageError(f"No theme {chosen}. /theme lists them.")
        app.theme = chosen
        save_theme(chosen)


def _print(driver: "Driver", content: Content) -> None:
    driver.screen.conversation.add(partial(Static, content, classes="spaced"))


def _width(driver: "Driver") -> int:
    return max(min(driver.screen.conversation.scrollable_content_region.width, _WIDEST), 20)
