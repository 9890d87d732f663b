"""Maps the session's events to what is on the screen."""

import asyncio
from collections.abc import Iterable
from functools import partial

from agent.context.checklist import current_step
from agent.engine import Session
from agent.events import (
    Alert,
    CallStarted,
    ChecklistChanged,
    Delegated,
    Delta,
    Event,
    Progress,
    Reply,
    RequestFailed,
    Result,
    ToolResult,
    UserMessage,
)
from agent.tui import gauges
from agent.tui.bill import Bill
from agent.tui.entries import Entries
from agent.tui.screen import ChatScreen
from agent.tui.widgets.answer import Answer

_WAITING = "Waiting for the model"


class Presenter:
    """Keeps the conversation, the activity line and the gauges in step with one session at a time."""

    bill: Bill

    def __init__(self, screen: ChatScreen):
        self.messages = 0
        """How many of the user's messages have reached the journal."""
        self._screen = screen
        self._conversation = screen.conversation
        self._activity = screen.activity
        self._entries: Entries | None = None
        self._draft: Answer | None = None
        self._running: dict[str, str] = {}
        """The titles of the calls under way, by id."""
        self._warned: set[str] = set()

    async def begin(self, session: Session, opening: Iterable[Event]) -> None:
        """Draws a session's past, and then the warnings among the events of its `opening`."""
        bill = Bill(session)
        await asyncio.to_thread(bill.catch_up)
        entries = Entries(session)
        past = [entry for event in session.events for entry in entries.of(event)]
        self._conversation.replace(past, keep_remarks=self._entries is None)
        self.bill = bill
        self._entries = entries
        self._screen.panel.source = lambda width: gauges.panel(bill, width)
        for event in opening:
            if isinstance(event, Alert) and event.text not in self._warned and event not in session.events:
                self._warned.add(event.text)
                self.show(event)
        self._refresh_gauges()

    def show(self, event: Event) -> None:
        self._track_activity(event)
        if self._entries is None or isinstance(event, Progress | ChecklistChanged):
            return
        if isinstance(event, Delta):
            self._stream(event)
            return
        self.bill.apply(event)
        if isinstance(event, UserMessage):
            self.messages += 1
        if isinstance(event, RequestFailed | Result):
            # A retry writes the reply again. After an interrupt, the words so far may be its reason.
            self._end_draft(keep=isinstance(event, Result))
        entries = self._entries.of(event)
        if self._draft and isinstance(event, Reply) and event.text.strip():
            # The draft has drawn the reply's text already.
            entries.pop()
        for entry in entries:
            self._conversation.add(entry)
        if self._draft and isinstance(event, Reply):
            self._draft.become(event.text)
            self._end_draft(keep=bool(event.text.strip()))
        self._refresh_gauges()

    def rest(self) -> None:
        self._running.clear()
        self._activity.show("")
        self._end_draft(keep=True)
        self._refresh_gauges()

    def _end_draft(self, keep: bool) -> None:
        if self._draft:
            self._conversation.end_draft(partial(Answer, self._draft.text) if keep else None)
            self._draft = None

    def _stream(self, delta: Delta) -> None:
        if delta.channel != "text":
            self._activity.add_output(delta.text)
        elif self._draft:
            self._draft.extend(delta.text)
        elif delta.text.strip():
            self._draft = Answer()
            self._conversation.begin_draft(self._draft)
            self._draft.extend(delta.text)

    def _track_activity(self, event: Event) -> None:
        match event:
            case Progress():
                self._activity.show(event.text)
            case Delta(channel="reasoning"):
                self._activity.show("Thinking")
            case Delta(channel="text"):
                self._activity.show("Writing")
            case CallStarted():
                self._running[event.call.id] = event.title
                self._show_running()
            case ToolResult():
                self._running.pop(event.call.id, None)
                self._show_running()
            case Delegated(event=CallStarted() as started):
                self._activity.show(f"Sub-agent: {started.title}")
            case Result():
                self._activity.show("")
            case UserMessage() | RequestFailed():
                self._activity.show(_WAITING)

    def _show_running(self) -> None:
        calls = self._running.values()
        self._activity.show(", ".join(calls) or _WAITING)

    def _refresh_gauges(self) -> None:
        if self._entries:
            reading = self.bill.reading()
            self._screen.meter.reading = reading
            self._screen.composer.set_class(reading.planning, "planning")
            steps = self.bill.transcript.state.checklist.items
            self._screen.checklist.show(steps, current_step(steps))
            self._screen.panel.outdate()
