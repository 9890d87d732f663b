"""AGENTS.md files: the user's and the root's at the start, and a subfolder's when work first reaches it."""

import os
from collections.abc import Iterator
from pathlib import Path

from agent.core.outcome import Code
from agent.engine.inputs.instruction_files import Reader, files_in, user_file
from agent.engine.recorder import Recorder
from agent.events import Alert, Event, Notice, Observation, Rewound, ToolResult
from agent.settings.schema import Settings
from agent.workspace.paths import Paths

_TOPIC = "instructions"
# Instructions in there are another project's.
_FOREIGN = {".git", "node_modules", "site-packages", "vendor"}


class Instructions:
    """Tells the model of each instructions file once, when the work first comes within its reach."""

    def __init__(self, recorder: Recorder, paths: Paths, settings: Settings):
        self._settings = settings
        self._recorder = recorder
        self._paths = paths
        self._directory = paths.root
        self._recall()

    def _recall(self) -> None:
        self._reader = Reader(self._paths, self._settings, self._recorder.redact)
        self._reached: set[Path] = set()
        told = (e.text for e in self._recorder.events if isinstance(e, Notice) and e.topic == _TOPIC)
        self._told = {text.partition("\n")[0]: text for text in told}
        """By heading. A resumed session hears of a file again only if it has changed."""

    def begin(self, directory: Path) -> None:
        self._directory = directory
        if file := user_file(self._settings):
            self._tell(file, is_own=True)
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
            if folder not in self._reached:
                for file in files_in(root / folder, self._settings):
                    self._tell(file, is_own=False)
            self._reached.add(folder)

    def _tell(self, file: Path, is_own: bool) -> None:
        window = self._recorder.transcript.configured.model.context_window
        for reading in self._reader.read(file, is_own, window):
            if reading.text and self._told.get(reading.text.partition("\n")[0]) == reading.text:
                continue
            if reading.text:
                self._recorder.emit(Notice(_TOPIC, reading.text, lasting=True))
            for warning in reading.warnings:
                self._recorder.emit(Alert(warning))


def _places(event: Event) -> Iterator[str]:
    """The files and folders that a result has worked in."""
    if isinstance(event, ToolResult | Observation):
        yield from (part.path for part in event.shown if isinstance(part, Code))
        yield from (edit.path for edit in event.outcome.edits)
    if isinstance(event, ToolResult) and event.outcome.ok and "path" in event.call.arguments:
        yield str(event.call.arguments["path"])
