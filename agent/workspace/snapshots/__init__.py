"""The repository's files at each moment that matters, kept in a git directory of our own."""

from agent.workspace.snapshots.chains import net_changes, stretch_ends
from agent.workspace.snapshots.comparing import Difference
from agent.workspace.snapshots.history import Snapshots
from agent.workspace.snapshots.restoring import Restored
from agent.workspace.snapshots.states import MAX_FILE_BYTES

__all__ = ["MAX_FILE_BYTES", "Difference", "Restored", "Snapshots", "net_changes", "stretch_ends"]
