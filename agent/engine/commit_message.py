"""Proposes a commit message from what the user asked and the model reported, with no further request."""

import re
import textwrap
from collections.abc import Sequence

from agent.events import Event, Result, UserMessage

_WIDTH = 72
_LEAST_WORDS = 3
_MOST_BODY_LINES = 20
# Such a message says nothing of the change by itself.
_LEANS_ON_EARLIER = re.compile(r"(?:yes|no|ok|okay|sure|go|do|carry|try|that|it|now|also|and|but)\b", re.I)
_POLITENESS = re.compile(r"^(?:please|(?:can|could) you(?: please)?) ", re.IGNORECASE)
_SENTENCE_END = re.compile(r"(?<=[.:!?])\s|\n")
_MARKUP = re.compile(r"\*\*|^#+ ", re.MULTILINE)


def propose_message(events: Sequence[Event]) -> str:
    """The first task that changed files gives the subject, and each one's report a paragraph."""
    tasks: dict[str, str] = {}
    request = ""
    for event in events:
        if isinstance(event, UserMessage) and not event.steering:
            request = event.text
        elif isinstance(event, Result) and event.changed_files:
            tasks[request] = _MARKUP.sub("", event.answer).strip()
    subject = _subject(*next(iter(tasks.items()), ("", "")))
    reports = [report for report in tasks.values() if report and report.rstrip(".") != subject]
    return "\n\n".join([subject, *map(_wrapped, reports)])


def _subject(request: str, report: str) -> str:
    asked = _first_sentence(_POLITENESS.sub("", request.strip()))
    is_telling = len(asked.split()) >= _LEAST_WORDS and not _LEANS_ON_EARLIER.match(asked)
    if is_telling and len(asked) <= _WIDTH:
        return asked[0].upper() + asked[1:]
    words = _first_sentence(report) or asked or "Apply changes"
    return textwrap.wrap(words, _WIDTH)[0]


def _first_sentence(text: str) -> str:
    return _SENTENCE_END.split(text, maxsplit=1)[0].strip().rstrip(".:!?")


def _wrapped(report: str) -> str:
    lines = [row for line in report.split("\n") for row in textwrap.wrap(line, _WIDTH) or [""]]
    return "\n".join(lines[:_MOST_BODY_LINES])
