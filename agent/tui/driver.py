"""Does what the user asks, one thing at a time."""

import asyncio
from collections.abc import Awaitable, Iterable

from agent.core.errors import FarthingError
from agent.engine import check_task, choose_policy, named_policy
from agent.ledger.database import Database
from agent.ledger.lookup import past_messages
from agent.tools.registry import select
from agent.tui import commands, questions
from agent.tui.chat import Chat
from agent.tui.completion import Completer
from agent.tui.first_run import choose_and_remember
from agent.tui.screen import ChatScreen
from agent.tui.start import Start
from agent.tui.text import BAD
from agent.workspace.paths import find_root

_HISTORY_LENGTH = 200


class Driver:
    """Turns each thing that the user sends into a job, which Esc can cancel and whose errors are shown."""

    def __init__(self, screen: ChatScreen, start: Start):
        """Raises for bad flags or settings, which could not be put right from inside."""
        loaded = start.load_settings()
        policy = named_policy(loaded.settings, find_root(start.directory), start.directory)
        choose_policy(policy, loaded.settings, "")
        select(loaded.settings.tools or ())

        self.chat = Chat(screen, start.directory, loaded, Database())
        self._screen = screen
        self._start = start
        self._inbox = self.chat.inbox
        self._arrived = asyncio.Event()
        self._job: asyncio.Task[bool] | None = None

    @property
    def busy(self) -> bool:
        return self._job is not None or bool(self._inbox.waiting)

    async def serve(self, early: Iterable[str]) -> None:
        """Runs until cancelled. `early` is what the user sent while the engine was being imported."""
        self._inbox.waiting.extend(early)
        with self.chat.database as database:
            self.chat.resume = self._start.find_session(database)
            self._screen.composer.remember(past_messages(database, self.chat.root, _HISTORY_LENGTH))
            self._screen.composer.suggest = Completer(self.chat.root, self.chat.settings).suggest
            try:
                await self._ask_trust()
                self.chat.warn(self.chat.loaded.warnings)
                await self._do(self._connect())
                await self._work_through_inbox()
            finally:
                await self._close()

    def submit(self, text: str) -> None:
        try:
            command = commands.find(text, self.chat.root)
            if command and self._may_start_now(command):
                self._screen.run_worker(self._reporting(command.call(self.chat, text)))
            elif self.chat.running and not command and not text.startswith("!"):
                self.chat.steer(text)
            else:
                if command and not self.busy:
                    self._screen.composer.done_typing()
                self._inbox.waiting.append(text)
                self._arrived.set()
        except FarthingError as error:
            self._screen.conversation.say(str(error), BAD)
            self._screen.composer.hand_back([text])
        self._show_queue()

    def interrupt(self) -> None:
        if self._job and not self._job.cancelling():
            self._job.cancel()
            self.chat.hand_back_inbox()

    def _may_start_now(self, command: commands.Command) -> bool:
        """Even a command that changes nothing waits for the first session to open, unless it is /quit."""
        connecting = self.busy and not self.chat.connected
        return command.at_once and (not connecting or command.name == "quit")

    async def _ask_trust(self) -> None:
        chat = self.chat
        if chat.loaded.untrusted and await self._do(
            questions.ask_trust(self._screen, chat.root, chat.loaded)
        ):
            chat.loaded = self._start.load_settings()

    async def _connect(self) -> None:
        chat = self.chat
        if chat.settings.model or chat.settings.api_base or chat.resume:
            await chat.open(chat.resume)
        else:
            await choose_and_remember(chat)

    async def _work_through_inbox(self) -> None:
        while True:
            while self._inbox.waiting:
                await self._do(self._carry_out(self._inbox.waiting.popleft()))
            self._arrived.clear()
            await self._arrived.wait()

    async def _close(self) -> None:
        self.chat.closing = True
        if self._job:
            self._job.cancel()
            await asyncio.wait([self._job])
        await self.chat.close()

    async def _carry_out(self, text: str) -> None:
        if command := commands.find(text, self.chat.root):
            await command.call(self.chat, text)
        elif text.startswith("!"):
            self._screen.activity.show(text)
            await self.chat.controls.run_own_command(text[1:].strip())
        else:
            await self._send(text)

    async def _send(self, text: str) -> None:
        """A message that never reaches the journal goes back to the input."""
        chat = self.chat
        messages_before = chat.presenter.messages
        try:
            check_task(text)
            if not chat.connected:
                await self._connect()
            await chat.run(text)
        finally:
            if chat.presenter.messages == messages_before and not chat.closing:
                self._screen.composer.hand_back([text])

    async def _do(self, work: Awaitable[None]) -> bool:
        """Runs a job that Esc can cancel, and says whether it succeeded. If not, what waits is not sent."""
        job = asyncio.create_task(self._reporting(work))
        self._job = job
        self._show_queue()
        await asyncio.wait([job])
        self._job = None
        self.chat.presenter.rest()
        if job.cancelled():
            return False
        succeeded = job.result()
        if not succeeded:
            self.chat.hand_back_inbox()
        return succeeded

    async def _reporting(self, work: Awaitable[None]) -> bool:
        try:
            await work
            return True
        except FarthingError as error:
            problem = str(error)
            if not self.chat.connected and "/model" not in problem:
                problem += "\nOr use /model."
        except Exception as error:
            problem = f"{error!r:.300}\nThis is a bug in Farthing. The session is saved, and you can go on."
        self._screen.conversation.say(problem, BAD)
        return False

    def _show_queue(self) -> None:
        self._screen.activity.show_queue(self._inbox.messages if self._job else [])
