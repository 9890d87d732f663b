"""Chooses from a list, narrowed by typing."""

import asyncio
from collections.abc import Sequence
from typing import Any, TypeVar

from textual.app import App, ComposeResult
from textual.binding import Binding
from textual.containers import Vertical
from textual.screen import ModalScreen
from textual.widgets import Input, OptionList
from textual.widgets.option_list import Option

from agent.tui.text import MUTED, shown

T = TypeVar("T")


class Picker(ModalScreen[int | str | None]):
    """Gives the place of the row chosen; with no rows, the text that was typed."""

    DEFAULT_CSS = """
    Picker { align: center middle; }
    Picker > Vertical { width: 100; max-width: 96%; height: auto; padding: 0 1; border: round $primary; }
    Picker > Vertical, Picker OptionList, Picker Input { background: $surface; }
    Picker OptionList { max-height: 60vh; margin-top: 1; text-wrap: nowrap; text-overflow: ellipsis; }
    """
    BINDINGS = [Binding("escape", "dismiss"), Binding("up", "move(-1)"), Binding("down", "move(1)")]

    def __init__(self, title: str, rows: Sequence[tuple[str, str]], placeholder: str):
        super().__init__()
        self._heading = title
        self._placeholder = placeholder
        self._rows = [shown(label) + shown(f"  {remark}", MUTED) for label, remark in rows]
        self._list = OptionList(compact=True)
        self._list.can_focus = False
        self._list.display = bool(rows)

    def compose(self) -> ComposeResult:
        box = Vertical(Input(placeholder=self._placeholder, compact=True), self._list)
        box.border_title = shown(self._heading)
        box.border_subtitle = "Enter chooses · Esc cancels"
        yield box

    def on_mount(self) -> None:
        self._narrow("")

    def on_input_changed(self, event: Input.Changed) -> None:
        self._narrow(event.value)

    def _narrow(self, typed: str) -> None:
        words = typed.casefold().split()
        options = []
        for place, row in enumerate(self._rows):
            if all(word in row.plain.casefold() for word in words):
                options.append(Option(row, str(place)))
        self._list.set_options(options)
        self._list.highlighted = 0 if options else None

    def action_move(self, step: int) -> None:
        if step > 0:
            self._list.action_cursor_down()
        else:
            self._list.action_cursor_up()

    def on_input_submitted(self, event: Input.Submitted) -> None:
        if self._rows:
            self._list.action_select()
        else:
            self.dismiss(event.value.strip())

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        self.dismiss(int(str(event.option_id)))


async def pick(app: App[Any], title: str, choices: Sequence[tuple[str, str, T]]) -> T | None:
    """Each choice is a label, a remark and the value to return."""
    place = await _answer(app, Picker(title, [choice[:2] for choice in choices], "Type to narrow the list"))
    return choices[place][2] if isinstance(place, int) else None


async def type_in(app: App[Any], title: str, example: str) -> str:
    return str(await _answer(app, Picker(title, [], example)) or "")


async def _answer(app: App[Any], picker: Picker) -> int | str | None:
    answers: asyncio.Queue[int | str | None] = asyncio.Queue()
    app.push_screen(picker, answers.put_nowait)
    return await answers.get()
