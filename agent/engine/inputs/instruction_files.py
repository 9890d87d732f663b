"""Finds instruction files, and reads them together with the files that they import."""

import os
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

from agent.code.source_file import refuse_binary
from agent.core.errors import ToolError
from agent.core.outcome import split_lines
from agent.core.resources import phrases
from agent.core.tokens import count_tokens, take_lines
from agent.settings.load import expand
from agent.settings.locations import claude_folder, config_folder
from agent.settings.schema import Settings
from agent.workspace.paths import Paths, real
from agent.workspace.secret_files import is_secret_file
from agent.workspace.text import as_shown

MAX_TOKENS = 8000
MAX_IMPORT_DEPTH = 5
NOT_UTF8 = "{name} is not UTF-8, so some of its characters are lost. Save it as UTF-8."
CLAUDE_FILES = ("CLAUDE.md", ".claude/CLAUDE.md")
_MAX_BYTES = 200_000
_MOST_IMPORTS = 100
_IMPORT = re.compile(r"(?<![^\s(])@((?:\\ |\S)+)")
# Anything else that leads to no file is more likely a person, a package or a decorator.
_PLAINLY_A_FILE = re.compile(r"(?:\.{1,2}|~)/.*|.*\.md")


@dataclass(frozen=True)
class Reading:
    """What became of one file."""

    name: str
    text: str = ""
    """As the model is sent it. Empty for a file that is left out."""
    warnings: tuple[str, ...] = ()


def user_file(settings: Settings) -> Path | None:
    files = [config_folder() / "AGENTS.md", config_folder() / "CLAUDE.md"]
    if settings.import_setup and (folder := claude_folder()):
        files.append(folder / "CLAUDE.md")
    return next(filter(os.path.isfile, files), None)


def files_in(folder: Path, settings: Settings) -> list[Path]:
    """An AGENTS.md stands in for Claude Code's shared files, which tend to say the same."""
    if folder.name == ".claude":
        return []
    names = ["AGENTS.md"] if os.path.isfile(folder / "AGENTS.md") else [*CLAUDE_FILES]  # noqa: PTH113
    names = [*names, "CLAUDE.local.md"] if settings.import_setup else names[:1]
    return list(filter(os.path.isfile, (folder / name for name in names)))


class Reader:
    """Reads each file once, however many others import it or link to it."""

    def __init__(self, paths: Paths, settings: Settings, redact: Callable[[str], str]):
        self._paths = paths
        self._redact = redact
        self._allowed = [str(real(paths.root / expand(glob))) for glob in settings.allow_imports]
        self._read: set[Path] = set()
        self._cap = MAX_TOKENS
        self._room = MAX_TOKENS
        """What is left of the cap, which a file shares with its imports."""

    def read(self, file: Path, is_own: bool, window: int | None) -> list[Reading]:
        """The file, and then its imports. `is_own` says that it is the user's, and not the repository's."""
        self._cap = min(MAX_TOKENS, window // 8) if window else MAX_TOKENS
        self._room = self._cap
        name = self._paths.name(file)
        try:
            # A repository's link may lead anywhere, and the user's own is meant.
            refuse_binary(file if is_own else self._paths.for_reading(name), name)
        except ToolError as error:
            return [Reading(name, warnings=(f"Instructions left out: {error}",))]
        return list(self._with_imports(file, _heading(Path(name), is_own), is_own, depth=0))

    def has_read(self, file: Path) -> bool:
        return real(file) in self._read

    def _with_imports(self, file: Path, heading: str, is_own: bool, depth: int) -> Iterator[Reading]:
        if self.has_read(file):
            return
        self._read.add(real(file))
        name = self._paths.name(file)
        with file.open("rb") as stream:
            lines = split_lines(self._redact(as_prose(stream.read(_MAX_BYTES))).rstrip())
        if not lines:
            return
        kept = take_lines(lines, self._room)
        self._room -= count_tokens("\n".join(kept))
        yield self._reading(name, heading, kept, is_cut=len(kept) < len(lines), is_import=depth > 0)
        for spelling in _imports("\n".join(kept))[:_MOST_IMPORTS]:
            try:
                target = self._target(spelling, file, is_own, depth)
            except ToolError as error:
                warning = f"{name} imports @{spelling:.200}, which is left out: {error}"
                yield Reading(spelling, warnings=(warning,))
                continue
            if target:
                words = phrases("guidance")["imported"].format(name=self._paths.name(target), importer=name)
                stays_own = is_own and not real(target).is_relative_to(self._paths.root)
                yield from self._with_imports(target, words, stays_own, depth + 1)

    def _reading(self, name: str, heading: str, kept: list[str], is_cut: bool, is_import: bool) -> Reading:
        lines = [heading, *kept]
        warnings = []
        if is_cut:
            lines.append(phrases("guidance")["cut"].format(line=len(kept)))
            subject = f"{name}, with what came before it," if is_import else name
            warnings.append(f"{subject} is over {self._cap:,} tokens, so it is cut at line {len(kept)}.")
        text = "\n".join(lines).encode(errors="replace").decode()
        if "\ufffd" in text:
            warnings.append(NOT_UTF8.format(name=name))
        return Reading(name, text, tuple(warnings))

    def _target(self, spelling: str, importer: Path, is_own: bool, depth: int) -> Path | None:
        """None where the word is no import. Raises ToolError for one that must not be followed."""
        written = Path(os.path.normpath(importer.parent / expand(spelling)))
        if not os.path.isfile(written):  # noqa: PTH113 - Path.is_file raises at a long name
            if _PLAINLY_A_FILE.fullmatch(spelling):
                raise ToolError("there is no such file.")
            return None
        target = real(written)
        if target in self._read:
            return None
        if depth == MAX_IMPORT_DEPTH:
            raise ToolError(f"imports go only {MAX_IMPORT_DEPTH} deep.")
        if ".git" in target.parts:
            raise ToolError("it belongs to git.")
        if target.is_relative_to(self._paths.root):
            self._paths.for_reading(str(written))
        elif is_secret_file(written.name) or is_secret_file(target.name):
            raise ToolError("it may hold secrets.")
        elif not (is_own or any(fnmatchcase(str(target), glob) for glob in self._allowed)):
            raise ToolError("it is outside the repository. To permit it, add it to allow_imports.")
        refuse_binary(target, spelling)
        return written


def as_prose(data: bytes) -> str:
    """Nothing is quoted back from these files, so every kind of line end may become a newline."""
    return as_shown(data).replace("\r", "\n")


def _heading(name: Path, is_own: bool) -> str:
    words = phrases("guidance")
    if is_own:
        return words["user"]
    folder = name.parent.parent if name.parent.name == ".claude" else name.parent
    return words["folder" if folder.name else "root"].format(folder=folder, name=name)


def _imports(text: str) -> list[str]:
    """The words that start with @, outside code and comments."""
    if not _IMPORT.search(text) and "*@" not in text:
        return []
    from markdown_it import MarkdownIt

    # Without these rules, a name such as __init__.md or my\ notes.md stays as it was written.
    blocks = MarkdownIt().disable(["emphasis", "escape"]).parse(text)
    prose = " ".join(span.content for block in blocks for span in block.children or () if span.type == "text")
    words = (word.partition("#")[0].rstrip(".,;:!?)*") for word in _IMPORT.findall(prose.replace("*@", " @")))
    return list(dict.fromkeys(word.replace("\\ ", " ") for word in words if word))
