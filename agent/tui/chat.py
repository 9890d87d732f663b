"""The open session: its settings, opening another in its place, and running a message in it."""

import asyncio
import shlex
from collections.abc import Iterable
from contextlib import AsyncExitStack
from functools import partial
from pathlib import Path

from agent.core.errors import UsageError
from agent.engine import Controls, Launch, Session, open_session
from agent.events import Event, Result, UserMessage
from agent.ledger.database import Database
from agent.settings.load import Loaded
from agent.settings.schema import Settings
from agent.tui import questions
from agent.tui.bill import Bill, spend_line
from agent.tui.inbox import Inbox
from agent.tui.presenter import Presenter
from agent.tui.screen import ChatScreen
from agent.tui.text import WARNING
from agent.workspace.paths import find_root


class Chat:
    """The conversation behind the screen, and what a slash command acts on. It outlives its sessions."""

    def __init__(self, screen: ChatScreen, directory: Path, loaded: Loaded, database: Database):
        self.screen = screen
        self.directory = directory
        self.root = find_root(directory)
        self.loaded = loaded
        self.database = database
        self.presenter = Presenter(screen)
        screen.attention.mode = loaded.settings.notify
        self.inbox = Inbox()
        self.resume: str | None = None
        """The session that the command line asked for."""
        self.chosen: dict[str, object] = {}
        """The model, policy and caps that the user chose before the open session. They count as flags."""
        self.running = False
        """A run is under way, so a message can steer it."""
        self.closing = False
        """The screen is going away, so nothing more may be drawn on it."""
        self.farewell = ""
        """What to print once the screen is gone."""
        self._session: Session | None = None
        self._session_scope = AsyncExitStack()

    @property
    def connected(self) -> bool:
        return self._session is not None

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
        # Asking for the session explains its absence to the user.
        assert self.session
        return self.presenter.bill

    @property
    def settings(self) -> Settings:
        return self.controls.settings if self.connected else self._own_settings

    @property
    def _own_settings(self) -> Settings:
        """Without what a resumed session brought along."""
        return self.loaded.settings.model_copy(update=self.chosen)

    async def open(self, resume: str | None) -> None:
        """The session that is open stays so if the new one cannot be opened."""
        self.screen.activity.show("Connecting")
        launch = self._launch(resume)
        opening_events: list[Event] = []
        opened = False

        def subscriber(event: Event) -> None:
            if opened:
                self._on_event(event)
            elif event.journaled:
                opening_events.append(event)
            else:
                self.presenter.show(event)

        approve = partial(questions.approve, self.screen)
        async with AsyncExitStack() as scope:
            opening = open_session(launch, self.database, subscriber, approve)
            session = await scope.enter_async_context(opening)
            scope.callback(self._leave, session)
            await self.presenter.begin(session, opening_events)
            previous_scope = self._session_scope
            self._session_scope = scope.pop_all()
            self._session = session
            session.jobs.on_change = self._count_jobs
            opened = True
        await previous_scope.aclose()
        self.warn(session.controls.resume_warnings())

    async def close(self) -> None:
        await self._session_scope.aclose()

    async def run(self, text: str | None) -> None:
        """Works on a message, or goes on with the last one."""
        session = self.session
        self.screen.activity.show("Waiting for the model")
        attached = await asyncio.to_thread(session.attach, text or "")
        self.warn(attached.warnings)
        self.running = True
        try:
            result = await session.run(text, attached=attached)
        finally:
            self.running = False
        await self._follow_up(result)

    def steer(self, text: str) -> None:
        attached = self.session.attach(text)
        if attached.images:
            # Only a message that starts a run can carry them.
            self.inbox.waiting.append(text)
        else:
            self.session.steer(text, attached)
            self.inbox.steering.append(text)
            self.warn(attached.warnings)

    def warn(self, warnings: Iterable[str]) -> None:
        for warning in warnings:
            self.screen.conversation.say(warning, WARNING)

    def hand_back_inbox(self) -> None:
        """Puts what was not sent back into the input."""
        unsent = self.inbox.take_all()
        if unsent and not self.closing:
            self.screen.composer.hand_back(unsent)
            self.screen.activity.show_queue([])

    def _launch(self, resume: str | None) -> Launch:
        """A new session goes on as the open one is set up. An earlier one gets its own flags back."""
        if self.connected:
            self.chosen |= self.controls.chosen
        settings = self._own_settings
        given = self.loaded.given | set(self.chosen)
        if self.connected and not resume:
            settings = self.controls.settings
            given = given | self.controls.pinned
        return Launch("chat", self.directory, settings, resume, given)

    async def _follow_up(self, result: Result) -> None:
        if result.status not in ("done", "unverified"):
            self.hand_back_inbox()
            if result.status != "interrupted":
                self.screen.attention.call(f"Stopped. {result.reason}")
            return
        plan_is_ready = self.controls.planning and not self.inbox.waiting
        if plan_is_ready and await questions.accept_plan(self.screen):
            self.controls.set_planning(False)
            await self.run("Carry out the plan.")
        elif not (plan_is_ready or self.inbox.waiting):
            self.screen.attention.call(f"Done in {self.root.name}")

    def _on_event(self, event: Event) -> None:
        if self.closing:
            return
        self.presenter.show(event)
        if isinstance(event, UserMessage) and event.steering and self.inbox.steering:
            # A hook may have blocked an earlier one, which is then handed back.
            steering = self.inbox.steering
            steering.remove(event.text if event.text in steering else steering[0])
            self.screen.activity.show_queue(self.inbox.messages)

    def _count_jobs(self) -> None:
        if not self.closing:
            self.screen.meter.running_jobs = len(self.session.jobs.running)

    def _leave(self, session: Session) -> None:
        if session.discard_if_unused():
            return
        command = "agent"
        if find_root(Path.cwd()) != self.root:
            command += f" -C {shlex.quote(str(self.root))}"
        bill = spend_line(session.summary().spend)
        self.farewell = f"{bill}\nTo go on: {command} --resume {session.id}"
