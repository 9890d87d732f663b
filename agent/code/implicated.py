"""Finds the code that failing tests point at, so that a fix need not spend turns looking for it."""

import builtins
import re
from collections import Counter, deque
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import islice

from agent.code.ripgrep import repository_files
from agent.code.symbol_lookup import find_definitions
from agent.code.syntax.definitions import definitions, enclosing
from agent.core.errors import ToolError
from agent.core.file_kinds import is_test_file, is_vendored
from agent.core.outcome import Code, Failure, Location, split_lines
from agent.core.tokens import estimate_tokens
from agent.workspace.paths import Paths
from agent.workspace.text import as_shown

_MOST_FAILURES = 4
_MOST_LOOKUPS = 16
_LARGEST_FILE = 2_000_000
_LINES_AROUND = 6
_TASK_CHARACTERS = 4000
# What a test calls, and what that calls. Any further is mostly noise.
_DEPTH = 2
# A name with more definitions than this does not point at one.
_MOST_NAMESAKES = 2
_BUILT_IN = rf"(?<!\.)(?:{'|'.join(dir(builtins))})\("
_CALLED = re.compile(rf"\b(?!{_BUILT_IN})([A-Za-z_]\w{{1,80}})(?=\()|\b([A-Z][A-Z\d_]{{2,80}})\b")
_LOCAL = re.compile(
    r"(?:^|[(,]|\b(?:let|const|var) )[ \t]{0,80}([a-z_]\w{1,80})(?::| =) (?!\1\()", re.MULTILINE
)
_HANDED_OVER = re.compile(r"\w=([a-z_]\w{1,80})(?=[,)])")
_TYPE_NAMED = re.compile(r"'([A-Z]\w{1,80})' object|(?:type|struct|enum) [`']&?([A-Z]\w{1,80})[`']")
_QUOTED = re.compile(r"`([A-Za-z_][\w.]{1,80})|\b([A-Za-z]\w{0,40}(?:_\w|[a-z][A-Z])\w{0,40})\b")


