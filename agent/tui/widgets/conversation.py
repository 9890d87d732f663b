"""The scrolling record. Only its newest entries are widgets, so a long session is as quick as a new one."""

from collections.abc import Callable, Iterable

from textual.containers import VerticalScroll
from textual.widget import Widget
from textual.widgets import Static

from agent.tui.text import MUTED, shown

Entry = Callable[[], Widget]
_PAGE = 40


class _Earlier(Static):
    """The line at the top that counts the entries that are not drawn."""

    def on_click(self) -> None:
        self.query_ancestor(Conversation).show_earlier()


class Conversation(VerticalScroll, can_focus=False):
    """Holds every entry as a function that makes its widget, and draws them a page at a time."""

    DEFAULT_CSS = """
    Conversation { padding: 0 1; scrollbar-size-vertical: 1; scrollbar-gutter: stable; }
    Conversation > _Earlier { display: none; text-align: center; }
    """

    def __init__(self) -> None:
        self._earlier = _Earlier()
        super().__init__(self._earlier)
        self._entries: list[Entry] = []
        self._drawn: list[Widget] = []
        self._draft: Widget | None = None

    def add(self, entry: Entry) -> None:
        self._entries.append(entry)
        self._drawn.append(entry())
        self.mount(self._drawn[-1], before=self._draft)
        # Nothing is taken from under a reader who has scrolled back.
        if len(self._drawn) > 2 * _PAGE and max(self.scroll_y, 0) >= self.max_scroll_y:
            self.remove_children(self._drawn[:-_PAGE])
            del self._drawn[:-_PAGE]
            self._count_earlier()

    def say(self, text: str, style: str = MUTED) -> None:
        self.add(lambda: Static(shown(text, style), classes="spaced"))

    def begin_draft(self, widget: Widget) -> None:
        """A reply that is still arriving. It stays below whatever is added meanwhile."""
        self._draft = widget
        self.mount(widget)

    def end_draft(self, entry: Entry | None) -> None:
        """Keeps the draft as the drawing of `entry`, or drops it."""
        draft = self._draft
        self._draft = None
        if draft and entry:
            self._entries.append(entry)
            self._drawn.append(draft)
        elif draft:
            draft.remove()

    def replace(self, entries: Iterable[Entry], keep_remarks: bool) -> None:
        """`keep_remarks` keeps what was said before there was a session to show."""
        self.remove_children(self._drawn)
        self._entries = [*entries, *(self._entries if keep_remarks else ())]
        self._drawn = [entry() for entry in self._entries[-_PAGE:]]
        self.mount_all(self._drawn)
        self._count_earlier()
        self.follow()

    def follow(self) -> None:
        self.anchor()

    def on_mount(self) -> None:
        # In a layout, Textual moves an anchored view's scrollbar without drawing it again.
        layouts = self.screen.screen_layout_refresh_signal
        layouts.subscribe(self, lambda _: self.vertical_scrollbar.refresh(), immediate=True)

    def on_resize(self) -> None:
        # Textual finds the end by the height that the view had before, so it takes a second layout.
        self.refresh(layout=True)

    def page_up(self) -> None:
        if self.scroll_y <= 0:
            self.show_earlier()
        else:
            self.release_anchor()
            self.scroll_page_up(animate=False)

    def show_earlier(self) -> None:
        hidden = len(self._entries) - len(self._drawn)
        if not hidden:
            return
        top = self._drawn[0]
        page = [entry() for entry in self._entries[max(hidden - _PAGE, 0) : hidden]]
        self._drawn[:0] = page
        self._count_earlier()
        self.release_anchor()

        async def keep_place() -> None:
            await self.mount_all(page, before=top)
            self.call_after_refresh(self.scroll_to_center, top, animate=False)

        self.call_next(keep_place)

    def _count_earlier(self) -> None:
        hidden = len(self._entries) - len(self._drawn)
        self._earlier.display = hidden > 0
        self._earlier.update(shown(f"↑ {hidden:,} earlier entries (PgUp or click)", MUTED))
