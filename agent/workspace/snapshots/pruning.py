"""Keeps the stores from growing for ever."""

import os
import re
import time
from contextlib import suppress
from pathlib import Path

from agent.workspace.snapshots.store import Store

KEPT_DAYS = 30
_DAY = 24 * 3600


def keep(store: Store, snapshot: str) -> None:
    """Git spares whatever a recent object leads to, but does not renew a tree that has not changed."""
    for name in snapshot.split("-"):
        with suppress(OSError):
            os.utime(store.index.parent / "objects" / name[:2] / name[2:])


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
