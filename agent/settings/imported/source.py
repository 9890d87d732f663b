"""One file of someone's set-up: what it says, what we took from it and what we passed over."""

import json
import re
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from agent.core.errors import UsageError

_MAX_BYTES = 2_000_000
_STRING = r'"(?:\\.|[^"\\\n])*+"'
_COMMENT = re.compile(rf"{_STRING}|(//[^\n]*|/\*.*?\*/)", re.DOTALL)
_TRAILING_COMMA = re.compile(rf"{_STRING}|(,)(?=\s*+[\]}}])")
_KINDS = {dict: "an object", list: "a list", str: "a string", bool: "true or false"}


class PassedOverError(Exception):
    """An entry is valid, but means nothing here. The message says why."""


@dataclass(frozen=True)
class Entry:
    """One rule, hook, server or key of a file, and what became of it."""

    subject: str
    key: str = ""
    """The setting that it went into. Empty if it was passed over."""
    reason: str = ""
    """Why it was passed over."""
    is_mistake: bool = False
    """Its author expects it to work, so every run warns of it."""


@dataclass
class Source:
    """A file, and the settings that it amounts to."""

    path: Path
    name: str
    is_own: bool
    """It is the user's, so it needs no trust."""
    values: dict[str, Any] = field(default_factory=dict)
    entries: list[Entry] = field(default_factory=list)
    withheld: set[str] = field(default_factory=set)
    """The settings that wait for trust."""

    @property
    def warnings(self) -> list[str]:
        mistakes = (entry for entry in self.entries if entry.is_mistake)
        return [f"{self.name}: {entry.subject} is ignored: {entry.reason}." for entry in mistakes]

    def take(self, subject: str, key: str, *items: Any) -> None:
        """Adds to a setting that is a list."""
        self.values[key] = (*self.values.get(key, ()), *items)
        self.entries.append(Entry(subject, key))

    def pass_over(self, subject: str, reason: str) -> None:
        self.entries.append(Entry(subject, reason=reason))

    def reject(self, subject: str, reason: str) -> None:
        self.entries.append(Entry(subject, reason=reason.removesuffix("."), is_mistake=True))

    def expect(self, subject: str, value: Any, kind: type) -> Any:
        """The value if it is of that kind, and otherwise an empty one. A null counts as left out."""
        if isinstance(value, kind):
            return value
        if value is not None:
            self.reject(subject, f"it must be {_KINDS[kind]}, not {json.dumps(value):.60}")
        return kind()

    def read_text(self) -> str:
        if not self.path.is_file():
            raise UsageError("it is not a regular file")
        try:
            if self.path.stat().st_size > _MAX_BYTES:
                raise UsageError(f"it is over {_MAX_BYTES:,} bytes")
            return self.path.read_text(encoding="utf-8-sig")
        except UnicodeDecodeError:
            raise UsageError("it is not UTF-8 text") from None
        except OSError as error:
            raise UsageError(f"it cannot be read ({error.strerror})") from None

    def parse(self, text: str) -> dict[str, Any]:
        """Editors let people write comments and trailing commas in such files, so both are accepted."""
        text = _TRAILING_COMMA.sub(_blanked, _COMMENT.sub(_blanked, text))
        try:
            document = json.loads(text if text.strip() else "{}", object_pairs_hook=self._joined)
        except json.JSONDecodeError as error:
            place = f"line {error.lineno}, column {error.colno}"
            raise UsageError(f"it is not valid JSON ({error.msg.removesuffix(' at')} at {place})") from None
        except (RecursionError, ValueError):
            raise UsageError("it is nested too deeply, or holds too long a number") from None
        if not isinstance(document, dict):
            raise UsageError("it does not hold a JSON object")
        return document

    def _joined(self, pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        for key, count in Counter(key for key, _ in pairs).items():
            if count > 1:
                self.reject(
                    f'an earlier "{key}"', "the key is given twice in one object, and the last one counts"
                )
        return dict(pairs)


def _blanked(found: re.Match[str]) -> str:
    """Spaces take its place, so that an error still names the right line and column."""
    return re.sub(r"[^\n]", " ", found[0]) if found[1] else found[0]
