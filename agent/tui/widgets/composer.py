"""Where the user types: several lines, history, pastes and completion."""

import re
import time
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass

import click
from textual import work
from textual.app import SuspendNotSupported
from textual.binding import Binding
from textual.events import Key, Paste
from textual.message import Message
from textual.widgets import OptionList, TextArea

from agent.core.display import counted, plain
from agent.tui.text import MUTED, shown

_MOST_ROWS = 8
_LONG_PASTE_LINES = 12
_LONG_PASTE_CHARACTERS = 2000
_PASTE_MARK = re.compile(r"\[paste \d+: [\d,]+ lines?\]")
_COMPLETABLE = re.compile(r"(?<![A-Za-z0-9_.@])@[^\s@]*$")


@dataclass(frozen=True)
class Suggestion:
    """One way to complete the word at the cursor."""

    text: str
    """Replaces the word, its `/` or `@` included."""
    remark: str = ""


class Suggestions(OptionList, can_focus=False):
    """The list above the input. The input keeps the keyboard, and moves the highlight."""

    DEFAULT_CSS = """
    Suggestions { display: none; max-height: 8; text-wrap: nowrap; text-overflow: ellipsis; }
    Suggestions > .option-list--option { padding: 0 1; }
    Suggestions > .option-list--option-highlighted { background: $primary 30%; color: $text; }
    """

    def __init__(self) -> None:
        super().__init__(compact=True)
        self._offered: list[Suggestion] = []

    def offer(self, suggestions: list[Suggestion]) -> None:
        if suggestions or self._offered:
            self._offered = suggestions
            self.display = bool(suggestions)
            self.set_options(shown(f"{s.text:<10}") + shown(f"  {s.remark}", MUTED) for s in suggestions)
            self.highlighted = 0 if suggestions else None

    @property
    def chosen(self) -> Suggestion | None:
        return self._offered[self.highlighted or 0] if self._offered else None


