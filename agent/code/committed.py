"""The files that git tracks although an ignore rule covers them. ripgrep alone would pass over them."""

from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from agent.core.errors import UsageError
from agent.workspace.git import Git
from agent.workspace.paths import Paths


def committed_but_ignored(paths: Paths, under: Path | None) -> list[str]:
    root = paths.root
    if not (root / ".git").exists():
        return []
    # In a linked work tree the index is elsewhere, and the answer is then not kept.
    stamps = tuple(_stamp(root / name) for name in (".git/index", ".gitignore"))
    names = _listed(root, stamps) if stamps[0] else _listed.__wrapped__(root, stamps)
    inside = (name for name in names if (root / name).is_relative_to(under or root))
    # A link could lead out of the repository.
    return [name for name in inside if (root / name).is_file() and (root / name).resolve() == root / name]


def _stamp(path: Path) -> int:
    return path.stat().st_mtime_ns if path.is_file() else 0


@lru_cache(maxsize=4)
def _listed(root: Path, stamps: tuple[int, ...]) -> list[str]:
    """`stamps` only tells the cache when to ask again."""
    with suppress(UsageError):
        return Git(root).names("ls-files", "-z", "--cached", "--ignored", "--exclude-standard")
    return []
