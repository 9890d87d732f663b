"""Commands that leave the session as it is."""

import asyncio
from functools import partial

from textual.content import Content
from textual.widgets import Static

from agent.core.errors import UsageError
from agent.events import Reply
from agent.settings.load import expand
from agent.tui import gauges
from agent.tui.chat import Chat
from agent.tui.theme import save_theme
from agent.tui.widgets.pager import Pager
from agent.tui.widgets.picker import pick

_WIDEST = 72


async def cost(chat: Chat, _: str) -> None:
    _print(chat, gauges.cost(chat.bill, _width(chat)))


async def context(chat: Chat, _: str) -> None:
    _print(chat, gauges.context(chat.bill, _width(chat)))


async def state(chat: Chat, _: str) -> None:
    _print(chat, gauges.state(chat.session.transcript.state, length=1000, count=10))


async def diff(chat: Chat, _: str) -> None:
    session = chat.session
    patch = await asyncio.to_thread(session.diff)
    if patch:
        chat.screen.app.push_screen(Pager("Changes in this session", patch, is_diff=True))
    else:
        chat.screen.conversation.say("The agent has changed no file in this session.")


async def export(chat: Chat, name: str) -> None:
    session = chat.session
    name = name or f"farthing-{session.id}.md"
    session.export(chat.directory / expand(name))
    chat.screen.conversation.say(f"Wrote {name}.")


async def copy(chat: Chat, _: str) -> None:
    replies = (event.text for event in reversed(chat.session.events) if isinstance(event, Reply))
    if not (text := next(filter(None, replies), "")):
        raise UsageError("There is no answer to copy yet.")
    chat.screen.app.copy_to_clipboard(text)
    chat.screen.conversation.say("Copied the last answer.")


async def theme(chat: Chat, name: str) -> None:
    app = chat.screen.app
    themes = [(key, "dark" if each.dark else "light", key) for key, each in app.available_themes.items()]
    if chosen := name or await pick(app, "Choose a theme", themes):
        if chosen not in app.available_themes:
            raise UsageError(f"No theme {chosen}. /theme lists them.")
        app.theme = chosen
        save_theme(chosen)


def _print(chat: Chat, content: Content) -> None:
    chat.screen.conversation.add(partial(Static, content, classes="spaced"))


def _width(chat: Chat) -> int:
    return max(min(chat.screen.conversation.scrollable_content_region.width, _WIDEST), 20)