class Composer(TextArea):
    """The input box."""

    DEFAULT_CSS = """
    Composer, Composer:focus { height: 3; padding: 0 1; background: transparent; scrollbar-size-vertical: 1; }
    Composer { border: round $foreground 25%; }
    Composer:focus { border: round $primary; }
    Composer.planning:focus { border: round $accent; }
    """
    BINDINGS = [
        Binding("ctrl+g", "edit_outside"),
        Binding("pageup", "screen.page_up"),
        Binding("pagedown", "screen.page_down"),
    ]

    @dataclass
    class Submitted(Message):
        """The user has sent this text. Long pastes are in it whole."""

        text: str

    def __init__(self, suggestions: Suggestions):
        super().__init__(
            placeholder="Describe a task   / commands   @ files   ! shell", highlight_cursor_line=False
        )
        self.cursor_blink = False
        self.last_typed = float("-inf")
        self.suggest: Callable[[str], Awaitable[list[Suggestion]]] | None = None
        self._suggestions = suggestions
        self._suggested_for = ""
        self._past: list[str] = []
        self._place = 0
        """Where the user is in the history. Its length means the message that is being typed."""
        self._unsent = ""
        self._recalled = ""
        self._pastes: dict[str, str] = {}

    def remember(self, earlier: Iterable[str]) -> None:
        """Adds to the start of the history."""
        self._past[:0] = earlier
        self._place = len(self._past)

    def done_typing(self) -> None:
        """The user now waits for an answer, which may be a question."""
        self.last_typed = float("-inf")

    def hand_back(self, texts: Iterable[str]) -> None:
        """Returns messages that were not sent, ahead of whatever has been typed since."""
        self._show("\n".join(filter(None, [*map(self._held, texts), self.text])))

    async def _on_key(self, event: Key) -> None:
        self.last_typed = time.monotonic()
        if self._complete_on(event.key) or self._act_on(event.key):
            event.stop()
            event.prevent_default()

    def _complete_on(self, key: str) -> bool:
        """Whether the list of suggestions used up the key."""
        chosen = self._suggestions.chosen
        word = self._word()
        if chosen is None or not word:
            return False
        if key == "up":
            self._suggestions.action_cursor_up()
            return True
        if key == "down":
            self._suggestions.action_cursor_down()
            return True
        # A list that lags behind the typing must not change what Enter sends.
        if key == "tab" or (key == "enter" and word == self._suggested_for and word != chosen.text):
            row, column = self.cursor_location
            ending = "" if chosen.text.endswith("/") else " "
            self.replace(chosen.text + ending, (row, column - len(word)), (row, column))
            self._suggestions.offer([])
            return key == "tab" or word.startswith("@")
        if key == "escape":
            self._suggestions.offer([])
        return key == "escape"

    def _act_on(self, key: str) -> bool:
        row, column = self.cursor_location
        if key == "enter" and self.document[row][:column].endswith("\\"):
            self.replace("\n", (row, column - 1), (row, column))
        elif key in ("shift+enter", "alt+enter", "ctrl+j"):
            self._type("\n")
        elif key == "enter":
            self._submit()
        elif key == "up" and self.navigator.is_first_wrapped_line(self.cursor_location) and row == 0:
            self._recall(-1)
        elif key == "down" and self.cursor_at_last_line and self._place < len(self._past):
            self._recall(1)
        elif key == "ctrl+d" and not self.text:
            self.app.call_next(self.app.run_action, "quit")
        else:
            return False
        return True

    async def _on_paste(self, event: Paste) -> None:
        event.stop()
        event.prevent_default()
        # Terminals send a pasted line end as a carriage return.
        self._type(self._held(re.sub("\r\n?", "\n", event.text)))

    def _held(self, text: str) -> str:
        """A long text stands in the box as a mark, and so does one that could drive the terminal."""
        count = text.rstrip("\n").count("\n") + 1
        if count <= _LONG_PASTE_LINES and len(text) <= _LONG_PASTE_CHARACTERS and plain(text) == text:
            return text
        mark = f"[paste {len(self._pastes) + 1}: {counted(count, 'line')}]"
        self._pastes[mark] = text
        return mark

    def _whole_text(self) -> str:
        return _PASTE_MARK.sub(lambda mark: self._pastes.get(mark[0], mark[0]), self.text)

    def _submit(self) -> None:
        if text := self._whole_text().strip():
            if self._past[-1:] != [text]:
                self._past.append(text)
            self._place = len(self._past)
            self._show("")
            self.post_message(self.Submitted(text))

    def _recall(self, step: int) -> None:
        if self._place == len(self._past):
            self._unsent = self.text
        place = self._place + step
        if 0 <= place <= len(self._past):
            self._place = place
            self._show(self._held(self._past[place]) if place < len(self._past) else self._unsent)

    def _show(self, text: str) -> None:
        self.text = text
        self._recalled = text
        self.move_cursor(self.document.end)
        self._suggestions.offer([])

    def _word(self) -> str:
        """The command or mention that ends at the cursor."""
        row, column = self.cursor_location
        before = self.document[row][:column]
        if row == 0 and re.fullmatch(r"/[\w:-]*", before):
            return before
        found = _COMPLETABLE.search(before[-300:])
        return found[0] if found else ""

    def on_text_area_changed(self) -> None:
        self._fit()
        word = self._word() if self.text != self._recalled else ""
        if word:
            self._offer_for(word)
        else:
            self._suggestions.offer([])

    @work(exclusive=True)
    async def _offer_for(self, word: str) -> None:
        suggestions = await self.suggest(word) if self.suggest else []
        if word == self._word():
            self._suggested_for = word
            self._suggestions.offer(suggestions)

    def on_resize(self) -> None:
        self.call_after_refresh(self._fit)

    def _fit(self) -> None:
        # An automatic height would lay out the whole screen at every key.
        self.styles.height = min(self.wrapped_document.height, _MOST_ROWS) + 2

    def _type(self, text: str) -> None:
        self.move_cursor(self.replace(text, *self.selection).end_location)

    def action_edit_outside(self) -> None:
        try:
            with self.app.suspend():
                edited = self._run_editor()
        except SuspendNotSupported:
            return
        if edited is not None:
            self._show(self._held(edited.rstrip()))

    def _run_editor(self) -> str | None:
        try:
            return click.edit(self._whole_text(), extension=".md")
        except click.ClickException as error:
            self.notify(f"{error.message}. Set EDITOR.", severity="error", markup=False)
            return None
