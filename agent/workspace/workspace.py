"""The repository as one object: its paths, its writes, its processes, its snapshots and its secrets."""

import asyncio
import shutil
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from contextlib import AbstractContextManager, asynccontextmanager, contextmanager, nullcontext
from pathlib import Path
from tempfile import mkdtemp
from typing import NamedTuple

from agent.settings.locations import state_folder
from agent.settings.schema import Settings
from agent.workspace.copying import copy_tree
from agent.workspace.fingerprint import Fingerprint
from agent.workspace.paths import Paths
from agent.workspace.secrets import Redactor
from agent.workspace.shell import Shell
from agent.workspace.snapshots import Snapshots


class Write(NamedTuple):
    """What a tool is about to do to one file. None stands for no file."""

    name: str
    before: bytes | None
    after: bytes | None


WriteObserver = Callable[[Sequence[Write]], AbstractContextManager[None]]


class Workspace:
    """Everything that touches the user's files goes through here. Building one reads and runs nothing."""

    def __init__(self, root: Path, settings: Settings):
        self.settings = settings
        self.paths = Paths(root, settings.protect, settings.allow_secret_files, settings.hide)
        self.root = self.paths.root
        self.shell = Shell(self.paths, settings)
        self.snapshots = Snapshots(self.paths, state_folder() / "snapshots")
        self._write_observer: WriteObserver | None = None

    @property
    def redactor(self) -> Redactor:
        return self.shell.redactor

    def redact(self, text: str) -> str:
        return self.redactor.redact(text)

    def fingerprint(self) -> Fingerprint:
        """Differs from an earlier one if any file that is not ignored has been written, added or removed."""
        return self.snapshots.fingerprint()

    @asynccontextmanager
    async def copied(self) -> AsyncIterator["Workspace"]:
        """A copy in which a trial can write and run anything. Raises OSError if none can be made."""
        scratch = Path(mkdtemp(prefix="farthing-trial-")).resolve()
        try:
            root = scratch / (self.root.name or "root")
            await asyncio.to_thread(copy_tree, self.root, root)
            copy = Workspace(root, self.settings)
            # What was learnt about secrets and the sandbox holds for the copy too.
            copy.shell.redactor = self.redactor
            copy.shell.unconfined_reason = self.shell.unconfined_reason
            # The tests may need a server that runs as a job.
            copy.shell.private_network = self.shell.private_network
            yield copy
        finally:
            shutil.rmtree(scratch, ignore_errors=True)

    def writing(self, writes: Sequence[Write]) -> AbstractContextManager[None]:
        """A tool makes its writes inside this block, so that they are on record before the first lands."""
        return self._write_observer(writes) if self._write_observer else nullcontext()

    @contextmanager
    def observing_writes(self, observer: WriteObserver) -> Iterator[None]:
        self._write_observer = observer
        try:
            yield
        finally:
            self._write_observer = None
