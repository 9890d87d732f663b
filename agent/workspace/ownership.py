"""Decides which of the changes that were made while a command ran are the command's own."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal

from agent.core.outcome import FileChange, FileMove
from agent.workspace.evidence.watch import Evidence
from agent.workspace.snapshots import Difference, Snapshots
from agent.workspace.snapshots.states import UNKEPT, state_on_disk, version_on_disk

Owner = Literal["ours", "uncertain", "others"]


@dataclass
class Ownership:
    """The changes that were made while a command ran, by who made them."""

    ours: list[FileChange] = field(default_factory=list)
    uncertain: list[FileChange] = field(default_factory=list)
    others: list[str] = field(default_factory=list)
    moves: list[FileMove] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)
    """Files that no snapshot holds, and that the command wrote or may have written."""


@dataclass(frozen=True)
class Witnesses:
    """Everything that is known about one command."""

    evidence: Evidence
    could_not_write: Callable[[str], bool] = lambda name: False
    """The sandbox kept this file read-only."""
    is_expected: Callable[[str], bool] = lambda name: False
    """The command was run in order to change this file. That counts only where it was not watched."""

    def owner(self, name: str) -> Owner:
        if self.could_not_write(name):
            return "others"
        if self.evidence.missing_because:
            return "ours" if self.is_expected(name) else "uncertain"
        if self.evidence.wrote_alone(name):
            return "ours"
        return "others" if self.evidence.rules_out(name) else "uncertain"

    def moved(self, move: FileMove) -> bool:
        if self.evidence.missing_because:
            return self.is_expected(move.destination)
        return move.destination in self.evidence.found


def attribute(snapshots: Snapshots, difference: Difference, witnesses: Witnesses) -> Ownership:
    ownership = Ownership()
    for change in _as_the_command_saw_them(snapshots, difference, witnesses.evidence):
        # Where the command left a file as it found it, the change came before.
        owner = "others" if change.before == change.after else witnesses.owner(change.path)
        if owner == "ours":
            ownership.ours.append(change)
        elif owner == "uncertain":
            ownership.uncertain.append(change)
        else:
            ownership.others.append(change.path)

    unkept = list(difference.left_out)
    for move in difference.moves:
        if witnesses.moved(move):
            ownership.moves.append(move)
        else:
            unkept += [move.source, move.destination]
    ownership.left_out = [name for name in unkept if witnesses.owner(name) != "others"]
    return ownership


def _as_the_command_saw_them(
    snapshots: Snapshots, difference: Difference, evidence: Evidence
) -> list[FileChange]:
    """A file that someone saved before the command first touched it starts from that save."""
    changes = {change.path: change for change in difference.changes}
    moved = {move.destination for move in difference.moves}
    for name in evidence.found.keys() - moved:
        if name in changes and evidence.found_missing(name):
            changes[name] = FileChange(name, None, changes[name].after)
        copy = evidence.copy_of(name)
        if copy is None or not (name in changes or snapshots.may_hold(name, difference)):
            continue
        found = version_on_disk(copy)
        after = changes[name].after if name in changes else state_on_disk(snapshots.root / name)
        if found and after != UNKEPT and (name in changes or found.state != after):
            changes[name] = FileChange(name, snapshots.keep(found), after)
    return [changes[name] for name in sorted(changes)]
