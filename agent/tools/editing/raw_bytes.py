"""Carries a change in the text that a model sees over to the bytes of the file.

That text has no byte-order mark, bare newlines, and U+FFFD for bytes that are not UTF-8.
"""

import re
from codecs import BOM_UTF8
from collections.abc import Iterable
from dataclasses import dataclass

from agent.core.errors import ToolError
from agent.tools.editing.differences import changed_runs, kept_items, whole_lines

_UNKNOWN = "\ufffd"
_HIDING = re.compile(f"([\n{_UNKNOWN}])")
_WORD = re.compile(rf"[\w{_UNKNOWN}]+|.", re.DOTALL)


@dataclass(frozen=True)
class Replacement:
    """Characters `start` to `end` of the shown text give way to `text`."""

    start: int
    end: int
    text: str

    def applied_to(self, shown: str) -> str:
        return shown[: self.start] + self.text + shown[self.end :]


def replace_bytes(data: bytes, shown: str, replacements: Iterable[Replacement]) -> bytes:
    """The replacements are in order, and do not overlap."""
    position = len(BOM_UTF8) if data.startswith(BOM_UTF8) else 0
    pieces = [data[:position]]
    shown_position = 0
    for replacement in replacements:
        start = _skip(data, position, shown[shown_position : replacement.start])
        pieces.append(data[position:start])
        old_lines = whole_lines(shown[replacement.start : replacement.end])
        raw_lines = _cut(data, start, old_lines)
        pieces += _rewritten(data, start, old_lines, raw_lines, replacement.text)
        position = start + sum(map(len, raw_lines))
        shown_position = replacement.end
    return b"".join([*pieces, data[position:]])


def _rewritten(data: bytes, position: int, old: list[str], raw: list[bytes], text: str) -> list[bytes]:
    """The bytes for `text`, which replaces the lines `old`. They lie at `position`, as the bytes `raw`."""
    new = whole_lines(text)
    words = _words("".join(old), b"".join(raw)) if _UNKNOWN in text else []
    hides_bytes = any(word.encode() != spelt for word, spelt in words if word != "\n")
    spellings = dict(words) if hides_bytes else None
    pieces = []
    done = 0
    for run in changed_runs(old, new):
        unchanged = raw[done : run.old_start]
        pieces += unchanged
        position += sum(map(len, unchanged))
        removed = b"".join(raw[run.old_start : run.old_end])
        endings = re.findall(rb"\r?\n", removed) or [_ending_near(data, position)]
        added = "".join(new[run.new_start : run.new_end])
        encoded = _encode(added, "".join(old[run.old_start : run.old_end]), removed, spellings)
        *ended, last = encoded.split(b"\n")
        pieces += [line + endings[min(index, len(endings) - 1)] for index, line in enumerate(ended)]
        pieces.append(last)
        position += len(removed)
        done = run.old_end
    return pieces + raw[done:]


def _skip(data: bytes, position: int, shown: str) -> int:
    """Like `_advance`, but quick over many lines."""
    for _ in range(shown.count("\n")):
        position = data.index(b"\n", position) + 1
    return _advance(data, position, shown[shown.rfind("\n") + 1 :])


def _advance(data: bytes, position: int, shown: str) -> int:
    """The offset after the bytes at `position` that show as `shown`."""
    for piece in _HIDING.split(shown):
        if piece == "\n":
            position = data.index(b"\n", position) + 1
        elif piece == _UNKNOWN and not data.startswith(_UNKNOWN.encode(), position):
            try:
                data[position : position + 4].decode()
            except UnicodeDecodeError as error:
                position += error.end
        else:
            position += len(piece.encode())
    return position


def _cut(data: bytes, position: int, pieces: Iterable[str]) -> list[bytes]:
    """The bytes behind each of the consecutive pieces of shown text."""
    found = []
    for piece in pieces:
        start = position
        position = _advance(data, position, piece)
        found.append(data[start:position])
    return found


def _words(shown: str, data: bytes) -> list[tuple[str, bytes]]:
    words = _WORD.findall(shown)
    return list(zip(words, _cut(data, 0, words), strict=True))


def _ending_near(data: bytes, position: int) -> bytes:
    """That of the line which `position` lies in or comes right after, or else of the nearest one."""
    newline = data.find(b"\n", max(position - 1, 0))
    if newline < 0:
        newline = data.rfind(b"\n")
    return b"\r\n" if newline > 0 and data.startswith(b"\r", newline - 1) else b"\n"


def _encode(new: str, old: str, raw: bytes, spellings: dict[str, bytes] | None) -> bytes:
    """Gives each U+FFFD the bytes it stood for. `spellings` has them by word, if there are any."""
    if spellings is None or _UNKNOWN not in new:
        return new.encode()
    old_words = _words(old, raw)
    new_words = _WORD.findall(new)
    kept = kept_items([word for word, _ in old_words], new_words)
    hidden = [spelt for letter, spelt in zip(old, _cut(raw, 0, old), strict=True) if letter == _UNKNOWN]
    in_order = len(hidden) == new.count(_UNKNOWN)
    pieces = []
    passed = 0
    for index, word in enumerate(new_words):
        first, *others = word.split(_UNKNOWN)
        if not others:
            pieces.append(word.encode())
        elif index in kept:
            pieces.append(old_words[kept[index]][1])
        elif word in spellings:
            pieces.append(spellings[word])
        elif in_order:
            pieces += [first.encode(), *(hidden[passed + n] + part.encode() for n, part in enumerate(others))]
        else:
            raise ToolError(
                f"{_UNKNOWN} stands for bytes that are not UTF-8, and those of {word!r:.60} are not known. "
                "Leave such words as they are, or write them without it."
            )
        passed += len(others)
    return b"".join(pieces)
