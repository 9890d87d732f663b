"""The layout, and the keys that move around it."""

import asyncio
import time
from collections.abc import Mapping

from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Horizontal, Vertical
from textual.content import Content
from textual.events import Key, Resize
from textual.screen import Screen

from agent.tui.attention import Attention
from agent.tui.widgets.activity import Activity
from agent.tui.widgets.checklist import ChecklistView
from agent.tui.widgets.composer import Composer, Suggestions
from agent.tui.widgets.conversation import Conversation
from agent.tui.widgets.meter import Meter
from agent.tui.widgets.panel import Panel
from agent.tui.widgets.question import Question

_WIDTH_FOR_PANEL = 120
# A question takes the keyboard only if nobody has typed for this long before it appears, and after.
QUIET_SECONDS_BEFORE = 1.0
QUIET_SECONDS_AFTER = 0.5


class ChatScreen(Screen[None]):
    """The conversation above the input, with the meter below and the panel beside them."""

    DEFAULT_CSS = """
    ChatScreen .spaced { margin-top: 1; }
    ChatScreen .user { margin: 1 0 0 0; padding: 0 1; border-left: outer $primary; background: $primary 10%; }
    """
    AUTO_FOCUS = "Composer"
    BINDINGS = [
        Binding("pageup", "page_up"),
        Binding("pagedown", "page_down"),
        Binding("ctrl+t", "toggle_panel"),
        Binding("ctrl+o", "browse", priority=True),
        Binding("shift+tab", "app.submit('/plan')"),
    ]

    def __init__(self, attention: Attention) -> None:
        super().__init__()
        self.conversation = Conversation()
        self.checklist = ChecklistView()
        self.activity = Activity()
        self.attention = attention
        self._suggestions = Suggestions()
        self.composer = Composer(self._suggestions)
        self.meter = Meter()
        self.panel = Panel()
        self.question: Question | None = None
        self._panel_chosen = False

    def compose(self) -> ComposeResult:
        with Horizontal():
            yield Vertical(self.conversation, self.checklist, self.activity, self._suggestions, self.composer)
            yield self.panel
        yield self.meter

    async def ask(
        self, title: str, body: Content | None, choices: Mapping[str, str], explained: str = ""
    ) -> tuple[str, str]:
        """The key chosen, and any reason given."""
        question = Question(title, body, choices, explained)
        self.question = question
        self.activity.display = False
        try:
            await self.mount(question, before=self._suggestions)
            self.attention.call(title)
            quiet_since = time.monotonic() - QUIET_SECONDS_BEFORE
            await asyncio.wait([question.answer], timeout=QUIET_SECONDS_AFTER)
            # A key that was meant for a message, a call or another screen must not answer it.
            elsewhere = self.composer.text or self.browsing or not self.is_active
            if not elsewhere and self.composer.last_typed < quiet_since:
                question.take_focus()
            return await question.answer
        finally:
            self.question = None
            self.activity.display = True
            self.set_focus(self.composer)
            question.remove()

    def on_composer_submitted(self) -> None:
        self.conversation.follow()

    def on_key(self, event: Key) -> None:
        if event.key == "tab" and self.question:
            # Also if it has just taken the keyboard by itself, or Tab would move on to something else.
            event.stop()
            event.prevent_default()
            self.question.take_focus()
        elif event.is_printable and not (self.browsing and event.key in ("f", "space")):
            # Nothing had a use for it, so it begins a message, whose later letters must answer no question.
            self.stop_browsing()
            self.composer.insert(str(event.character))

    def on_resize(self, event: Resize) -> None:
        if not self._panel_chosen:
            self.panel.display = event.size.width >= _WIDTH_FOR_PANEL

    def action_toggle_panel(self) -> None:
        self._panel_chosen = True
        self.panel.display = not self.panel.display

    def action_page_up(self) -> None:
        self.conversation.page_up()

    def action_page_down(self) -> None:
        self.conversation.scroll_page_down(animate=False)

    def action_browse(self) -> None:
        if self.browsing:
            self.stop_browsing()
        elif calls := self.conversation.query("Foldable"):
            self.set_focus(calls.last())

    @property
    def browsing(self) -> bool:
        return self.conversation.has_focus_within

    def stop_browsing(self) -> None:
        self.set_focus(self.composer)
        self.conversation.follow()
