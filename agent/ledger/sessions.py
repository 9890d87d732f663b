"""Forks sessions, names them, and finds them by what was said in them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from agent.core.clipping import clip
from agent.core.display import plain
from agent.core.errors import UsageError
from agent.events import Named, SessionStarted, UserMessage
from agent.ledger.database import Database
from agent.ledger.journal import append, read_events
from agent.ledger.lookup import repository_of, session_named
from agent.ledger.selection import Selection

_LONGEST_NAME = 60
_WHOLE_ID = re.compile(r"[0-9a-f]{12}")
_EXCERPT_LENGTH = 80
_EXCERPT_LEAD = 20
# What the user and the model said, the session's names, the files that it changed, and a review's findings.
_TEXTS = """
    SELECT coalesce(json_extract(data, '$.text'), json_extract(data, '$.name')) AS text FROM events
    WHERE session = :id AND type IN ('user', 'reply', 'closing_words', 'named')
    UNION ALL
    SELECT json_extract(change.value, '$.path') FROM events, json_each(events.data, '$.changes') AS change
    WHERE session = :id AND events.type = 'files_changed'
    UNION ALL
    SELECT json_extract(found.value, '$.text') FROM events, json_each(events.data, '$.findings') AS found
    WHERE session = :id AND events.type = 'review'
"""


@dataclass(frozen=True)
class Found:
    """A session that holds the words that were searched for."""

    session: str
    excerpt: str = ""


def start_fork(database: Database, origin: str, fork: str) -> None:
    """The fork refers to the history that it shares. Nothing is copied, so nothing is counted twice."""
    events = read_events(database, origin)
    started = events[0]
    assert isinstance(started, SessionStarted)
    if started.parent:
        raise UsageError(f"{origin} is a sub-agent's session. Fork its parent, {started.parent}.")
    if not any(isinstance(event, UserMessage) for event in events):
        raise UsageError("There is nothing to fork yet: the session has no message.")
    first = SessionStarted(fork, started.repository, started.kind, forked_from=origin, inherited=len(events))
    append(database, fork, first)


def checked_name(database: Database, repository: Path, name: str, session: str | None = None) -> Named:
    """The event that gives `session` this name, if it may have it."""
    name = " ".join(name.split())
    if not name or len(name) > _LONGEST_NAME or plain(name) != name:
        raise UsageError(f"A session's name takes 1 to {_LONGEST_NAME} printable characters.")
    if _WHOLE_ID.fullmatch(name):
        raise UsageError(f"{name} looks like a session's id. Choose another name.")
    holder = session_named(database, repository, name)
    if holder not in (None, session):
        raise UsageError(f"Session {holder} is called {name} already. Choose another name.")
    return Named(name)


def name_session(database: Database, session: str, name: str) -> str:
    """Returns the name as it is stored."""
    named = checked_name(database, repository_of(database, session), name, session)
    append(database, session, named)
    return named.name


def search_sessions(database: Database, repository: Path, query: str, limit: int) -> list[Found]:
    """The repository's sessions that hold every word of `query`, in any case. The newest come first."""
    words = query.casefold().split()
    found: list[Found] = []
    for session in Selection(repository).sessions(database):
        if len(found) == limit:
            break
        if not words:
            found.append(Found(session))
            continue
        texts = [row["text"] for row in database.stream(_TEXTS, {"id": session})]
        everything = "\n".join(texts).casefold()
        if all(word in everything for word in words):
            found.append(Found(session, _excerpt(texts, words)))
    return found


def _excerpt(texts: Sequence[str], words: Sequence[str]) -> str:
    """From the text that holds the most of the words."""
    text = max(texts, key=lambda text: sum(word in text.casefold() for word in words))
    folded = text.casefold()
    first_hit = min(folded.find(word) for word in words if word in folded)
    start = max(first_hit - _EXCERPT_LEAD, 0)
    return ("…" if start else "") + clip(text[start:], _EXCERPT_LENGTH)
