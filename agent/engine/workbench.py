"""The parts that a session works with, wired together."""

from pathlib import Path

from agent.engine.calls import CallRunner
from agent.engine.changes import ChangeTracker
from agent.engine.recorder import Recorder
from agent.engine.requests import Requester
from agent.engine.workflows.verification import Verifier
from agent.events import Delta
from agent.models.base import Model
from agent.permissions.gate import Approver, Gate
from agent.settings.locations import state_folder
from agent.settings.schema import Settings
from agent.tools.base import ToolContext
from agent.workspace.paths import Paths
from agent.workspace.shell import Shell
from agent.workspace.snapshots import Snapshots


def open_workspace(root: Path, settings: Settings) -> tuple[Paths, Shell]:
    paths = Paths(root, settings.protect, settings.allow_secret_files)
    return paths, Shell(paths, settings)


def snapshots_of(paths: Paths) -> Snapshots:
    return Snapshots(paths, state_folder() / "snapshots")


class Workbench:
    def __init__(self, recorder: Recorder, context: ToolContext, model: Model, approver: Approver | None):
        self.recorder, self.context = recorder, context
        context.on_output = lambda text: recorder.emit(Delta("output", text))
        self.gate = Gate(context.paths, context.settings, approver)
        self.tracker = ChangeTracker(recorder, context, snapshots_of(context.paths))
        self.requester = Requester(recorder, model, context.settings.retries)
        self.calls = CallRunner(recorder, context, self.gate, self.tracker)
        self.verifier = Verifier(recorder, context, self.tracker)
