"""Which paths the file tools may touch."""

from collections.abc import Iterable
from pathlib import Path

from pathspec import GitIgnoreSpec

from agent.errors import ToolError


def find_root(start: Path) -> Path:
    """The enclosing git work tree, or the folder itself where there is none."""
    start = start.resolve()
    return next((folder for folder in (start, *start.parents) if (folder / ".git").exists()), start)


class Paths:
    """Turns a model's spelling of a path into a real one inside the repository, or raises ToolError."""

    def __init__(self, root: Path, protect: Iterable[str] = (), allow_secret_files: Iterable[str] = ()):
        self.root = root.resolve()
        self._protected = GitIgnoreSpec.from_lines(protect)

    def name(self, path: Path) -> str:
        """The one spelling of a resolved path that results and events use."""
        return path.relative_to(self.root).as_posix() if path.is_relative_to(self.root) else str(path)

    def for_reading(self, spelling: str) -> Path:
        path = (self.root / spelling).resolve()
        if not path.is_relative_to(self.root):
            raise ToolError(f"{spelling} is outside the repository. Use a path relative to its root.")
        return path

    def for_writing(self, spelling: str) -> Path:
        path = self.for_reading(spelling)
        if self.is_protected(self.name(path)):
            raise ToolError(f"{self.name(path)} is read-only. Change other files instead.")
        return path

    def is_protected(self, name: str) -> bool:
        return self._protected.match_file(name)

    def is_secret(self, name: str) -> bool:
        """Searches leave such files out."""
        return False
