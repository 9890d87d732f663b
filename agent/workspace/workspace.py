"""The repository as one object: its paths, its processes, its snapshots and its secrets."""

from pathlib import Path

from agent.settings.locations import state_folder
from agent.settings.schema import Settings
from agent.workspace.fingerprint import Fingerprint
from agent.workspace.paths import Paths
from agent.workspace.secrets import Redactor
from agent.workspace.shell import Shell
from agent.workspace.snapshots import Snapshots


class Workspace:
    """Everything that touches the user's files goes through here. Building one reads and runs nothing."""

    def __init__(self, root: Path, settings: Settings):
        self.paths = Paths(root, settings.protect, settings.allow_secret_files)
        self.root = self.paths.root
        self.shell = Shell(self.paths, settings)
        self.snapshots = Snapshots(self.paths, state_folder() / "snapshots")

    @property
    def redactor(self) -> Redactor:
        return self.shell.redactor

    def redact(self, text: str) -> str:
        return self.redactor.redact(text)

    def fingerprint(self) -> Fingerprint:
        """Differs from an earlier one if any file that is not ignored has been written, added or removed."""
        return self.snapshots.fingerprint()
