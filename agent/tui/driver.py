"""Owns the open session, and does what the user asks of it, one thing at a time."""

import asyncio
import shlex
from collections import deque
from collections.abc import Awaitable, Iterable
from contextlib import AsyncExitStack
from pathlib import Path
from typing import TYPE_CHECKING

from agent.core.errors import FarthingError, UsageError
from agent.engine import (
    Controls,
    Launch,
    Session,
    check_task,
    choose_policy,
    named_policy,
    open_session,
)
from agent.events import Event, Result, UserMessage
from agent.ledger.database import Database
from agent.settings.load import Loaded
from agent.settings.schema import Settings
from agent.tools.registry import select
from agent.tui import commands, questions
from agent.tui.bill import Bill, spend_line
from agent.tui.completion import Completer
from agent.tui.first_run import choose_and_remember
from agent.tui.presenter import Presenter
from agent.tui.screen import ChatScreen
from agent.tui.text import BAD, WARNING
from agent.workspace.paths import find_root

if TYPE_CHECKING:
    from agent.tui.app import Start

_PAST_MESSAGES = """
    SELECT json_extract(data, '$.text') FROM events JOIN sessions ON sessions.id = session
    WHERE type = 'user' AND repository = ? AND parent IS NULL ORDER BY events.id DESC LIMIT 200
"""


