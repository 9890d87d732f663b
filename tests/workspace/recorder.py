from contextlib import contextmanager

from agent.workspace.paths import Paths
from agent.workspace.snapshots import Snapshots


class Recorder:
    """Collects the changes made in `with recorder.step():` blocks, as the engine does around calls."""

    def __init__(self, root, store):
        self.paths = Paths(root)
        self.snapshots = Snapshots(self.paths, store)
        self.changes = []

    @contextmanager
    def step(self, also=()):
        before = self.snapshots.take(also)
        yield
        self.changes += self.snapshots.changes(before, self.snapshots.take())

    @property
    def names(self):
        return [change.path for change in self.changes]

    def undo(self):
        return self.snapshots.restore(self.changes)
