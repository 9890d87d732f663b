"""Reads ranges of a text file, without loading a huge one."""

from codecs import BOM_UTF8, BOM_UTF16_BE, BOM_UTF16_LE
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path
from typing import BinaryIO

from agent.code.file_forms import form_of
from agent.core.errors import ToolError
from agent.core.hints import hint

MAX_FILE_BYTES = 2_000_000_000
MAX_LOADED_BYTES = 16_000_000
_BLOCK = 1 << 20


@dataclass(frozen=True)
class SourceFile:
    """An open file, as a model is shown it."""

    name: str
    size: int
    line_count: int
    data: bytes | None
    """None for a file that is too large to hold."""
    stored: bytes
    """The bytes on disk, which differ from `data` in a notebook and in a named encoding."""
    encoding: str
    """As the caller named it, or empty."""
    _stream: BinaryIO

    def lines(self, start: int) -> Iterator[tuple[bytes, int]]:
        """From line `start` on: each line, cut at a megabyte, and its true length."""
        self._seek_line(start)
        while line := self._stream.readline(_BLOCK):
            length = len(line)
            piece = line
            while piece and not piece.endswith(b"\n"):
                piece = self._stream.readline(_BLOCK)
                length += len(piece)
            yield line, length

    def _seek_line(self, number: int) -> None:
        self._stream.seek(0)
        before = number - 1
        while before and (block := self._stream.read(_BLOCK)):
            if (newlines := block.count(b"\n")) >= before:
                self._stream.seek(-len(block.split(b"\n", before)[-1]), 1)
                return
            before -= newlines


@contextmanager
def open_source(path: Path, name: str, encoding: str = "") -> Iterator[SourceFile]:
    """`path` must come from `Paths.for_reading`, which refuses pipes and devices."""
    if not encoding:
        refuse_binary(path, name)
    with _reading(name), path.open("rb") as file:
        size = path.stat().st_size
        limit = MAX_LOADED_BYTES if encoding else MAX_FILE_BYTES
        if size > limit:
            raise ToolError(f"{name} has {size:,} bytes; the limit is {limit:,}.", hint("search_instead"))
        if size > MAX_LOADED_BYTES:
            yield SourceFile(name, size, _count_lines(file), None, b"", encoding, file)
            return
        stored = file.read()
        form = form_of(name, stored, encoding)
        if form is None:
            refuse_binary(path, name)
        data = form.shown() if form else stored
        stream = BytesIO(data)
        yield SourceFile(name, size, _count_lines(stream), data, stored, encoding, stream)


def refuse_binary(path: Path, name: str) -> None:
    with _reading(name), path.open("rb") as file:
        start = file.read(8000)
        if b"\0" in start:
            advice = (
                ' Read it with encoding="utf-16".' if start.startswith((BOM_UTF16_LE, BOM_UTF16_BE)) else ""
            )
            size = path.stat().st_size
            raise ToolError(f"{name} is binary or UTF-16 ({size:,} bytes), not text to show.{advice}")


@contextmanager
def _reading(name: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise ToolError(f"Cannot read {name}: {error.strerror}.") from None


def _count_lines(stream: BinaryIO) -> int:
    count = 0
    unfinished = False
    while block := stream.read(_BLOCK):
        count += block.count(b"\n")
        unfinished = not block.endswith(b"\n") and block != BOM_UTF8
    return count + unfinished
