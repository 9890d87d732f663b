"""Lays a change out for a model, in as many parts as it takes. No changed line is dropped."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from agent.code.git.callers import caller_lines
from agent.code.git.change import Change, ChangedFile
from agent.code.git.file_view import FileView, Row
from agent.core.tokens import count_tokens
from agent.workspace.paths import Paths


@dataclass
class Part:
    """As much of a change as one request is to hold."""

    paths: list[str] = field(default_factory=list)
    lines: list[str] = field(default_factory=list)
    tokens: int = 0

    def add(self, path: str, text: str) -> None:
        if path not in self.paths:
            self.paths.append(path)
        self.lines.append(text)
        self.tokens += count_tokens(text) + 1


def split_change(paths: Paths, change: Change, cap: int, redact: Callable[[str], str]) -> list[Part]:
    """Each part has about `cap` tokens at most. A file is split only if it would not fit in one."""
    parts: list[Part] = []
    for file in change.files:
        view = FileView(_redacted(file, redact))
        heading = f"=== {view.heading}"
        room = cap - count_tokens(heading) - 2
        blocks = [block for rows in view.stretches() for block in _blocks(view, rows, room)]
        blocks += _joined(list(caller_lines(paths, view, redact)), room)
        for text in _joined(blocks, room) or [""]:
            section = f"{heading}\n{text}".rstrip("\n")
            if not parts or parts[-1].tokens + count_tokens(section) > cap:
                parts.append(Part())
            parts[-1].add(file.path, section)
    return parts


def _redacted(file: ChangedFile, redact: Callable[[str], str]) -> ChangedFile:
    """Before the diff, as signs and numbers would keep a key of several lines from being recognised."""
    return replace(file, before=file.before and redact(file.before), after=file.after and redact(file.after))


def _blocks(view: FileView, rows: Sequence[Row], room: int) -> Iterator[str]:
    """One stretch, under a heading that says where it is. A long one gets a new heading at each break."""
    lines: list[str] = []
    tokens = 0
    for row in rows:
        for piece in _pieces(str(row), room // 2):
            size = count_tokens(piece) + 1
            if lines and tokens + size > room:
                yield "\n".join(lines)
                lines = []
            if not lines:
                owner = view.owner_of(row)
                lines = [f"@@ line {row.number}" + (f", in {owner.qualname}" if owner else "")]
                tokens = count_tokens(lines[0]) + 1
            lines.append(piece)
            tokens += size
    yield "\n".join(lines)


def _pieces(line: str, room: int) -> list[str]:
    """A line that is too long for any part, as in a minified file, goes on in further lines."""
    if len(line) < 2 or count_tokens(line) <= room:
        return [line]
    middle = len(line) // 2
    return [*_pieces(line[:middle], room), *_pieces(line[middle:], room)]


def _joined(texts: Sequence[str], room: int) -> list[str]:
    """Neighbours are joined for as long as they fit."""
    groups: list[list[str]] = []
    tokens = 0
    for text in texts:
        size = count_tokens(text) + 1
        if not groups or tokens + size > room:
            groups.append([])
            tokens = 0
        groups[-1].append(text)
        tokens += size
    return ["\n".join(group) for group in groups]
