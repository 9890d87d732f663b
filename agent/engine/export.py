"""A session as a Markdown document: what was said, and each result as the model saw it."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from agent.core.display import bill_line
from agent.core.errors import UsageError
from agent.core.outcome import join_parts
from agent.events import (
    ClosingWords,
    Configured,
    Event,
    Folded,
    Observation,
    Reply,
    Result,
    SessionStarted,
    ToolResult,
    UserMessage,
)


def export(events: Iterable[Event], path: Path) -> None:
    text = "\n\n".join(block for event in events for block in _blocks(event))
    try:
        with path.open("x", encoding="utf-8", errors="replace") as file:
            file.write(text + "\n")
    except OSError as error:
        raise UsageError(f"Cannot write {path}: {error.strerror}. Name another file.") from None


def _blocks(event: Event) -> Iterator[str]:
    match event:
        case SessionStarted():
            yield f"# Session {event.session}"
        case Configured():
            yield f"Model `{event.model.name}`, policy `{event.policy.name}`."
        case UserMessage():
            yield from ("## User", _fenced(event.text))
        case Reply() | ClosingWords() if event.text.strip():
            yield from ("### Agent", event.text.strip())
        case ToolResult():
            call = event.title
            yield _fenced(f"> {call}\n{join_parts(event.shown)}")
            yield from (_fenced(edit.diff, "diff") for edit in event.outcome.edits)
        case Observation():
            yield _fenced(join_parts(event.shown or event.outcome.parts))
        case Folded() if event.state:
            yield f"*Folded from {event.tokens_before:,} to {event.tokens_after:,} tokens.*"
        case Result():
            yield f"*{event.status}: {bill_line(event.usage, event.cost)}*"


def _fenced(text: str, language: str = "") -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{language}\n{text.rstrip()}\n{fence}"
