"""What happened between two snapshots."""

import os
from dataclasses import dataclass
from pathlib import Path

from agent.core.outcome import FileChange, FileMove
from agent.workspace.snapshots.coverage import Coverage, identity
from agent.workspace.snapshots.store import Store


@dataclass(frozen=True)
class Difference:
    """Everything that changed, whoever changed it."""

    changes: tuple[FileChange, ...]
    moves: tuple[FileMove, ...]
    """Of files and folders that no snapshot holds. They can still be moved back."""
    left_out: tuple[str, ...]
    """Files that were written or removed, and that no snapshot holds. The older ones come first."""
    coverages: tuple[Coverage, Coverage]

    def covers(self, name: str) -> bool:
        return all(coverage.covers(name) for coverage in self.coverages)


def compare(root: Path, store: Store, before: str, after: str) -> Difference:
    """`after` must be the present, since moved files are looked for on disk."""
    old_tree, old_id = before.split("-")
    new_tree, new_id = after.split("-")
    stored = store.read_all([old_id, new_id])
    old = Coverage.load(stored[old_id])
    new = Coverage.load(stored[new_id])

    differing = _differing(store, old_tree, new_tree)
    changes = [c for c in differing if (c.before or old.covers(c.path)) and (c.after or new.covers(c.path))]
    added = [change.path for change in changes if change.before is None]
    moves = _moves(root, old, new, added)
    moved = {name for move in moves for name in (move.source, move.destination)}

    # A file that has only come into view, or gone out of it, has not changed.
    altered = [name for name in old.refused if identity(f"{root}/{name}") != old.refused[name]]
    altered += [name for name in new.refused if name not in old.refused and old.covers(name)]
    return Difference(
        tuple(change for change in changes if change.path not in moved),
        tuple(moves),
        tuple(name for name in altered if name not in moved),
        (old, new),
    )


def _differing(store: Store, old_tree: str, new_tree: str) -> list[FileChange]:
    if old_tree == new_tree:
        return []
    fields = store.git().names("diff-tree", "-r", "-z", "--no-renames", old_tree, new_tree)
    changes = []
    for summary, name in zip(fields[::2], fields[1::2], strict=True):
        old_mode, new_mode, old_blob, new_blob, kind = summary[1:].split()
        before = None if kind == "A" else f"{old_mode} {old_blob}"
        after = None if kind == "D" else f"{new_mode} {new_blob}"
        changes.append(FileChange(name, before, after))
    return changes


def _moves(root: Path, old: Coverage, new: Coverage, added: list[str]) -> list[FileMove]:
    was_unkept = old.refused | old.ignored
    is_unkept = new.refused | new.ignored
    gone = [name for name in was_unkept if name not in is_unkept and not os.path.lexists(root / name)]
    if not gone:
        return []
    arrivals = {identity(f"{root}/{name}"): name for name in added}
    arrivals |= {is_unkept[name]: name for name in is_unkept if name not in was_unkept}
    return [FileMove(name, arrivals.pop(was_unkept[name])) for name in gone if was_unkept[name] in arrivals]
