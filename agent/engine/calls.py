"""Runs a reply's calls: adjacent reads together, writes and commands alone and in order.

Every call gets exactly one result, whatever happens.
"""

import asyncio
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby

from agent.context.blocks import compact_json
from agent.core.errors import FarthingError, ProviderError, ToolError
from agent.core.outcome import Outcome
from agent.core.resources import phrases
from agent.engine.budget import Budget, BudgetError
from agent.engine.changes import ChangeTracker
from agent.engine.inputs.prefix import mounted_tools
from agent.engine.recorder import Recorder
from agent.events import Alert, Call, CallStarted, Effect, Reply, ToolResult
from agent.permissions.gate import Gate
from agent.testing.filters import with_filter
from agent.tools.base import ToolContext
from agent.tools.editing.misdirected import redirected, right_file
from agent.tools.registry import Tool, find_tool
from agent.tools.run_plan import plan_calls

_MOST_AT_ONCE = 8


@dataclass(frozen=True)
class _Job:
    call: Call
    tool: Tool | None
    problem: str = ""

    @property
    def effect(self) -> Effect:
        return self.tool.effect_of(self.call) if self.tool else "state"


class CallRunner:
    def __init__(self, recorder: Recorder, context: ToolContext, gate: Gate, tracker: ChangeTracker):
        self._recorder, self._context, self._gate, self._tracker = recorder, context, gate, tracker
        self._slots = asyncio.Semaphore(_MOST_AT_ONCE)
        self.tested: tuple[int, Outcome] | None = None
        """The model's last run of the whole suite, with the revision that it saw."""

    async def run(self, calls: Sequence[Call], budget: Budget, plan: str | None = None) -> list[ToolResult]:
        """A failed write skips the writes and commands after it; in a plan, any failure ends it."""
        together = self._context.policy.parallel_tool_calls and plan is None
        results: list[ToolResult] = []
        halted = False
        for concurrent, group in groupby(
            map(self._prepare, calls), lambda j: together and j.effect == "read"
        ):
            jobs = list(group)
            for batch in [jobs] if concurrent else [[job] for job in jobs]:
                if halted and batch[0].effect != "read":
                    batch = [replace(batch[0], problem=phrases("notices")["skipped"])]
                results += await self._run_together(batch, budget, plan)
                failed = not results[-1].outcome.ok
                if failed and plan:
                    return results
                halted |= failed and (batch[0].effect == "write" or batch[0].call.name == "run_plan")
        return results

    def close_unanswered(self) -> None:
        """After an interrupt, a stop or a crash. Nothing is run again."""
        started: dict[str, CallStarted] = {}
        unanswered = self._recorder.transcript.unanswered_calls()
        for event in reversed(self._recorder.events) if unanswered else ():
            if isinstance(event, Reply):
                break
            if isinstance(event, CallStarted):
                started[event.call.id] = event
        answered = {result.call.id for result in self._recorder.transcript.newest.results}
        steps = [(e.call, e.plan) for e in started.values() if e.plan and e.call.id not in answered]
        for call, plan in [*steps, *((call, None) for call in unanswered)]:
            words = phrases("notices")["interrupted" if call.id in started else "not_started"]
            self._recorder.deliver(ToolResult(call, Outcome((words,), ok=False), plan=plan))

    def _prepare(self, call: Call) -> _Job:
        tool = None
        try:
            tool = find_tool(call.name, mounted_tools(self._recorder.transcript.configured))
            return _Job(call if call.problem else tool.check(call), tool, call.problem)
        except ToolError as error:
            return _Job(call, tool, call.problem or str(error))

    async def _run_together(self, jobs: list[_Job], budget: Budget, plan: str | None) -> list[ToolResult]:
        """Results are recorded in the order of the calls, so that a request never depends on timing."""
        tasks, stop = [], None
        for job in jobs:
            try:
                budget.count_call()
            except BudgetError as error:
                stop = error
                break
            self._recorder.emit(CallStarted(job.call, job.effect, plan))
            tasks.append(asyncio.create_task(self._timed(job, budget, plan)))
        try:
            results = [self._recorder.deliver(await task) for task in tasks]
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)
        if stop:
            raise stop
        return results

    async def _timed(self, job: _Job, budget: Budget, plan: str | None) -> ToolResult:
        started = time.monotonic()
        try:
            outcome = await self._carry_out(job, budget)
        except (ToolError, ProviderError) as error:
            outcome = Outcome((f"Error: {error}",), ok=False)
        except OSError as error:
            outcome = Outcome((f"Error: {error.strerror or error}",), ok=False)
        except FarthingError:
            raise
        except Exception as error:
            # A fault in one tool must not cost the user the whole run.
            fault = self._recorder.redact(f"{job.call.name} failed unexpectedly: {error!r:.200}")
            self._recorder.emit(Alert(f"{fault}. This is a bug in Farthing."))
            outcome = Outcome((f"Error: {fault}",), ok=False)
        return ToolResult(job.call, outcome, plan=plan, seconds=time.monotonic() - started)

    async def _carry_out(self, job: _Job, budget: Budget) -> Outcome:
        call, tool = job.call, job.tool
        if job.problem or tool is None:
            raise ToolError(job.problem)
        if tool.name == "run_plan":
            steps = plan_calls(call)
            results = await self.run(steps, budget, plan=call.id)
            if not results[-1].outcome.ok:
                return Outcome((f"Stopped at step {len(results)} of {len(steps)}.",), ok=False)
        if job.effect == "write":
            return await self._write(tool, call)
        if job.effect == "execute":
            return await self._execute(tool, call)
        async with self._slots:
            return await tool.run(self._context, call)

    async def _write(self, tool: Tool, call: Call) -> Outcome:
        shown, paths = self._recorder.transcript.state.code, self._context.paths
        call = redirected(call, shown, paths)
        try:
            preview = tool.preview(self._context, call)
        except ToolError as error:
            raise ToolError(" ".join([str(error), *right_file(call, shown, paths)])) from None
        if not preview.ok:
            return replace(preview, parts=(*preview.parts, *right_file(call, shown, paths)))
        diff = "".join(edit.diff for edit in preview.edits)
        await self._gate.admit(call, "write", self._recorder.redact(diff))
        async with self._tracker.editing(tuple(edit.path for edit in preview.edits)):
            return await tool.run(self._context, call)

    async def _execute(self, tool: Tool, call: Call) -> Outcome:
        await self._gate.admit(call, "execute", self._command_of(call))
        # A command can change what the tests depend on and no snapshot shows, such as ignored files.
        self.tested = None
        outcome = await self._tracker.running(lambda: tool.run(self._context, call))
        if outcome.tests and not outcome.tests.filtered:
            self.tested = (self._tracker.revision, outcome)
        return outcome

    def _command_of(self, call: Call) -> str:
        if call.name == "run_test":
            command, root = self._context.test_command, self._context.paths.root
            return with_filter(command, call.arguments.get("filter", ""), root) if command else ""
        if call.name == "mcp":
            return f"mcp {call.arguments['tool']} {compact_json(call.arguments.get('arguments', {}))}"
        return str(call.arguments["command"])
