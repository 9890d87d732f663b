"""Spares a large repository the copying of every file, by starting from what its own git already holds.

A file's content is copied into our store only once it takes part in a change.
"""

import os
from pathlib import Path

from agent.core.errors import UsageError
from agent.workspace.git import Git, terminated
from agent.workspace.paths import Paths
from agent.workspace.snapshots.recording import copy_index
from agent.workspace.snapshots.states import MAX_FILE_BYTES
from agent.workspace.snapshots.store import Store

FEWEST_FILES = 2_000
"""A smaller repository is copied whole, so that undo does not depend on its .git folder."""


def borrow_index(paths: Paths, store: Store, scratch: Path) -> None:
    """Replaces the store's index with the usable part of the repository's, if that is possible."""
    alternates = store.index.parent / "objects" / "info" / "alternates"
    index = scratch / "borrowed"
    try:
        theirs, objects = _places(paths.root)
        copy_index(theirs, index)
        alternates.parent.mkdir(exist_ok=True)
        (scratch / "alternates").write_bytes(os.fsencode(f"{objects}\n"))
        (scratch / "alternates").replace(alternates)
        git = store.git().with_index(index)
        git.run("update-index", "--force-remove", "-z", "--stdin", stdin=terminated(_unusable(paths, git)))
        index.replace(store.index)
    except (UsageError, OSError):
        stop_borrowing(store)


def stop_borrowing(store: Store) -> None:
    alternates = store.index.parent / "objects" / "info" / "alternates"
    if alternates.exists():
        store.index.unlink(missing_ok=True)
        alternates.unlink(missing_ok=True)


def _places(root: Path) -> tuple[Path, Path]:
    """The repository's index and its objects."""
    git = Git(root)
    filters = git.lookup("config", "--name-only", "--get-regexp", r"^filter\.").split()
    # What such a filter stores may differ from the file on disk and still have its size.
    if not (root / ".git").exists() or any(not key.startswith("filter.lfs.") for key in filters):
        raise UsageError("Git's copies may not be the files' own bytes.")
    found = git.text("rev-parse", "--show-object-format", "--git-path", "index", "--git-path", "objects")
    object_format, *places = found.split("\n")
    if object_format != "sha1" or len(places) != 2:
        raise UsageError("Git's objects are not in the store's format.")
    return root / places[0], root / places[1]


def _unusable(paths: Paths, git: Git) -> list[str]:
    """Entries that do not stand for a file's exact bytes, or that no snapshot may hold."""
    rows = [row.partition("\t") for row in git.names("ls-files", "--stage", "-v", "-z")]
    blobs = "".join(f"{entry.split()[2]}\n" for entry, _, _ in rows)
    sizes = git.text("cat-file", "--buffer", "--batch-check=%(objectsize)", stdin=blobs.encode()).splitlines()
    unusable = []
    for (entry, _, name), stored_size in zip(rows, sizes, strict=True):
        try:
            size = os.lstat(f"{paths.root}/{name}").st_size
        except OSError:
            size = 0
        # Line endings and LFS change the size. H marks an entry that git really compares with the disk.
        is_exact = stored_size == str(size) and entry.startswith("H")
        if not (is_exact and 0 < size <= MAX_FILE_BYTES) or paths.is_secret(name):
            unusable.append(name)
    return unusable
