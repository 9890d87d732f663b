"""Which of git's files a command may change."""

import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

from agent.workspace.paths import real

# Each of these names code for git to run, or says where the files that do are.
_STEERING = ("hooks", "config", "config.worktree", "commondir")


@dataclass(frozen=True)
class GitLayout:
    root: Path
    store: Path
    """The folder with the objects, which for a linked worktree or a submodule lies outside the root."""
    hooks: Path

    @classmethod
    def find(cls, root: Path) -> "GitLayout | None":
        if not (root / ".git").exists():
            return None
        found = _git(root, "rev-parse", "--git-common-dir", "--git-path", "hooks").splitlines()
        store, hooks = found if len(found) == 2 else (".git", ".git/hooks")
        return cls(root, real(root / store), real(root / hooks))

    def steering_files(self) -> list[Path]:
        folders = [self.store, *self.store.glob("worktrees/*")]
        for folder, inner, files in os.walk(self.store / "modules"):
            if "HEAD" in files:
                folders.append(Path(folder))
                inner[:] = {"modules"}.intersection(inner)
        pointer = [self.root / ".git"] if (self.root / ".git").is_file() else []
        hooks = [] if self.hooks == self.root else [self.hooks]
        return [*pointer, *hooks, *(folder / name for folder in folders for name in _STEERING)]

    def untracked(self, names: list[str]) -> set[str]:
        tracked = _git(self.root, "ls-files", "-z", "--", *names).split("\0") if names else []
        return set(names).difference(tracked)


def _git(root: Path, *arguments: str) -> str:
    command = ["git", "--literal-pathspecs", "-c", "core.fsmonitor=false", *arguments]
    try:
        return os.fsdecode(subprocess.run(command, cwd=root, capture_output=True).stdout)
    except OSError:
        return ""
