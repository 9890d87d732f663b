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
        self.snapshots.include(also)
        before = self.snapshots.take()
        yield
        self.changes += self.snapshots.since(before).changes

    @property
    def names(self):
        return [change.path for change in self.changes]

    def undo(self):
        return self.snapshots.restore(self.changes)
