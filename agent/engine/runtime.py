"""The parts that a session works with, apart from its model."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import aclosing, asynccontextmanager
from functools import partial
from typing import TYPE_CHECKING

from agent.core.outcome import Outcome
from agent.core.policy import Policy
from agent.engine.budget import Budget
from agent.engine.changes import changes_in
from agent.engine.diagnostics import Diagnostics
from agent.engine.recorder import Recorder
from agent.engine.tracking.tracker import ChangeTracker
from agent.events import Delta, Event, Observation, Progress, ToolResult
from agent.ledger.lookup import cost_today
from agent.permissions.gate import Gate
from agent.permissions.requests import RunTests
from agent.settings.schema import Settings
from agent.testing.packages import Packages
from agent.testing.suite import Suite
from agent.tools.base import ToolContext
from agent.tools.kept_texts import KeptTexts
from agent.tools.mcp_servers.servers import Servers
from agent.workspace.seen import SeenFiles
from agent.workspace.workspace import Workspace

if TYPE_CHECKING:
    from agent.engine.hooks.session_hooks import Hooks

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
        self.diagnostics = Diagnostics(recorder, workspace, gate)
        self.hooks: Hooks | None = None

    @asynccontextmanager
    async def with_hooks(self) -> AsyncIterator[None]:
        """The user's hooks, if there are any, run within this block."""
        if not self.settings.hooks:
            yield
            return
        from agent.engine.hooks.session_hooks import Hooks

        self.hooks = Hooks(self.recorder, self.workspace, self.gate, self.tracker)
        async with aclosing(self.hooks):
            yield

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
            has_vision=self.recorder.transcript.configured.model.vision,
        )

    def new_budget(self, policy: Policy) -> Budget:
        return Budget(policy, self.settings, partial(cost_today, self.recorder.database))

    def show_output(self, text: str) -> None:
        self.recorder.emit(Delta("output", text))

    def show_progress(self, text: str) -> None:
        self.recorder.emit(Progress(text))

    async def aim_tests(self) -> None:
        """In a monorepo, points a detected test command at the packages that the session has changed."""
        whole = self.suite.whole_command
        events = self.recorder.journal
        if self.settings.test or _has_failed(whole, events):
            return
        paths = {change.path for change in changes_in(events, with_uncertain=True)}
        packages = Packages(self.workspace.root)
        self.suite.switch_to(await asyncio.to_thread(packages.aim, paths, whole))

    async def run_tests(self) -> Outcome:
        """A run of the whole suite that no model asked for."""
        self.show_progress(f"Running {self.suite.command}")
        run = partial(self.suite.run, self.policy, "", self.show_output)
        return await self.tracker.running(RunTests(self.suite.command or ""), run)


def _has_failed(command: str | None, events: Sequence[Event]) -> bool:
    """Only the command that showed a failure can show that it is gone."""
    runs = (event.outcome.tests for event in events if isinstance(event, Observation | ToolResult))
    return any(run and run.command == command and not run.passed for run in runs)
