"""Shows changes as patches and line counts, without what anyone else did to the same files in between."""

import os
import re
from collections.abc import Iterable, Mapping
from itertools import zip_longest

from agent.core.outcome import FileChange
from agent.workspace.snapshots.chains import by_path, stretch_ends
from agent.workspace.snapshots.states import Version, blob_of, mode_of
from agent.workspace.snapshots.store import Store

_NEXT_FILE = re.compile(rb"^(?=diff --git )", re.MULTILINE)


def patch(store: Store, changes: Iterable[FileChange]) -> str:
    """A patch that `git apply` takes. Files that are not UTF-8 are in git's binary form."""
    pieces = []
    for layer in _layers(store, changes):
        text = _compare(store, layer, ["--binary"], {})
        if not _is_utf8(text):
            binary = _compare(store, layer, ["--binary"], {"diff.stored.binary": "true"})
            pairs = zip(_NEXT_FILE.split(text), _NEXT_FILE.split(binary), strict=True)
            text = b"".join(plain if _is_utf8(plain) else encoded for plain, encoded in pairs)
        pieces.append(text.decode(errors="replace"))
    return "".join(pieces)


def line_counts(store: Store, changes: Iterable[FileChange]) -> dict[str, tuple[int, int]]:
    """Lines added and removed. A binary file has none."""
    counts: dict[str, tuple[int, int]] = {}
    for layer in _layers(store, changes):
        output = os.fsdecode(_compare(store, layer, ["--numstat", "-z"], {}))
        for row in output.split("\0")[:-1]:
            added, removed, name = row.split("\t", 2)
            total_added, total_removed = counts.get(name, (0, 0))
            if added != "-":
                total_added += int(added)
                total_removed += int(removed)
            counts[name] = (total_added, total_removed)
    return counts


def _layers(store: Store, changes: Iterable[FileChange]) -> list[list[FileChange]]:
    """One change for each file. A file whose changes cannot be joined appears again in the next layer."""
    files = [_joined(store, chain) for chain in by_path(stretch_ends(changes)).values()]
    return [[change for change in layer if change] for layer in zip_longest(*files)]


def _joined(store: Store, chain: list[FileChange]) -> list[FileChange]:
    joined = [chain[0]]
    for change in chain[1:]:
        if merged := _merge(store, change.before, joined[-1].after, change.after):
            joined[-1] = FileChange(change.path, joined[-1].before, merged)
        else:
            joined.append(change)
    return joined


def _merge(store: Store, base: str | None, first: str | None, second: str | None) -> str | None:
    """The state with both sides' changes to `base`, or None if they overlap."""
    if not (base and first and second):
        return None
    blobs = [blob_of(state) for state in (first, base, second)]
    contents = store.read_all(blobs)
    with store.scratch() as scratch:
        for blob in blobs:
            (scratch / blob).write_bytes(contents[blob])
        merged = store.git().attempt("merge-file", "--stdout", *(str(scratch / blob) for blob in blobs))
    if merged.returncode:
        return None
    mode = mode_of(first if mode_of(second) == mode_of(base) else second)
    return store.keep(Version(mode, merged.stdout))


def _compare(store: Store, changes: list[FileChange], flags: list[str], settings: Mapping[str, str]) -> bytes:
    with store.scratch() as scratch:
        old = store.git().with_index(scratch / "old")
        old.set_entries({change.path: change.before for change in changes})
        new = store.git().with_index(scratch / "new")
        new.set_entries({change.path: change.after for change in changes})
        trees = (old.text("write-tree"), new.text("write-tree"))
        return new.with_settings(settings).run("diff-tree", "-r", "--no-renames", *flags, *trees).stdout


def _is_utf8(data: bytes) -> bool:
    return data.decode(errors="replace").encode() == data
