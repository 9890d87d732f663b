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


def replace_bytes(data: bytes, shown: str, replacement: Replacement) -> bytes:
    line_start = shown.rfind("\n", 0, replacement.start) + 1
    line_offset = len(data) - len(data.split(b"\n", shown.count("\n", 0, line_start))[-1])
    if not line_offset and data.startswith(BOM_UTF8):
        line_offset = len(BOM_UTF8)
    start = position = _advance(data, line_offset, shown[line_start : replacement.start])

    old, new = whole_lines(shown[replacement.start : replacement.end]), whole_lines(replacement.text)
    raw = _cut(data, start, old)
    words = _words("".join(old), b"".join(raw)) if _UNKNOWN in replacement.text else []
    spellings = dict(words) if any(word.encode() != spelt for word, spelt in words if word != "\n") else None
    pieces, done = [data[:start]], 0
    for a, a_end, b, b_end in changed_runs(old, new):
        pieces += raw[done:a]
        position += sum(map(len, raw[done:a]))
        gone = b"".join(raw[a:a_end])
        endings = re.findall(rb"\r?\n", gone) or [_ending_near(data, position)]
        encoded = _encode("".join(new[b:b_end]), "".join(old[a:a_end]), gone, spellings)
        *ended, last = encoded.split(b"\n")
        pieces += [line + endings[min(index, len(endings) - 1)] for index, line in enumerate(ended)]
        pieces.append(last)
        position, done = position + len(gone), a_end
    return b"".join([*pieces, data[position:]])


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
        start, position = position, _advance(data, position, piece)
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
    old_words, new_words = _words(old, raw), _WORD.findall(new)
    kept = kept_items([word for word, _ in old_words], new_words)
    hidden = [spelt for letter, spelt in zip(old, _cut(raw, 0, old), strict=True) if letter == _UNKNOWN]
    in_order = len(hidden) == new.count(_UNKNOWN)
    pieces, passed = [], 0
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
