"""Keeps the stores from growing for ever."""

import re
import time
from collections.abc import Set
from contextlib import suppress
from pathlib import Path

from agent.workspace.snapshots.recording import copy_index
from agent.workspace.snapshots.store import Store

KEPT_DAYS = 30
_DAY = 24 * 3600
_BLOCK_BYTES = 512
# Measuring the store means visiting every object, so it waits until this share of the limit has been added.
_HEADROOM = 0.1


def prune_daily(store: Store, scratch: Path) -> None:
    """Drops old snapshots, and the stores of repositories that are no longer worked in."""
    stamp = store.folder / "pruned"
    if stamp.exists() and _days_old(stamp) < 1:
        return
    stamp.touch()
    store.git().attempt("prune", f"--expire={KEPT_DAYS}.days.ago")
    for other in store.folder.parent.iterdir():
        with suppress(OSError):
            if re.fullmatch("[0-9a-f]{16}", other.name) and _days_old(other) > KEPT_DAYS:
                # It goes with the scratch folder, so a crash leaves no half of a store in use.
                other.rename(scratch / other.name)


def _days_old(path: Path) -> float:
    return (time.time() - path.stat().st_mtime) / _DAY


def may_be_over(store: Store, limit: int) -> bool:
    return store.growth() > limit * _HEADROOM


def trim(store: Store, scratch: Path, limit: int, needed: Set[str]) -> None:
    """Drops earlier versions, oldest first, until they fit in `limit` bytes. `needed` blobs stay."""
    store.forget_growth()
    present = _in_latest_snapshot(store, scratch)
    earlier = []
    for name, path in store.objects():
        if name not in present:
            with suppress(OSError):
                found = path.stat()
                earlier.append((found.st_mtime_ns, found.st_blocks * _BLOCK_BYTES, name))

    excess = sum(size for _, size, _ in earlier) - limit * (1 - _HEADROOM)
    for _, size, name in sorted(earlier):
        if excess <= 0:
            break
        if name not in needed:
            store.object_path(name).unlink(missing_ok=True)
            excess -= size


def _in_latest_snapshot(store: Store, scratch: Path) -> set[str]:
    copy_index(store.index, scratch / "latest")
    git = store.git().with_index(scratch / "latest")
    tree = git.lookup("write-tree")
    return set(git.lookup("rev-list", "--objects", "--no-object-names", tree).split())
