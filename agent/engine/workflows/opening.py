"""Opens a task with the failure and the code behind it, which a model would otherwise ask for."""

import asyncio
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from dataclasses import replace
from itertools import takewhile
from typing import TextIO

from agent.code.ranking.index import Index
from agent.code.ranking.overview import overview
from agent.code.ranking.relevance import unrelated_failures
from agent.code.ranking.suspects import Evidence
from agent.core.hints import hint
from agent.core.outcome import Code, Failure, Outcome, Part, split_lines
from agent.core.resources import phrases
from agent.engine.changes import current_task
from agent.engine.runtime import Runtime
from agent.engine.workflows.related import Related, find_related, find_unseen
from agent.events import Event, FilesChanged, Observation, Reply, Result
from agent.testing.coverage.base import Coverage
from agent.testing.coverage.measure import measure
from agent.testing.logs.compact import compact_file

_LISTING_TOKENS = 250


def opening_run(task: Sequence[Event]) -> Outcome | None:
    """The run of the tests that opened this task, if one did."""
    for event in task:
        if isinstance(event, Observation) and event.source == "opening":
            return event.outcome
    return None


async def open_with_tests(runtime: Runtime) -> Outcome:
    words = phrases("notices")
    command = runtime.suite.command
    policy = runtime.policy
    outcome = await runtime.run_tests()
    assert outcome.tests
    if outcome.ok:
        parts: list[Part] = [words["opening_passed"].format(command=command, report=outcome.text)]
    else:
        parts = [words["opening_failed"].format(command=command, report=outcome.text)]
        if runtime.settings.known_failures:
            parts.append(words["known_failures"])
    related = Related()
    if policy.open_with_failure and policy.opening_code_tokens:
        index = _index(runtime, outcome.tests.failures)
        evidence = await gather_evidence(runtime, index, outcome.tests.failures)
        if evidence.failures or not _has_replied(runtime):
            related = await asyncio.to_thread(find_related, index, evidence, policy, outcome.text)
            parts += _with_listing(runtime, index, related)
        else:
            related = await _find_unseen(runtime, index)
            parts += related.parts
    if policy.protect_failing_tests and not outcome.ok:
        # A small model edits the file that is named first.
        parts.append(hint("act" if related.files else "act_blind", place=" or ".join(related.files)).text)
    opening = Observation("opening", replace(outcome, parts=tuple(parts)))
    runtime.recorder.deliver(opening, show=policy.open_with_failure)
    return outcome


async def open_with_words(runtime: Runtime) -> None:
    """Without a run of the tests: shows code with a message that clearly points at some."""
    policy = runtime.policy
    if not (policy.open_with_failure and policy.open_from_words and policy.opening_code_tokens):
        return
    # What the user attached is a better lead than the words.
    if any(isinstance(event, Observation) for event in _since_last_reply(runtime)):
        return
    index = _index(runtime)
    if _has_replied(runtime):
        related = await _find_unseen(runtime, index)
    else:
        related = await asyncio.to_thread(find_related, index, Evidence(_task(runtime)), policy)
    if related.is_clear and related.parts:
        runtime.recorder.deliver(Observation("related", Outcome(related.parts)))


async def add_log(runtime: Runtime, log: TextIO) -> None:
    policy = runtime.policy
    report = await asyncio.to_thread(compact_file, log, policy.result_tokens)
    parts: list[Part] = [phrases("notices")["log"].format(report=report.text)]
    if policy.opening_code_tokens:
        index = _index(runtime, report.failures)
        evidence = Evidence("", report.failures)
        related = await asyncio.to_thread(find_related, index, evidence, policy, report.text)
        parts += _with_listing(runtime, index, related)
    runtime.recorder.deliver(Observation("log", Outcome(tuple(parts))))


def protect_failing_tests(runtime: Runtime, failures: tuple[Failure, ...]) -> None:
    runtime.workspace.paths.protect_files(_index(runtime).test_files(failures))


async def unrelated_to_task(runtime: Runtime, failures: Sequence[Failure]) -> list[Failure]:
    """Those that are clearly about something else. Ask before any edit: it reads the lines that they name."""
    return await asyncio.to_thread(unrelated_failures, _index(runtime, failures), _task(runtime), failures)


async def gather_evidence(runtime: Runtime, index: Index, failures: tuple[Failure, ...]) -> Evidence:
    """The task, the failures that have to do with it, and what their tests execute."""
    task = _task(runtime)
    if runtime.policy.opening_skips_unrelated:
        unrelated = await asyncio.to_thread(unrelated_failures, index, task, failures)
        failures = tuple(failure for failure in failures if failure not in unrelated)
    coverage = await _coverage(runtime, index, failures)
    return Evidence(task, failures, coverage.failing, coverage.passing)


async def _coverage(runtime: Runtime, index: Index, failures: tuple[Failure, ...]) -> Coverage:
    seconds = runtime.policy.opening_coverage_seconds
    command = runtime.suite.command
    if not (failures and seconds and command):
        return Coverage()
    shell = runtime.workspace.shell
    wrote_files = any(isinstance(event, FilesChanged) for event in current_task(runtime.recorder.events))
    if wrote_files and not shell.is_confined:
        # Only the sandbox could keep these tests from changing the tree a second time.
        return Coverage()
    runtime.show_progress("Finding the code that the failing tests execute")
    files = await asyncio.to_thread(lambda: index.names)
    # In the sandbox the repository is read-only for this run, so there is nothing to watch for.
    async with nullcontext() if shell.is_confined else runtime.tracker.testing():
        return await measure(shell, runtime.workspace.root, command, failures, files, seconds)


async def _find_unseen(runtime: Runtime, index: Index) -> Related:
    if not runtime.policy.open_later_messages:
        return Related()
    files = runtime.recorder.transcript.state.code.files

    def is_in_view(code: Code) -> bool:
        """By text, since edits move lines. What the model wrote itself counts too."""
        known = {line.text for line in files.get(code.path, {}).values()}
        lines = [line for line in split_lines(code.text) if line.strip()]
        return 2 * sum(line in known for line in lines) > len(lines)

    return await asyncio.to_thread(find_unseen, index, _task(runtime), runtime.policy, is_in_view)


def _with_listing(runtime: Runtime, index: Index, related: Related) -> list[Part]:
    """With little to go on, a model's first call is a listing. A session needs only one."""
    heading = phrases("notices")["opening_files"]
    observations = [event for event in runtime.recorder.events if isinstance(event, Observation)]
    if (related.is_clear and related.files) or any(heading in event.shown for event in observations):
        return list(related.parts)
    listing = overview(index.names, min(_LISTING_TOKENS, runtime.policy.search_tokens))
    return [heading, listing, *related.parts] if listing else list(related.parts)


def _has_replied(runtime: Runtime) -> bool:
    return any(isinstance(event, Reply) for event in runtime.recorder.events)


def _since_last_reply(runtime: Runtime) -> Iterator[Event]:
    """Newest first. The check after an earlier message is not counted."""
    return takewhile(lambda event: not isinstance(event, Reply | Result), reversed(runtime.recorder.events))


def _task(runtime: Runtime) -> str:
    return runtime.recorder.transcript.state.open_request


def _index(runtime: Runtime, failures: Sequence[Failure] = ()) -> Index:
    return Index(runtime.workspace.paths, _task(runtime), failures)
