"""The one way that anything happens in a session: journal first, then transcript, then front end."""

import re
import secrets
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path

from agent.context.shaping import Arrival, shape, stored_output
from agent.context.transcript import Transcript
from agent.core.outcome import Code, FileEdit, Outcome, Part, handle_of
from agent.core.resources import phrases
from agent.events import Alert, ChecklistChanged, Event, Notice, Progress
from agent.ledger.database import Database
from agent.ledger.journal import Outputs, append

Subscriber = Callable[[Event], None]


def new_session_id() -> str:
    return secrets.token_hex(6)


class Recorder:
    """Writes a session's events, and keeps its transcript and its front end in step with them."""

    def __init__(
        self,
        database: Database,
        session: str,
        root: Path,
        redact: Callable[[str], str],
        subscriber: Subscriber,
        history: Iterable[Event] = (),
    ):
        """With an empty session id, outputs are stored and events are not."""
        self.database = database
        self.session = session
        self.redact = redact
        self.journal = list(history)
        """All that has happened. Ask it about the files, the settings and the bill, which no rewind drops."""
        self.transcript = Transcript(self.journal)
        self._outputs = Outputs(database, root)
        self._subscriber = subscriber

    @property
    def events(self) -> list[Event]:
        """The conversation as it stands: the journal, less what a rewind dropped."""
        return self.transcript.events

    def emit(self, event: Event) -> None:
        if isinstance(event, Progress | Alert):
            event = replace(event, text=self.redact(event.text))
        steps_before = self.transcript.state.checklist.items
        if event.journaled:
            if self.session:
                append(self.database, self.session, event)
            self.journal.append(event)
            self.transcript.apply(event)
        # Before the event itself, as a result must be the last event of its run.
        if (steps := self.transcript.state.checklist.items) != steps_before:
            self._subscriber(ChecklistChanged(steps))
        self._subscriber(event)

    def notify(self, topic: str, lasting: bool = False, **values: object) -> None:
        self.emit(Notice(topic, self.redact(phrases("notices")[topic].format(**values)), lasting))

    def deliver(self, event: Arrival, show: bool = True) -> Arrival:
        """Redacts, shapes, stores and emits a result. Without `show`, the model is not sent it."""
        named = handle_of(stored_output(event))
        event = replace(event, outcome=redacted(event.outcome, self.redact))
        shaped = shape(self.transcript, event)
        if not show:
            shaped = replace(shaped, shown=(), shown_tokens=0)
        # A tool names its output before redaction, and its hints must still lead to it.
        for handle in {shaped.handle, named}:
            self._outputs.store(handle, stored_output(event))
        self.emit(shaped)
        return shaped

    def load_output(self, handle: str) -> str | None:
        """By content, or by step: the task state names those, which saves it a handle for every call."""
        steps = self.transcript.state.steps
        if handle == "steps":
            return "\n".join(map(str, steps[1:]))
        if (named := re.fullmatch(r"step-(\d{1,9})", handle)) and int(named[1]) < len(steps):
            step = steps[int(named[1])]
            outputs = (self._outputs.load(stored) or "(no longer stored)" for stored in step.handles)
            results = [f"[{name}]\n{text}" for name, text in zip(step.actions, outputs, strict=True)]
            return "\n".join(filter(None, [*results, step.answer]))
        return self._outputs.load(handle)


def redacted(outcome: Outcome, redact: Callable[[str], str]) -> Outcome:
    def clean(text: str) -> str:
        # File names that are not UTF-8 arrive as lone surrogates, which JSON cannot carry.
        return redact(text).encode(errors="replace").decode()

    def part(old: Part) -> Part:
        if isinstance(old, Code):
            return Code(clean(old.path), old.start, clean(old.text), old.label)
        return clean(old)

    def edit(old: FileEdit) -> FileEdit:
        splices = tuple(replace(splice, text=clean(splice.text)) for splice in old.splices)
        return replace(old, diff=clean(old.diff), splices=splices)

    edits = tuple(map(edit, outcome.edits))
    tests = outcome.tests and replace(outcome.tests, command=clean(outcome.tests.command))
    raw = outcome.raw and clean(outcome.raw)
    parts = tuple(map(part, outcome.parts))
    closing_words = clean(outcome.closing_words)
    return replace(outcome, parts=parts, raw=raw, edits=edits, tests=tests, closing_words=closing_words)
