"""Reads ranges of a text file, without loading a huge one."""

from codecs import BOM_UTF8
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path
from typing import BinaryIO

from agent.core.errors import ToolError
from agent.core.hints import hint

MAX_FILE_BYTES = 2_000_000_000
MAX_LOADED_BYTES = 16_000_000
_BLOCK = 1 << 20


@dataclass(frozen=True)
class SourceFile:
    name: str
    size: int
    line_count: int
    data: bytes | None
    """None for a file that is too large to hold."""
    _stream: BinaryIO

    def lines(self, start: int) -> Iterator[tuple[bytes, int]]:
        """From line `start` on: each line, cut at a megabyte, and its true length."""
        self._seek_line(start)
        while line := self._stream.readline(_BLOCK):
            length, piece = len(line), line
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
def open_source(path: Path, name: str) -> Iterator[SourceFile]:
    """`path` must come from `Paths.for_reading`, which refuses pipes and devices."""
    refuse_binary(path, name)
    with _reading(name):
        size = path.stat().st_size
        if size > MAX_FILE_BYTES:
            raise ToolError(
                f"{name} has {size:,} bytes; the limit is {MAX_FILE_BYTES:,}.", hint("search_instead")
            )
        with path.open("rb") as file:
            data = file.read() if size <= MAX_LOADED_BYTES else None
            stream: BinaryIO = file if data is None else BytesIO(data)
            yield SourceFile(name, size, _count_lines(stream), data, stream)


def refuse_binary(path: Path, name: str) -> None:
    with _reading(name), path.open("rb") as file:
        if b"\0" in file.read(8000):
            raise ToolError(f"{name} is binary or UTF-16 ({path.stat().st_size:,} bytes), not text to show.")


@contextmanager
def _reading(name: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise ToolError(f"Cannot read {name}: {error.strerror}.") from None


def _count_lines(stream: BinaryIO) -> int:
    count, unfinished = 0, False
    while block := stream.read(_BLOCK):
        count += block.count(b"\n")
        unfinished = not block.endswith(b"\n") and block != BOM_UTF8
    return count + unfinished
