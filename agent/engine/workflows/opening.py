"""Opens a task with the failure and the code behind it, which a model would otherwise ask for."""

import asyncio
from collections.abc import Iterator, Sequence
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
from agent.engine.runtime import Runtime
from agent.engine.workflows.evidence import gather_evidence, related_failures
from agent.engine.workflows.related import Related, find_related, find_unseen
from agent.events import Event, Observation, Reply, Result
from agent.testing.logs.compact import compact_file

_LISTING_TOKENS = 250


def opening_run(task: Sequence[Event]) -> Outcome | None:
    """The run of the tests that opened this task, if one did."""
    for event in task:
        if isinstance(event, Observation) and event.source == "opening":
            return event.outcome
    return None


async def open_with_tests(runtime: Runtime) -> tuple[Outcome, Evidence | None]:
    """The run, and the evidence by which code was chosen to go with it."""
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
    evidence = None
    if policy.open_with_failure and policy.opening_code_tokens:
        index = _index(runtime, outcome.tests.failures)
        failures = await related_failures(runtime, index, _task(runtime), outcome.tests.failures)
        if failures or not _has_replied(runtime):
            evidence = await gather_evidence(runtime, index, _task(runtime), failures)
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
    return outcome, evidence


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
