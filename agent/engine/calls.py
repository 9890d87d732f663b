"""Runs a reply's calls: adjacent reads together, writes and commands alone and in order.

Every call gets exactly one result, whatever happens.
"""

import asyncio
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING

from agent.core.errors import FarthingError, ProviderError, ToolError
from agent.core.outcome import Outcome
from agent.core.resources import phrases
from agent.core.traits import Traits
from agent.engine.budget import Budget, BudgetError
from agent.engine.inputs.prefix import spare_tools, waiting_tools
from agent.engine.runtime import Delegate, Runtime
from agent.events import Alert, Call, CallStarted, ToolResult
from agent.permissions.requests import Action, EditFiles, Ruling
from agent.tools.registry import Tool, find_tool, mounted_tools, stand_in

if TYPE_CHECKING:
    from agent.engine.hooks.session_hooks import Hooks

_MOST_AT_ONCE = 8


@dataclass(frozen=True)
class _Job:
    """A call whose tool and arguments have been looked up."""

    call: Call
    tool: Tool | None
    problem: str = ""
    """Why it cannot run."""

    @property
    def traits(self) -> Traits:
        return self.tool.traits_of(self.call) if self.tool else Traits()


class CallRunner:
    """Carries out the calls of one run, within its budget."""

    def __init__(self, runtime: Runtime, budget: Budget, delegate: Delegate | None = None):
        self._runtime = runtime
        self._recorder = runtime.recorder
        self._budget = budget
        self._delegate = delegate
        self._slots = asyncio.Semaphore(_MOST_AT_ONCE)
        self._refused_writes: set[str] = set()
        """The ids of the calls whose edits were not permitted."""

    async def run(self, calls: Sequence[Call], plan: str | None = None) -> list[ToolResult]:
        """A call is skipped if it depends on one that failed. In a plan, any failure ends it."""
        jobs = [self._prepare(call) for call in calls]
        # Closing words are about the whole reply, wherever they stand in it.
        jobs.sort(key=lambda job: job.traits.activity == "finish")
        reads_together = self._runtime.policy.parallel_tool_calls and plan is None
        results: list[ToolResult] = []
        for batch in _batches(jobs, reads_together):
            failed = [result for result in results if not result.outcome.ok]
            if failed and plan:
                break
            if any(self._depends_on(batch[0].traits, result) for result in failed):
                batch = [replace(batch[0], problem=phrases("notices")["skipped"])]
            results += await self._run_together(batch, plan)
        return results

    def _depends_on(self, traits: Traits, failed: ToolResult) -> bool:
        """An edit that did not match leaves other edits as good as they were, but not a run of the code."""
        if traits.activity == "finish":
            return True
        if traits.effect == "read":
            return False
        if failed.traits.activity == "plan" or failed.call.id in self._refused_writes:
            return True
        if traits.effect == "write" and self._runtime.policy.independent_edits:
            return False
        return failed.traits.effect == "write"

    @property
    def _hooks(self) -> "Hooks | None":
        return self._runtime.hooks

    @property
    def _mounted(self) -> list[Tool]:
        return mounted_tools(self._recorder.transcript.configured)

    @property
    def _spare(self) -> list[Tool]:
        runtime = self._runtime
        kind = self._recorder.transcript.configured.kind
        spare = spare_tools(kind, runtime.policy, runtime.settings, runtime.suite.command is not None)
        return spare + waiting_tools(kind, runtime.policy, runtime.settings)

    def _prepare(self, call: Call) -> _Job:
        tool = None
        try:
            tool = find_tool(call.name, self._mounted, self._spare)
            tool = stand_in(tool, call, self._mounted + self._spare, self._runtime.gate.read_only)
            return _Job(call if call.problem else tool.check(call), tool, call.problem)
        except ToolError as error:
            return _Job(call, tool, call.problem or str(error))

    async def _run_together(self, jobs: list[_Job], plan: str | None) -> list[ToolResult]:
        """Results are recorded in the order of the calls, so that a request never depends on timing."""
        tasks = []
        out_of_calls = None
        for job in jobs:
            try:
                self._budget.count_call()
            except BudgetError as error:
                out_of_calls = error
                break
            self._recorder.emit(CallStarted(job.call, job.traits.effect, plan, job.traits))
            tasks.append(asyncio.create_task(self._answer(job, plan)))
        try:
            results = [self._recorder.deliver(await task) for task in tasks]
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)
        if self._hooks:
            for result in results:
                await self._hooks.after_call(result)
        if out_of_calls:
            raise out_of_calls
        return results

    async def _answer(self, job: _Job, plan: str | None) -> ToolResult:
        started = time.monotonic()
        try:
            outcome = await self._carry_out(job)
        except ToolError as error:
            outcome = _error(error.worded_for({tool.name for tool in self._mounted}))
        except ProviderError as error:
            outcome = _error(str(error))
        except OSError as error:
            outcome = _error(error.strerror or str(error))
        except FarthingError:
            raise
        except Exception as error:
            # A fault in one tool must not cost the user the whole run.
            fault = self._recorder.redact(f"{job.call.name} failed unexpectedly: {error!r:.200}")
            self._recorder.emit(Alert(f"{fault}. This is a bug in Farthing."))
            outcome = _error(fault)
        seconds = time.monotonic() - started
        return ToolResult(job.call, outcome, plan=plan, seconds=seconds, traits=job.traits)

    async def _carry_out(self, job: _Job) -> Outcome:
        if job.problem or job.tool is None:
            raise ToolError(job.problem)
        if job.tool.declaration.steps:
            steps = job.tool.declaration.steps(job.call)
            results = await self.run(steps, plan=job.call.id)
            if not results[-1].outcome.ok:
                return Outcome((f"Stopped at step {len(results)} of {len(steps)}.",), ok=False)
        if job.traits.effect == "write":
            return await self._write(job.tool, job.call)
        if job.traits.effect == "execute":
            return await self._execute(job.tool, job.call)
        async with self._slots:
            if self._hooks and job.traits.effect == "read":
                await self._hooks.before_read(job.call, job.traits)
            context = self._runtime.tool_context(self._delegate)
            admit_page = partial(self._runtime.gate.admit_page, call=job.call)
            return await job.tool.run(replace(context, admit_page=admit_page), job.call)

    async def _write(self, tool: Tool, call: Call) -> Outcome:
        assert tool.declaration.preview, "a tool that writes declares a preview"
        context = self._runtime.tool_context()
        preview = tool.declaration.preview(context, **call.arguments)
        if not preview.ok and not preview.edits:
            return preview
        diff = "".join(edit.diff for edit in preview.edits)
        action = EditFiles(self._recorder.redact(diff), tuple(edit.path for edit in preview.edits))
        try:
            ruling = await self._hooks.before_write(call, preview.edits) if self._hooks else None
            await self._admit(action, call, ruling)
        except ToolError:
            self._refused_writes.add(call.id)
            raise
        with self._runtime.tracker.editing():
            return await tool.run(context, call)

    async def _execute(self, tool: Tool, call: Call) -> Outcome:
        assert tool.declaration.action, "a tool that executes declares its action"
        if tool.declaration.traits.activity == "test":
            await self._runtime.aim_tests()
        context = self._runtime.tool_context()
        action = tool.declaration.action(context, **call.arguments)
        ruling = None
        if self._hooks:
            call, ruling = await self._hooks.before_action(call, action)
            action = tool.declaration.action(context, **call.arguments)
        await self._admit(action, call, ruling)
        self._runtime.suite.doubt()
        return await self._runtime.tracker.running(action, partial(tool.run, context, call))

    async def _admit(self, action: Action, call: Call, ruling: Ruling | None) -> None:
        try:
            await self._runtime.gate.admit(action, call, ruling)
        except ToolError:
            if self._hooks:
                self._hooks.refused(call)
            raise


def _batches(jobs: list[_Job], reads_together: bool) -> Iterator[list[_Job]]:
    reads: list[_Job] = []
    for job in jobs:
        if reads_together and job.traits.effect == "read":
            reads.append(job)
            continue
        if reads:
            yield reads
            reads = []
        yield [job]
    if reads:
        yield reads


def _error(message: str) -> Outcome:
    return Outcome((f"Error: {message}",), ok=False)
