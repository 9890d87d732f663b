"""Commands that move about in the history: rewind, fork, name and resume."""

from rich.cells import set_cell_size

from agent.core.clipping import clip
from agent.core.errors import UsageError
from agent.engine import Reach, RewindPoint
from agent.ledger.lookup import find_session
from agent.ledger.reports import figures
from agent.ledger.sessions import search_sessions
from agent.ledger.summary import summarise
from agent.tui.chat import Chat
from agent.tui.text import ACCENT, MUTED, WARNING, lines, shown
from agent.tui.widgets.picker import pick
from agent.workspace.snapshots import Restored

_SESSIONS_OFFERED = 50
_LABEL_WIDTH = 42
_CHOICES = {
    "b": "Both the files and the conversation",
    "c": "The conversation only",
    "f": "The files only",
    "k": "Both, in a fork, and keep this session",
    "n": "Nothing",
}
_CHOICES_WITHOUT_FILES = {"b": "The conversation", "k": "In a fork, and keep this session", "n": "Nothing"}
_REACH: dict[str, Reach] = {"b": "both", "c": "conversation", "f": "files", "k": "both"}


async def rewind(chat: Chat, number: str) -> None:
    point = await _choose_point(chat, number)
    if point is None:
        return
    body = shown(clip(point.text, 200))
    if point.files:
        body = lines(body, shown(f"Changed since: {clip(', '.join(point.files), 200)}", MUTED))
    choices = _CHOICES if point.files else _CHOICES_WITHOUT_FILES
    key, _ = await chat.screen.ask(f"What goes back to before message {point.number}?", body, choices)
    if key not in _REACH:
        return
    if key == "k":
        await chat.open(chat.session.fork())
    restored = chat.session.rewind(point.number, _REACH[key])
    say = chat.screen.conversation.say
    if key != "f":
        await chat.presenter.begin(chat.session, ())
        say(f"Back before message {point.number}. Edit it, or write another.", ACCENT)
        chat.screen.composer.hand_back([point.text])
    warn_of_what_remains(chat, restored)
    if restored.applied or restored.moves:
        names = clip(", ".join(change.path for change in restored.applied), 300)
        # Where the conversation stays, it has drawn the restored files already.
        told = f"Restored {names}. " if names and key != "f" else ""
        say(f"{told}/undo brings the agent's changes back.")


async def _choose_point(chat: Chat, number: str) -> RewindPoint | None:
    if number:
        return chat.session.rewind_point(number)
    points = chat.session.rewind_points()
    if not points:
        raise UsageError("There is no message to go back to.")
    rows = [(_label(point), point.remark, point) for point in reversed(points)]
    return await pick(chat.screen.app, "Go back to before which message?", rows)


def _label(point: RewindPoint) -> str:
    """Of one width on the screen, also where the characters are wide."""
    return f"{point.number:>2}  {set_cell_size(clip(point.text, _LABEL_WIDTH), _LABEL_WIDTH)}"


def warn_of_what_remains(chat: Chat, restored: Restored) -> None:
    say = chat.screen.conversation.say
    for path, why in restored.clashes.items():
        say(f"Left {path} alone: {why}", WARNING)
    if restored.left_out:
        say(f"Not taken back, as no snapshot holds them: {', '.join(restored.left_out):.300}", WARNING)


async def fork(chat: Chat, name: str) -> None:
    await chat.open(chat.session.fork(name or None))


async def name(chat: Chat, new_name: str) -> None:
    if new_name:
        chat.session.rename(new_name)
    elif current := chat.session.summary().name:
        chat.screen.conversation.say(f"This session is called {current}.")
    else:
        raise UsageError("This session has no name. Give it one: /name NAME")


async def resume(chat: Chat, words: str) -> None:
    current = chat.session.id if chat.connected else None
    chosen = _session_called(chat, words) or await _pick_session(chat, words, current)
    if chosen and chosen != current:
        await chat.open(chosen)


def _session_called(chat: Chat, words: str) -> str | None:
    """None where the words are no name or id, and so are to be searched for."""
    try:
        return find_session(chat.database, chat.root, words) if words else None
    except UsageError:
        return None


async def _pick_session(chat: Chat, words: str, current: str | None) -> str | None:
    rows = []
    for found in search_sessions(chat.database, chat.root, words, _SESSIONS_OFFERED):
        if found.session != current:
            summary = summarise(chat.database, found.session)
            label = f"{summary.started:%m-%d %H:%M}  {clip(summary.title, 40)}"
            facts = f"{summary.status} · {figures.amount(summary.spend)} · {summary.session}"
            rows.append((label, found.excerpt or facts, summary.session))
    if not rows and words:
        raise UsageError(f"No session {words}, and no other holds those words.")
    if not rows:
        raise UsageError("This repository has no other session.")
    return await pick(chat.screen.app, "Resume a session", rows)
