"""The repository's files at each moment that matters, kept in a git directory of our own."""

from agent.workspace.snapshots.chains import net_changes
from agent.workspace.snapshots.history import Snapshots
from agent.workspace.snapshots.recording import MAX_FILE_BYTES
from agent.workspace.snapshots.restoring import Restored

__all__ = ["MAX_FILE_BYTES", "Restored", "Snapshots", "net_changes"]