class Implicated:
    def __init__(self, paths: Paths, cap: int):
        self._paths, self._room, self._cap = paths, cap, cap
        self._found: list[Code] = []
        self.too_long: list[Code] = []
        """What was wanted and did not fit."""

    def code(self, task: str, failures: Sequence[Failure]) -> list[Code]:
        """The frames of each failure, then what the task names, the tests call and the errors blame."""
        frames = [frame for failure in _distinct(failures) for frame in self._frames(failure)]
        for frame in sorted(frames, key=lambda code: is_test_file(code.path)):
            self._add(frame)
        texts = [frame.text for frame in frames if is_test_file(frame.path)] + [f.text for f in frames]
        task = task[:_TASK_CHARACTERS]
        names = [*_names(_QUOTED, task), *_names(_CALLED, task)]
        names += (name for text in texts for name in _callees(text))
        names += (name for failure in _distinct(failures) for name in _names(_TYPE_NAMED, failure.message))
        words = set(re.findall(r"\w+", "\n".join([task, *texts])))
        queue, asked = deque((name, 1) for name in names), set[str]()
        while queue and len(asked) < _MOST_LOOKUPS and self._room > 0:
            name, depth = queue.popleft()
            if name in asked:
                continue
            asked.add(name)
            for code in self._definitions(name, words):
                if self._add(code) and depth < _DEPTH:
                    queue += ((callee, depth + 1) for callee in _callees(code.text))
        # Models attend most to what they read last, so the first suspect goes there.
        return sorted(self._found, key=lambda code: is_test_file(code.path))[::-1]

    def test_files(self, failures: Sequence[Failure]) -> set[str]:
        spellings = {f.name.partition("::")[0] for f in failures} | {
            p.path for f in failures for p in f.locations
        }
        return {name for name in map(self._resolve, spellings) if name and is_test_file(name)}

    @cached_property
    def files(self) -> list[str]:
        return repository_files(self._paths)

    def _resolve(self, spelling: str) -> str | None:
        """Runners print absolute paths, paths from a sub-project, or bare file names."""
        spelling = spelling.removeprefix(f"{self._paths.root}/").removeprefix("./")
        matches = [name for name in self.files if name == spelling or name.endswith("/" + spelling)]
        return spelling if spelling in matches else matches[0] if len(matches) == 1 else None

    def _frames(self, failure: Failure) -> list[Code]:
        """The innermost two in the repository, and the outermost, which is the test."""
        ours = [
            Location(name, place.line)
            for place in failure.locations[:1] + failure.locations[1:][-20:]
            if (name := self._resolve(place.path)) and not is_vendored(name)
        ]
        return [code for place in dict.fromkeys([*ours[:-3:-1], *ours[:1]]) if (code := self._around(place))]

    def _around(self, place: Location) -> Code | None:
        try:
            path = self._paths.for_reading(place.path)
            text = as_shown(path.read_bytes()) if path.stat().st_size <= _LARGEST_FILE else ""
        except (ToolError, OSError):
            return None
        lines = split_lines(text)
        spans = [(max(place.line - _LINES_AROUND, 1), place.line + _LINES_AROUND)]
        if definition := enclosing(definitions(place.path, text), place.line):
            spans.insert(0, (definition.start, definition.end))
        if is_test_file(place.path):
            # What follows the failing statement never ran, and points at code that is not to blame.
            last = _statement_end(lines, place.line)
            spans = [(start, min(end, last)) for start, end in spans]
        for start, end in spans:
            code = Code(place.path, start, "".join(line + "\n" for line in lines[start - 1 : end]))
            if code.text and estimate_tokens(code.text) <= self._cap // 3:
                return code
        return None

    def _definitions(self, name: str, words: set[str]) -> list[Code]:
        """Of many namesakes, only those in a class that is among `words`."""
        try:
            hits = find_definitions(self._paths, name)
        except ToolError:
            return []
        hits = [
            hit
            for hit in hits
            if hit.definition.name == name.rpartition(".")[2]
            and not (is_test_file(hit.path) or is_vendored(hit.path) or hit.is_secondary)
            and (hit.definition.kind != "variable" or name.isupper() or "." not in hit.definition.qualname)
        ]
        if len(hits) > _MOST_NAMESAKES:
            hits = [hit for hit in hits if words.intersection(hit.definition.qualname.split(".")[-2:-1])]
        return [hit.code for hit in hits] if len(hits) <= _MOST_NAMESAKES else []

    def _add(self, code: Code) -> bool:
        same_file = [old for old in self._found if old.path == code.path]
        if any(old.start <= code.start and code.end <= old.end for old in same_file):
            return False
        inside = [old for old in same_file if code.start <= old.start and old.end <= code.end]
        cost = estimate_tokens(str(code)) - sum(estimate_tokens(str(old)) for old in inside) + 1
        if cost > min(self._room, self._cap * 2 // 3):
            self.too_long.append(code)
            return False
        self._room -= cost
        self._found = [*(old for old in self._found if old not in inside), code]
        return True


def _statement_end(lines: list[str], number: int) -> int:
    depth = 0
    for end, line in enumerate(lines[number - 1 : number + _LINES_AROUND * 3], number):
        depth += sum(map(line.count, "([{")) - sum(map(line.count, ")]}"))
        if depth <= 0:
            return end
    return len(lines)


def _distinct(failures: Sequence[Failure]) -> Iterator[Failure]:
    """One failure for each place where things went wrong."""
    by_place: dict[tuple[Location, ...], Failure] = {}
    for failure in failures:
        by_place.setdefault(failure.locations[-1:], failure)
    return islice(by_place.values(), _MOST_FAILURES)


def _names(pattern: re.Pattern[str], text: str) -> list[str]:
    return list(dict.fromkeys((found[1] or found[2]).rstrip(".") for found in pattern.finditer(text)))


def _callees(code: str) -> list[str]:
    """What it calls or hands over, as in `key=rank`, less its own parameters and variables."""
    local, uses = set(_LOCAL.findall(code)), Counter(re.findall(r"\w+", code))
    called = [name for name in _names(_CALLED, code) if name not in local or f".{name}(" in code]
    return called + [name for name in _HANDED_OVER.findall(code) if uses[name] == 1]
