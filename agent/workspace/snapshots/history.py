"""Takes snapshots, compares them and goes back to them."""

import os
import re
from collections.abc import Iterable
from functools import partial
from pathlib import Path

from agent.core.errors import UsageError
from agent.core.outcome import FileChange
from agent.workspace.fingerprint import Fingerprint, take_fingerprint
from agent.workspace.paths import Paths
from agent.workspace.snapshots.chains import by_path, net_changes
from agent.workspace.snapshots.listing import Lister
from agent.workspace.snapshots.pruning import keep, prune_daily
from agent.workspace.snapshots.recording import Coverage, copy_index, record
from agent.workspace.snapshots.restoring import Restored, restore
from agent.workspace.snapshots.store import Store

_NEXT_FILE = re.compile(rb"^(?=diff --git )", re.MULTILINE)


class Snapshots:
    """Every failure is a UsageError."""

    def __init__(self, paths: Paths, store: Path):
        """`store` is a folder that all repositories share."""
        self.root = paths.root
        self._paths = paths
        self._store = Store(paths.root, store)
        self._lister = Lister(paths.root, self._store)
        self._also: frozenset[str] = frozenset()

    def take(self, also: Iterable[str] = ()) -> str:
        """`also` names files to include although they are ignored, in this snapshot and in later ones."""
        self._also = self._also.union(also)
        with self._store.scratch() as scratch:
            listing, index = self._lister.listing(scratch), scratch / "index"
            copy_index(self._store.index, index)
            try:
                snapshot = record(self._paths, self._store, index, listing, self._also)
            except UsageError:
                # The last index may be damaged, or a file may have changed while git read it.
                index = scratch / "fresh"
                snapshot = record(self._paths, self._store, index, listing, self._also)
            if index.exists():
                index.replace(self._store.index)
            keep(self._store, snapshot)
            prune_daily(self._store, scratch)
            return snapshot

    def fingerprint(self) -> Fingerprint:
        with self._store.scratch() as scratch:
            return take_fingerprint(self.root, partial(self._lister.names, scratch))

    def holds(self, snapshot: str) -> bool:
        """False once it has been pruned, or the store deleted."""
        parts = set(snapshot.split("-"))
        return self._store.read(parts).keys() == parts

    def changes(self, before: str, after: str) -> tuple[FileChange, ...]:
        """A file that either snapshot left out is not among them."""
        (old_tree, _, old_id), (new_tree, _, new_id) = before.partition("-"), after.partition("-")
        if old_tree == new_tree:
            return ()
        stored = self._read([old_id, new_id])
        old, new = Coverage.load(stored[old_id]), Coverage.load(stored[new_id])
        fields = self._store.git().names("diff-tree", "-r", "-z", "--no-renames", old_tree, new_tree)
        changes = []
        for summary, name in zip(fields[::2], fields[1::2], strict=True):
            old_mode, new_mode, old_blob, new_blob, kind = summary[1:].split()
            if (kind == "A" and not old.covers(name)) or (kind == "D" and not new.covers(name)):
                continue
            was = None if kind == "A" else f"{old_mode} {old_blob}"
            changes.append(FileChange(name, was, None if kind == "D" else f"{new_mode} {new_blob}"))
        return tuple(changes)

    def content(self, state: str) -> bytes:
        """The bytes behind a change's `before` or `after`."""
        blob = state.partition(" ")[2]
        return self._read([blob])[blob]

    def diff(self, changes: Iterable[FileChange]) -> str:
        """A patch that `git apply` takes. Files that are not UTF-8 are in git's binary form."""
        net = net_changes(changes)
        patch = self._compare(net, "--binary")
        if not _is_utf8(patch):
            binary = self._compare(net, "--binary", settings={"diff.stored.binary": "true"})
            pairs = zip(_NEXT_FILE.split(patch), _NEXT_FILE.split(binary), strict=True)
            patch = b"".join(text if _is_utf8(text) else encoded for text, encoded in pairs)
        return patch.decode(errors="replace")

    def line_counts(self, changes: Iterable[FileChange]) -> dict[str, tuple[int, int]]:
        """Lines added and removed. A binary file has none."""
        output = os.fsdecode(self._compare(net_changes(changes), "--numstat", "-z"))
        rows = (row.split("\t", 2) for row in output.split("\0")[:-1])
        return {name: (0, 0) if added == "-" else (int(added), int(removed)) for added, removed, name in rows}

    def restore(self, changes: Iterable[FileChange]) -> Restored:
        """Takes back `changes`, which are in the order in which they happened."""
        return restore(self.root, self._store, by_path(changes))

    def _read(self, blobs: list[str]) -> dict[str, bytes]:
        found = self._store.read(blobs)
        if not found.keys() >= set(blobs):
            raise UsageError(f"A snapshot is missing from {self._store.folder}.")
        return found

    def _compare(
        self, changes: tuple[FileChange, ...], *flags: str, settings: dict[str, str] | None = None
    ) -> bytes:
        if not changes:
            return b""
        with self._store.scratch() as scratch:
            trees = []
            for side in ("before", "after"):
                git = self._store.git().with_index(scratch / side)
                git.set_entries({change.path: getattr(change, side) for change in changes})
                trees.append(git.text("write-tree"))
            git = git.with_settings(settings or {})
            return git.run("diff-tree", "-r", "--no-renames", *flags, *trees).stdout


def _is_utf8(data: bytes) -> bool:
    return data.decode(errors="replace").encode() == data