class Driver:
    database: Database
    _loaded: Loaded

    def __init__(self, screen: ChatScreen, start: "Start"):
        self.screen, self.directory, self.root = screen, start.directory, find_root(start.directory)
        self.presenter = Presenter(screen)
        self.farewell = ""
        self.resume: str | None = None
        """The session that the command line asked for."""
        self.chosen: dict[str, object] = {}
        """The model, policy and caps that the user chose before the open session. They count as flags."""
        self._start = start
        self._session: Session | None = None
        self._session_scope = AsyncExitStack()
        self._waiting: deque[str] = deque()
        self._steering: deque[str] = deque()
        self._arrived = asyncio.Event()
        self._job: asyncio.Task[bool] | None = None
        self._steerable = self._closing = False

    @property
    def session(self) -> Session:
        if self._session is None:
            raise UsageError("No model is connected. Choose one with /model.")
        return self._session

    @property
    def controls(self) -> Controls:
        return self.session.controls

    @property
    def bill(self) -> Bill:
        assert self.controls
        return self.presenter.bill

    @property
    def settings(self) -> Settings:
        return self.controls.settings if self._session else self._own_settings

    @property
    def _own_settings(self) -> Settings:
        """Without what a resumed session brought along."""
        return self._loaded.settings.model_copy(update=self.chosen)

    @property
    def connected(self) -> bool:
        return self._session is not None

    @property
    def busy(self) -> bool:
        return self._job is not None or bool(self._waiting)

    async def serve(self, early: Iterable[str]) -> None:
        """Runs until cancelled. Raises only for bad flags or settings."""
        self._waiting.extend(early)
        self._loaded = loaded = self._start.load_settings()
        # Unlike a model that cannot be reached, these could not be put right from inside.
        choose_policy(named_policy(self.settings, self.root, self.directory), self.settings, "")
        select(self.settings.tools or ())
        with Database() as self.database:
            self.resume = self._start.find_session(self.database)
            past = self.database.query(_PAST_MESSAGES, (str(self.root),))
            self.screen.composer.remember(dict.fromkeys(row[0] for row in reversed(past)))
            self.screen.composer.suggest = Completer(self.root, loaded.settings).suggest
            try:
                if loaded.withheld and await self._do(questions.ask_trust(self.screen, self.root, loaded)):
                    self._loaded = self._start.load_settings()
                self._warn(self._loaded.warnings)
                await self._do(self._begin())
                while True:
                    while self._waiting:
                        await self._do(self._carry_out(self._waiting.popleft()))
                    self._arrived.clear()
                    await self._arrived.wait()
            finally:
                self._closing = True
                if self._job:
                    self._job.cancel()
                    await asyncio.wait([self._job])
                await self._session_scope.aclose()

    def submit(self, text: str) -> None:
        try:
            command = commands.find(text, self.root)
            if command and command.at_once and (self.connected or not self.busy or command.name == "quit"):
                self.screen.run_worker(self._reporting(command.call(self, text)))
            elif self._steerable and not command and not text.startswith("!"):
                self._steer(text)
            else:
                if command and not self.busy:
                    self.screen.composer.done_typing()
                self._waiting.append(text)
                self._arrived.set()
        except FarthingError as error:
            self.screen.conversation.say(str(error), BAD)
            self.screen.composer.hand_back([text])
        self._show_queue()

    def interrupt(self) -> None:
        if self._job and not self._job.cancelling():
            self._job.cancel()
            self._hand_back_queue()

    async def open(self, resume: str | None) -> None:
        """The session that is open stays so if the new one cannot be opened."""
        self.screen.activity.show("Connecting")
        launch, early = self._launch(resume), list[Event]()
        opened = False

        def subscriber(event: Event) -> None:
            if opened:
                self._hear(event)
            elif not event.journaled:
                self.presenter.show(event)
            else:
                early.append(event)

        async with AsyncExitStack() as scope:
            opening = open_session(
                launch, self.database, subscriber, lambda r: questions.approve(self.screen, r)
            )
            session = await scope.enter_async_context(opening)
            scope.callback(self._leave, session)
            await self.presenter.begin(session, early)
            previous, self._session_scope = self._session_scope, scope.pop_all()
            self._session = session
            opened = True
        await previous.aclose()
        self._warn(session.controls.resume_warnings())

    def _launch(self, resume: str | None) -> Launch:
        """A new session goes on as the open one is set up. An earlier one gets its own flags back."""
        self.chosen |= self.controls.chosen if self._session else {}
        settings, given = self._own_settings, self._loaded.given | set(self.chosen)
        if self._session and not resume:
            settings, given = self.controls.settings, given | self.controls.pinned
        return Launch("chat", self.directory, settings, resume, given)

    async def run(self, text: str | None) -> None:
        """Works on a message, or goes on with the last one."""
        session = self.session
        self.screen.activity.show("Waiting for the model")
        attached = await asyncio.to_thread(session.attach, text or "")
        self._warn(attached.warnings)
        self._steerable = True
        try:
            result = await session.run(text, attached=attached)
        finally:
            self._steerable = False
        await self._follow_up(result)

    def _steer(self, text: str) -> None:
        attached = self.session.attach(text)
        if attached.images:
            # Only a message that starts a run can carry them.
            self._waiting.append(text)
        else:
            self.session.steer(text, attached)
            self._steering.append(text)
            self._warn(attached.warnings)

    def _warn(self, warnings: Iterable[str]) -> None:
        for warning in warnings:
            self.screen.conversation.say(warning, WARNING)

    async def _follow_up(self, result: Result) -> None:
        if result.status not in ("done", "unverified"):
            self._hand_back_queue()
        elif self.controls.planning and not self._waiting and await questions.accept_plan(self.screen):
            self.controls.set_planning(False)
            await self.run("Carry out the plan.")

    async def _begin(self) -> None:
        if not (self.settings.model or self.settings.api_base or self.resume):
            await choose_and_remember(self)
        else:
            await self.open(self.resume)

    async def _carry_out(self, text: str) -> None:
        if command := commands.find(text, self.root):
            await command.call(self, text)
        elif text.startswith("!"):
            self.screen.activity.show(text)
            await self.controls.run_own_command(text[1:].strip())
        else:
            await self._send(text)

    async def _send(self, text: str) -> None:
        """A message that never reaches the journal goes back to the input."""
        before = self.presenter.messages
        try:
            check_task(text)
            if not self.connected:
                await self._begin()
            await self.run(text)
        finally:
            if self.presenter.messages == before and not self._closing:
                self.screen.composer.hand_back([text])

    async def _do(self, work: Awaitable[None]) -> bool:
        """Runs a job that Esc can cancel, and says whether it succeeded. If not, what waits is not sent."""
        self._job = job = asyncio.create_task(self._reporting(work))
        self._show_queue()
        await asyncio.wait([job])
        self._job = None
        self.presenter.rest()
        if job.cancelled():
            return False
        if not job.result():
            self._hand_back_queue()
        return job.result()

    async def _reporting(self, work: Awaitable[None]) -> bool:
        try:
            await work
            return True
        except FarthingError as error:
            problem = str(error) + ("" if self.connected or "/model" in str(error) else "\nOr use /model.")
        except Exception as error:
            problem = f"{error!r:.300}\nThis is a bug in Farthing. The session is saved, and you can go on."
        self.screen.conversation.say(problem, BAD)
        return False

    def _hear(self, event: Event) -> None:
        if self._closing:
            return
        self.presenter.show(event)
        if isinstance(event, UserMessage) and event.steering and self._steering:
            self._steering.popleft()
            self._show_queue()

    @property
    def _queue(self) -> list[str]:
        return [*self._steering, *self._waiting]

    def _hand_back_queue(self) -> None:
        if unsent := self._queue:
            self._steering.clear()
            self._waiting.clear()
            if not self._closing:
                self.screen.composer.hand_back(unsent)
                self._show_queue()

    def _show_queue(self) -> None:
        self.screen.activity.show_queue(self._queue if self._job else [])

    def _leave(self, session: Session) -> None:
        if not session.discard_if_unused():
            place = "" if find_root(Path.cwd()) == self.root else f" -C {shlex.quote(str(self.root))}"
            bill = spend_line(session.summary().spend)
            self.farewell = f"{bill}\nTo go on: agent{place} --resume {session.id}"
