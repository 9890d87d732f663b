"""A named check, and the line of shell that runs it on some files."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from agent.testing.packages import as_argument, in_folder

FILES = "{files}"


@dataclass(frozen=True)
class NamedCheck:
    """A command that finds problems in the code, such as a type checker."""

    name: str
    command: str
    folder: Path = Path()
    """Where it runs, relative to the root."""
    is_detected: bool = False
    """Nobody asked for it, so it gives advice and never fails a task."""
    needs_copy: bool = False
    """It writes files that the user may be using, as a build does."""

    @property
    def title(self) -> str:
        return f"{self.name} in {self.folder.as_posix()}" if self.folder.parts else self.name

    @property
    def takes_files(self) -> bool:
        return FILES in self.command

    def line(self, paths: Sequence[str]) -> str:
        """To be run at the root, from which `paths` lead."""
        command = self.command
        if self.takes_files:
            files = " ".join(as_argument(Path(path).relative_to(self.folder)) for path in paths)
            command = command.replace(FILES, files)
        return in_folder(self.folder, command)
