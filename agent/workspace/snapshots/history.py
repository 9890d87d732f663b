"""Takes snapshots, compares them and goes back to them."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path

from agent.core.errors import UsageError
from agent.core.outcome import FileChange, FileMove
from agent.workspace.atomic import write_atomically
from agent.workspace.fingerprint import Fingerprint, take_fingerprint
from agent.workspace.paths import Paths
from agent.workspace.snapshots import borrowing, patches, pruning, restoring
from agent.workspace.snapshots.comparing import Difference, compare
from agent.workspace.snapshots.listing import Lister
from agent.workspace.snapshots.recording import copy_index, plain_names, record
from agent.workspace.snapshots.restoring import Restored
from agent.workspace.snapshots.states import Version, blob_of
from agent.workspace.snapshots.store import Store


class Snapshots:
    """The stored versions of one repository's files. Every failure is a UsageError."""

    def __init__(self, paths: Paths, store: Path):
        """`store` is a folder that all repositories share."""
        self.root = paths.root
        self._paths = paths
        self._store = Store(paths.root, store)
        self._lister = Lister(paths.root, self._store)
        self._included: frozenset[str] = frozenset()
        self._has_looked_at_git = False

    @property
    def folder(self) -> Path:
        return self._store.folder

    def include(self, names: Iterable[str]) -> None:
        """Later snapshots hold these files even if they are ignored."""
        self._included = self._included.union(names)

    def take(self, only: Callable[[str], bool] | None = None) -> str:
        """A snapshot of the whole repository, or of the files that `only` accepts."""
        last_index = self._store.index.with_name("partial-index") if only else self._store.index
        with self._store.scratch() as scratch:
            listing = self._lister.listing(scratch)
            named = plain_names(self.root, listing.tracked_anyway | self._included)
            if only:
                listing.files = set(filter(only, listing.files))
                named = set(filter(only, named))
            elif not self._has_looked_at_git:
                # Once in each run, since git may have dropped objects that an older index relies on.
                self._has_looked_at_git = True
                if len(listing.files) >= borrowing.FEWEST_FILES:
                    borrowing.borrow_index(self._paths, self._store, scratch)
                else:
                    borrowing.stop_borrowing(self._store)
            index = scratch / "index"
            copy_index(last_index, index)
            try:
                snapshot = record(self._paths, self._store, index, listing, named)
            except UsageError:
                # The last index may be damaged, or a file may have changed while git read it.
                index = scratch / "fresh"
                snapshot = record(self._paths, self._store, index, listing, named)
            if index.exists():
                index.replace(last_index)
            # Git spares whatever a recent object leads to, but does not renew a tree that has not changed.
            self._store.renew(snapshot.split("-"))
            return snapshot

    def keep(self, version: Version) -> str:
        """Stores one file's content, and returns its state. The size of the repository does not matter."""
        return self._store.keep(version)

    def fingerprint(self) -> Fingerprint:
        with self._store.scratch() as scratch:
            return take_fingerprint(self.root, partial(self._lister.names, scratch))

    def holds(self, snapshot: str) -> bool:
        """False once it has been pruned, or the store deleted."""
        parts = set(snapshot.split("-"))
        return self._store.read(parts).keys() == parts

    def holds_state(self, state: str) -> bool:
        return self._store.has(blob_of(state))

    def may_hold(self, name: str, difference: Difference) -> bool:
        """Whether the two snapshots would hold this file, had it been there."""
        return difference.covers(name) and not self._paths.is_secret(name)

    def since(self, snapshot: str, only: Callable[[str], bool] | None = None) -> Difference:
        """What has changed. `only` must be what the snapshot was taken with."""
        difference = compare(self.root, self._store, snapshot, self.take(only))
        self._store.adopt(_blobs(difference.changes))
        return difference

    def content(self, state: str) -> bytes:
        """The bytes behind a change's `before` or `after`."""
        blob = blob_of(state)
        return self._store.read_all([blob])[blob]

    def set_aside(self, name: str, state: str) -> Path:
        """Writes a stored version where the user can open it."""
        path = self.folder / "set-aside" / blob_of(state)[:12] / Path(name).name
        with self._store.scratch():
            write_atomically(path, self.content(state))
        return path

    def diff(self, changes: Iterable[FileChange]) -> str:
        """A patch that `git apply` takes. `changes` are in the order in which they happened."""
        return patches.patch(self._store, changes)

    def line_counts(self, changes: Iterable[FileChange]) -> dict[str, tuple[int, int]]:
        return patches.line_counts(self._store, changes)

    def plan_restore(self, changes: Iterable[FileChange]) -> Restored:
        return restoring.plan(self.root, self._store, changes)

    def carry_out(self, planned: Restored, moves: Sequence[FileMove] = ()) -> Restored:
        self.renew(planned.applied)
        return restoring.carry_out(self.root, self._store, planned, moves)

    def restore(self, changes: Iterable[FileChange]) -> Restored:
        return self.carry_out(self.plan_restore(changes))

    def renew(self, changes: Iterable[FileChange]) -> None:
        """A version is as old as the last change that it took part in, however long ago it was stored."""
        self._store.renew(_blobs(changes))

    def tidy(self, limit: int, needed: Callable[[], Iterable[FileChange]]) -> None:
        """Drops what is too old, and what is beyond `limit` bytes, except for the changes that are needed."""
        with self._store.scratch() as scratch:
            pruning.prune_daily(self._store, scratch)
            if pruning.may_be_over(self._store, limit):
                pruning.trim(self._store, scratch, limit, _blobs(needed()))


def _blobs(changes: Iterable[FileChange]) -> set[str]:
    return {blob_of(state) for change in changes for state in (change.before, change.after) if state}
