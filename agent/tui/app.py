"""The application: it paints, starts the driver, and passes on what the user asks for."""

import asyncio
import os
import signal
import threading
from importlib import import_module
from typing import TYPE_CHECKING

from textual.app import App
from textual.binding import Binding
from textual.events import Event

from agent.core.errors import FarthingError
from agent.tui.attention import Attention
from agent.tui.screen import ChatScreen
from agent.tui.start import Start
from agent.tui.theme import saved_theme
from agent.tui.widgets.composer import Composer

if TYPE_CHECKING:
    from agent.tui.driver import Driver

_SECOND_PRESS_SECONDS = 2
_GRACE_SECONDS = 5


class FarthingApp(App[None]):
    """Shows the screen at once, and keeps what the user sends until the driver is ready for it."""

    TITLE = "Farthing"
    ENABLE_COMMAND_PALETTE = False
    BINDINGS = [Binding("escape", "escape"), Binding("ctrl+c", "cancel")]

    def __init__(self, start: Start):
        super().__init__()
        self.failure: FarthingError | None = None
        """Bad flags or settings, which end the program."""
        self.farewell = ""
        self.driver: Driver | None = None
        self._start = start
        self._attention = Attention(self)
        self._early = [start.task] if start.task.strip() else []
        self._leaving = False
        self._serving: asyncio.Task[None] | None = None
        self.theme = saved_theme(self.available_themes) or self.theme

    def get_default_screen(self) -> ChatScreen:
        self.chat_screen = ChatScreen(self._attention)
        return self.chat_screen

    async def on_event(self, event: Event) -> None:
        self._attention.notice(event)
        await super().on_event(event)

    def on_ready(self) -> None:
        self.chat_screen.activity.show("Starting")
        self._serving = asyncio.create_task(self._serve())
        if not self.is_headless:
            loop = asyncio.get_running_loop()
            for number in (signal.SIGTERM, signal.SIGINT):
                loop.add_signal_handler(number, self.call_next, self.action_quit)
            loop.add_signal_handler(signal.SIGHUP, lambda: loop.create_task(self._hang_up()))

    async def _serve(self) -> None:
        try:
            module = await asyncio.to_thread(import_module, "agent.tui.driver")
            self.driver = module.Driver(self.chat_screen, self._start)
            assert self.driver
            await self.driver.serve(self._early)
        except FarthingError as error:
            self.failure = error
            self.exit()
        except Exception as error:
            self._handle_exception(error)

    def on_composer_submitted(self, event: Composer.Submitted) -> None:
        self.action_submit(event.text)

    def action_submit(self, text: str) -> None:
        if self.driver:
            self.driver.submit(text)
        else:
            self._early.append(text)

    def action_escape(self) -> None:
        if self.chat_screen.browsing:
            self.chat_screen.stop_browsing()
        elif self.driver:
            self.driver.interrupt()

    async def action_cancel(self) -> None:
        """Ctrl+C takes the smallest step back that there is."""
        if self.chat_screen.composer.text:
            self.chat_screen.composer.clear()
        elif self.driver and self.driver.busy:
            self.driver.interrupt()
        elif self._leaving:
            await self.action_quit()
        else:
            self._leaving = True
            self.notify("Press Ctrl+C again to quit.", timeout=_SECOND_PRESS_SECONDS)
            self.set_timer(_SECOND_PRESS_SECONDS, self._stay)

    def _stay(self) -> None:
        self._leaving = False

    async def action_quit(self) -> None:
        await self._stop()
        self.exit()

    async def _hang_up(self) -> None:
        """Textual waits for ever to write to a closed terminal, which would leave the session locked."""
        code = 128 + signal.SIGHUP
        threading.Timer(_GRACE_SECONDS, os._exit, [code]).start()
        with self.batch_update():
            await self._stop()
            os._exit(code)

    async def on_unmount(self) -> None:
        await self._stop()

    async def _stop(self) -> None:
        if self._serving:
            if not self._serving.cancelling():
                self._serving.cancel()
            await asyncio.wait([self._serving])
            self.farewell = self.driver.chat.farewell if self.driver else ""
