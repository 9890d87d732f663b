"""Takes one snapshot: a tree of the files, and a record of what it cannot speak for."""

import os
import stat
from collections import Counter
from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path

from agent.workspace.git import Git, terminated
from agent.workspace.paths import Paths, real
from agent.workspace.secret_files import is_secret_file
from agent.workspace.snapshots.coverage import Coverage, identity
from agent.workspace.snapshots.listing import Listing
from agent.workspace.snapshots.states import MAX_FILE_BYTES
from agent.workspace.snapshots.store import Store

MAX_FILES = 300_000
MAX_NEW_BYTES = 2_000_000_000
# New files that pass either limit are bulk output. Only this share of the limit is then spent on them.
_SHARE_OF_BULK = 0.02
# Git stores the folders above a changed file anew.
_TREE_BYTES = 32_000


def record(paths: Paths, store: Store, index: Path, listing: Listing, named: set[str]) -> str:
    """Brings `index` up to date, and returns "tree-coverage": the ids of the two.

    `named` are files to include although they are ignored.
    """
    git = store.git().with_index(index)
    wanted = listing.files | named
    indexed = set(git.names("ls-files", "-z"))
    changed = (wanted - indexed) | wanted.intersection(git.names("diff-files", "--name-only", "-z"))
    sizes, refused = _measure(paths, changed)
    new_sizes = {name: size for name, size in sizes.items() if name not in indexed}
    for name in _without_room(new_sizes, len(indexed)):
        refused.add(name)
        del sizes[name]

    _update(git, (indexed - wanted) | (indexed & changed).difference(sizes), "--force-remove")
    _update(git, sizes, "--add", "--remove", "--replace")
    store.count_growth(sum(sizes.values()) + _TREE_BYTES)

    # The loss of an ignored .env is worth a word to the user, unlike that of a build folder.
    refused.update(filter(is_secret_file, listing.left_out - named))
    coverage = Coverage(
        frozenset(listing.left_out | refused),
        frozenset(named - refused),
        _identities(paths.root, refused),
        _identities(paths.root, listing.left_out - refused - named),
    )
    return f"{git.text('write-tree')}-{git.text('hash-object', '-w', '--stdin', stdin=coverage.dump())}"


def plain_names(root: Path, names: Iterable[str]) -> set[str]:
    """Those that are inside the work tree, and reached through no symbolic link."""
    odd = {"", ".", "..", ".git"}
    inside = (name for name in names if "\0" not in name and odd.isdisjoint(name.lower().split("/")))
    folders = {name: _folder_of(name) for name in inside}
    direct = {folder for folder in set(folders.values()) if real(root / folder) == root / folder}
    return {name for name, folder in folders.items() if folder in direct}


def _folder_of(name: str) -> str:
    return name.rpartition("/")[0]


def _measure(paths: Paths, names: set[str]) -> tuple[dict[str, int], set[str]]:
    """The sizes of the files that can be kept, and the names of those that cannot."""
    sizes = {}
    refused = set()
    for name in names:
        path = f"{paths.root}/{name}"
        try:
            found = os.lstat(path)
        except (FileNotFoundError, NotADirectoryError):
            continue
        except OSError:
            refused.add(name)
            continue
        readable = stat.S_ISLNK(found.st_mode) or (stat.S_ISREG(found.st_mode) and os.access(path, os.R_OK))
        if readable and found.st_size <= MAX_FILE_BYTES and not paths.is_secret(name):
            sizes[name] = found.st_size
        elif not stat.S_ISDIR(found.st_mode):
            refused.add(name)
    return sizes, refused


def _without_room(new_sizes: dict[str, int], files_held: int) -> list[str]:
    """The new files that do not fit. Small ones with few new neighbours are the likeliest to be work."""
    if files_held + len(new_sizes) <= MAX_FILES and sum(new_sizes.values()) <= MAX_NEW_BYTES:
        return []
    share = _SHARE_OF_BULK if files_held else 1
    files_left = min(MAX_FILES - files_held, MAX_FILES * share)
    bytes_left = MAX_NEW_BYTES * share
    neighbours = Counter(map(_folder_of, new_sizes))
    passed_over = []
    for name in sorted(new_sizes, key=lambda name: neighbours[_folder_of(name)] * (new_sizes[name] + 1000)):
        if files_left >= 1 and new_sizes[name] <= bytes_left:
            files_left -= 1
            bytes_left -= new_sizes[name]
        else:
            passed_over.append(name)
    return passed_over


def _identities(root: Path, names: Iterable[str]) -> dict[str, str]:
    return {name: found for name in sorted(names) if (found := identity(f"{root}/{name}"))}


def _update(git: Git, names: Collection[str], *flags: str) -> None:
    if names:
        git.run("update-index", *flags, "-z", "--stdin", stdin=terminated(sorted(names)))


def copy_index(source: Path, target: Path) -> None:
    """With its time, by which git tells whether a file may have changed in the second that it was read."""
    with suppress(FileNotFoundError), source.open("rb") as file:
        target.write_bytes(file.read())
        written = os.fstat(file.fileno()).st_mtime_ns
        os.utime(target, ns=(written, written))
