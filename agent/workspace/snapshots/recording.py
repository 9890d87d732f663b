"""Takes one snapshot: a tree of the files, and a record of what it cannot speak for."""

import json
import os
import stat
from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from agent.core.errors import UsageError
from agent.workspace.git import Git, terminated
from agent.workspace.paths import Paths, real
from agent.workspace.snapshots.listing import Listing, lies_in
from agent.workspace.snapshots.store import Store

MAX_FILE_BYTES = 10_000_000
MAX_FILES = 300_000
MAX_NEW_BYTES = 2_000_000_000


@dataclass(frozen=True)
class Coverage:
    left_out: frozenset[str]
    """Files and folders that may exist although the tree lacks them."""
    looked_for: frozenset[str]
    """Names within `left_out` that would be in the tree if they had existed."""

    def covers(self, name: str) -> bool:
        return name in self.looked_for or not lies_in(name, self.left_out)

    def dump(self) -> bytes:
        return json.dumps([sorted(self.left_out), sorted(self.looked_for)]).encode()

    @classmethod
    def load(cls, data: bytes) -> "Coverage":
        return cls(*map(frozenset, json.loads(data)))


def record(paths: Paths, store: Store, index: Path, listing: Listing, also: Collection[str]) -> str:
    """Brings `index` up to date, and returns "tree-coverage": the ids of the two."""
    git = store.git().with_index(index)
    named = plain_names(paths.root, listing.tracked_anyway.union(also))
    wanted = listing.files | named
    if len(wanted) > MAX_FILES:
        raise _too_much(f"{len(wanted):,} files", f"{MAX_FILES:,}")
    indexed = set(git.names("ls-files", "-z"))
    changed = (wanted - indexed) | wanted.intersection(git.names("diff-files", "--name-only", "-z"))
    sizes, refused = _measure(paths, changed)
    if (total := sum(sizes.values())) > MAX_NEW_BYTES:
        raise _too_much(f"{total:,} new bytes", f"{MAX_NEW_BYTES:,}")

    _update(git, (indexed - wanted) | (indexed & changed).difference(sizes), "--force-remove")
    _update(git, sizes, "--add", "--remove", "--replace")
    coverage = Coverage(frozenset(listing.left_out | refused), frozenset(named - refused))
    return f"{git.text('write-tree')}-{git.text('hash-object', '-w', '--stdin', stdin=coverage.dump())}"


def plain_names(root: Path, names: Iterable[str]) -> set[str]:
    """Those that are inside the work tree, and reached through no symbolic link."""
    odd = {"", ".", "..", ".git"}
    inside = (name for name in names if "\0" not in name and odd.isdisjoint(name.lower().split("/")))
    folders = {name: name.rpartition("/")[0] for name in inside}
    direct = {folder for folder in set(folders.values()) if real(root / folder) == root / folder}
    return {name for name, folder in folders.items() if folder in direct}


def _measure(paths: Paths, names: set[str]) -> tuple[dict[str, int], set[str]]:
    """The sizes of the files that can be kept, and the names of those that cannot."""
    sizes, refused = {}, set()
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


def _update(git: Git, names: Collection[str], *flags: str) -> None:
    if names:
        git.run("update-index", *flags, "-z", "--stdin", stdin=terminated(sorted(names)))


def _too_much(found: str, limit: str) -> UsageError:
    return UsageError(f"A snapshot would hold {found}; the limit is {limit}. List data in .gitignore.")


def copy_index(source: Path, target: Path) -> None:
    """With its time, by which git tells whether a file may have changed in the second that it was read."""
    with suppress(FileNotFoundError), source.open("rb") as file:
        target.write_bytes(file.read())
        written = os.fstat(file.fileno()).st_mtime_ns
        os.utime(target, ns=(written, written))
