"""What a snapshot cannot speak for."""

import json
import os
import stat
from dataclasses import dataclass, field

from agent.workspace.snapshots.listing import lies_in


@dataclass(frozen=True)
class Coverage:
    """Stored beside each snapshot's tree, so that a file which was left out is not taken for missing."""

    left_out: frozenset[str]
    """Files and folders that may exist although the tree lacks them."""
    looked_for: frozenset[str]
    """Names within `left_out` that would be in the tree if they had existed."""
    refused: dict[str, str] = field(default_factory=dict)
    """The identity of each file that is too large, secret or unreadable."""
    ignored: dict[str, str] = field(default_factory=dict)
    """The identity of each ignored file and folder."""

    def covers(self, name: str) -> bool:
        return name in self.looked_for or not lies_in(name, self.left_out)

    def dump(self) -> bytes:
        parts = [sorted(self.left_out), sorted(self.looked_for), self.refused, self.ignored]
        return json.dumps(parts, sort_keys=True).encode()

    @classmethod
    def load(cls, data: bytes) -> "Coverage":
        # Release 0.1.0 stored no identities.
        left_out, looked_for, *identities = json.loads(data)
        return cls(frozenset(left_out), frozenset(looked_for), *identities)


def identity(path: str) -> str:
    """Stays the same when a file is renamed, and changes when it is written. Empty if there is no file."""
    try:
        found = os.lstat(path)
    except OSError:
        return ""
    size = 0 if stat.S_ISDIR(found.st_mode) else found.st_size
    return f"{found.st_ino} {size} {found.st_mtime_ns}"
