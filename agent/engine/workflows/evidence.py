"""Gathers what a ranking goes by: the failures that belong to the task, and the code that they execute."""

import asyncio
from contextlib import nullcontext

from agent.code.ranking.examples import python_example
from agent.code.ranking.features import asks_for_feature
from agent.code.ranking.index import Index
from agent.code.ranking.relevance import unrelated_failures
from agent.code.ranking.suspects import TASK_CHARACTERS, Evidence, similar_tests
from agent.core.outcome import Failure
from agent.engine.runtime import Runtime
from agent.testing.coverage.base import Coverage, Wanted
from agent.testing.coverage.measure import measure


async def related_failures(
    runtime: Runtime, index: Index, task: str, failures: tuple[Failure, ...]
) -> tuple[Failure, ...]:
    if not runtime.policy.opening_skips_unrelated:
        return failures
    unrelated = await asyncio.to_thread(unrelated_failures, index, task, failures)
    return tuple(failure for failure in failures if failure not in unrelated)


async def gather_evidence(
    runtime: Runtime, index: Index, task: str, failures: tuple[Failure, ...]
) -> Evidence:
    """Where no test fails, the report's own example stands in for one, or else tests that resemble it."""
    if failures:
        # A search for candidates cannot look around, so it is worth some seconds to rank better.
        wanted = Wanted(failures, is_thorough=runtime.policy.candidates > 0)
        coverage = await _record(runtime, index, wanted)
        return Evidence(task, failures, coverage.wanted, coverage.others, failing_names=coverage.names)
    coverage = await _record(runtime, index, await asyncio.to_thread(_stand_ins, runtime, index, task))
    if coverage.example:
        return Evidence(task, (), [coverage.example], [*coverage.wanted, *coverage.others])
    return Evidence(task, (), coverage.wanted, coverage.others, by_likeness=True)


def _stand_ins(runtime: Runtime, index: Index, task: str) -> Wanted:
    # In a large repository, merely collecting the tests a second time costs too much.
    if asks_for_feature(task) or not index.is_whole:
        return Wanted()
    tests = similar_tests(index, task) if runtime.policy.opening_similar_tests else []
    example = python_example(task[:TASK_CHARACTERS]) if _may_run_example(runtime) else ""
    return Wanted(similar=[test.name for test in tests if test.path.endswith(".py")], example=example)


def _may_run_example(runtime: Runtime) -> bool:
    """A report may be a stranger's. Its code runs only where any command may, and then with less reach."""
    settings = runtime.settings
    allows_anything = settings.approve == "all" and not settings.deny and not runtime.gate.read_only
    is_sealed = runtime.workspace.shell.is_confined and not settings.sandbox_network
    return runtime.policy.opening_runs_example and allows_anything and is_sealed


async def _record(runtime: Runtime, index: Index, wanted: Wanted) -> Coverage:
    seconds = runtime.policy.opening_coverage_seconds
    command = runtime.suite.command
    if not (seconds and command and (wanted.failures or wanted.similar or wanted.example)):
        return Coverage()
    shell = runtime.workspace.shell
    runtime.show_progress("Finding the code that the tests execute")
    files = await asyncio.to_thread(lambda: index.names)
    # In the sandbox the repository is read-only for this run, so there is nothing to watch for.
    async with nullcontext() if shell.is_confined else runtime.tracker.testing():
        return await measure(shell, runtime.workspace.root, command, wanted, files, seconds)
