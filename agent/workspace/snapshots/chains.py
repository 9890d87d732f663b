"""Successive changes to the same files."""

from collections.abc import Iterable

from agent.core.outcome import FileChange


def by_path(changes: Iterable[FileChange]) -> dict[str, list[FileChange]]:
    chains: dict[str, list[FileChange]] = {}
    for change in changes:
        chains.setdefault(change.path, []).append(change)
    return dict(sorted(chains.items()))


def net_changes(changes: Iterable[FileChange]) -> tuple[FileChange, ...]:
    """Each file's first state and its last, by path, unless they are the same."""
    ends = (FileChange(path, chain[0].before, chain[-1].after) for path, chain in by_path(changes).items())
    return tuple(change for change in ends if change.before != change.after)


def stretches(chain: list[FileChange]) -> list[list[str | None]]:
    """The states that a file went through, parted wherever someone else changed it."""
    found: list[list[str | None]] = []
    for change in chain:
        if not found or found[-1][-1] != change.before:
            found.append([change.before])
        found[-1].append(change.after)
    return [stretch for stretch in found if stretch[0] != stretch[-1]]


def stretch_ends(changes: Iterable[FileChange]) -> list[FileChange]:
    """One change for each stretch. These are all that undo, a commit and a patch need."""
    return [
        FileChange(path, stretch[0], stretch[-1])
        for path, chain in by_path(changes).items()
        for stretch in stretches(chain)
    ]
