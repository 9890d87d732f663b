"""AGENTS.md files: the user's and the root's at the start, and a subfolder's when work first reaches it."""

import os
from collections.abc import Iterator
from pathlib import Path

from agent.code.source_file import refuse_binary
from agent.core.errors import ToolError
from agent.core.outcome import Code, split_lines
from agent.core.resources import phrases
from agent.core.tokens import take_lines
from agent.engine.recorder import Recorder
from agent.events import Alert, Event, Notice, Observation, Rewound, ToolResult
from agent.settings.locations import config_folder
from agent.workspace.paths import Paths
from agent.workspace.text import as_shown

MAX_TOKENS = 8000
NOT_UTF8 = "{name} is not UTF-8, so some of its characters are lost. Save it as UTF-8."
_TOPIC = "instructions"
_FILE_NAMES = ("AGENTS.md", "CLAUDE.md")
_MAX_BYTES = 200_000
# Instructions in there are another project's.
_FOREIGN = {".git", "node_modules", "site-packages", "vendor"}


class Instructions:
    """Tells the model of each instructions file once, when the work first comes within its reach."""

    def __init__(self, recorder: Recorder, paths: Paths):
        self._recorder = recorder
        self._paths = paths
        self._directory = paths.root
        self._recall()

    def _recall(self) -> None:
        self._reached: set[Path] = set()
        told = (e.text for e in self._recorder.events if isinstance(e, Notice) and e.topic == _TOPIC)
        self._told = {text.partition("\n")[0]: text for text in told}
        """By heading. A resumed session hears of a file again only if it has changed."""

    def begin(self, directory: Path) -> None:
        self._directory = directory
        if file := _file_in(config_folder()):
            self._tell(phrases("guidance")["user"], file, str(file))
        self._reach(directory)

    def follow(self, event: Event) -> None:
        if isinstance(event, Rewound):
            self._recall()
            self.begin(self._directory)
        for name in _places(event):
            self._reach(Path(os.path.normpath(self._paths.root / name)))

    def _reach(self, path: Path) -> None:
        root = self._paths.root
        if not path.is_relative_to(root):
            return
        for folder in reversed((path.relative_to(root), *path.relative_to(root).parents)):
            if folder.name in _FOREIGN:
                return
            if folder not in self._reached and (file := _file_in(root / folder)):
                name = self._paths.name(file)
                words = phrases("guidance")["folder" if folder.name else "root"]
                self._tell(words.format(folder=folder, name=name), file, name)
            self._reached.add(folder)

    def _tell(self, heading: str, file: Path, name: str) -> None:
        try:
            # A repository's link may lead anywhere, and the user's own is meant.
            refuse_binary(file if Path(name).is_absolute() else self._paths.for_reading(name), name)
        except ToolError as error:
            self._recorder.emit(Alert(f"Instructions left out: {error}"))
            return
        with file.open("rb") as stream:
            lines = split_lines(self._recorder.redact(as_prose(stream.read(_MAX_BYTES))).rstrip())
        window = self._recorder.transcript.configured.model.context_window
        cap = min(MAX_TOKENS, window // 8) if window else MAX_TOKENS
        kept = take_lines(lines, cap)
        cut = [phrases("guidance")["cut"].format(line=len(kept))] if len(kept) < len(lines) else []
        text = "\n".join([heading, *kept, *cut]).encode(errors="replace").decode()
        if lines and self._told.get(heading) != text:
            self._recorder.emit(Notice(_TOPIC, text, lasting=True))
            if cut:
                self._recorder.emit(
                    Alert(f"{name} is over {cap:,} tokens, so it is cut at line {len(kept)}.")
                )
            if "\ufffd" in text:
                self._recorder.emit(Alert(NOT_UTF8.format(name=name)))


def as_prose(data: bytes) -> str:
    """Nothing is quoted back from these files, so every kind of line end may become a newline."""
    return as_shown(data).replace("\r", "\n")


def _file_in(folder: Path) -> Path | None:
    return next(filter(os.path.isfile, (folder / name for name in _FILE_NAMES)), None)


def _places(event: Event) -> Iterator[str]:
    """The files and folders that a result has worked in."""
    if isinstance(event, ToolResult | Observation):
        yield from (part.path for part in event.shown if isinstance(part, Code))
        yield from (edit.path for edit in event.outcome.edits)
    if isinstance(event, ToolResult) and event.outcome.ok and "path" in event.call.arguments:
        yield str(event.call.arguments["path"])
