"""Successive changes to the same files."""

from collections.abc import Iterable

from agent.core.outcome import FileChange

FILE, PROGRAM, LINK = "100644", "100755", "120000"
"""The modes in a change's "mode blob"."""


def by_path(changes: Iterable[FileChange]) -> dict[str, list[FileChange]]:
    chains: dict[str, list[FileChange]] = {}
    for change in changes:
        chains.setdefault(change.path, []).append(change)
    return dict(sorted(chains.items()))


def net_changes(changes: Iterable[FileChange]) -> tuple[FileChange, ...]:
    """Each file's first state and its last, by path, unless they are the same."""
    ends = (FileChange(path, chain[0].before, chain[-1].after) for path, chain in by_path(changes).items())
    return tuple(change for change in ends if change.before != change.after)
