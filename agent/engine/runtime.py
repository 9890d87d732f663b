"""The parts that a session works with, apart from its model."""

from collections.abc import Awaitable, Callable
from functools import partial

from agent.core.outcome import Outcome
from agent.core.policy import Policy
from agent.engine.budget import Budget
from agent.engine.recorder import Recorder
from agent.engine.tracking.tracker import ChangeTracker
from agent.events import Delta, Progress
from agent.ledger.lookup import cost_today
from agent.permissions.gate import Gate
from agent.permissions.requests import RunTests
from agent.settings.schema import Settings
from agent.testing.suite import Suite
from agent.tools.base import ToolContext
from agent.tools.kept_texts import KeptTexts
from agent.tools.mcp_servers.servers import Servers
from agent.workspace.seen import SeenFiles
from agent.workspace.workspace import Workspace

Delegate = Callable[[str], Awaitable[str]]


class Runtime:
    """One session's journal, workspace, tests and gate, wired together."""

    def __init__(
        self,
        recorder: Recorder,
        workspace: Workspace,
        settings: Settings,
        suite: Suite,
        gate: Gate,
        servers: Servers,
    ):
        self.recorder = recorder
        self.workspace = workspace
        self.settings = settings
        """The user can change the model, the policy and the caps between runs."""
        self.suite = suite
        self.gate = gate
        self.servers = servers
        self.seen = SeenFiles()
        self._kept = KeptTexts()
        self.tracker = ChangeTracker(recorder, workspace, suite, self.seen)

    @property
    def policy(self) -> Policy:
        return self.recorder.transcript.policy

    def tool_context(self, delegate: Delegate | None = None) -> ToolContext:
        return ToolContext(
            self.workspace,
            self.suite,
            self.servers,
            self.policy,
            self.recorder.load_output,
            self.seen,
            self.recorder.transcript.state.code,
            self.show_output,
            delegate,
            kept=self._kept,
            task=self.recorder.transcript.state.open_request,
        )

    def new_budget(self, policy: Policy) -> Budget:
        return Budget(policy, self.settings, partial(cost_today, self.recorder.database))

    def show_output(self, text: str) -> None:
        self.recorder.emit(Delta("output", text))

    def show_progress(self, text: str) -> None:
        self.recorder.emit(Progress(text))

    async def run_tests(self) -> Outcome:
        """A run of the whole suite that no model asked for."""
        self.show_progress(f"Running {self.suite.command}")
        run = partial(self.suite.run, self.policy, "", self.show_output)
        return await self.tracker.running(RunTests(self.suite.command or ""), run)
