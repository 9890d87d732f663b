"""Opens a fix with the failure and the code behind it, which a model would otherwise ask for."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace
from typing import TextIO

from agent.code.implicated import Implicated
from agent.core.file_kinds import is_test_file
from agent.core.hints import hint
from agent.core.outcome import Code, Failure, Outcome, Part, split_lines
from agent.core.resources import phrases
from agent.engine.runtime import Runtime
from agent.events import Event, Observation
from agent.testing.logs.compact import compact_file
from agent.tools.base import ToolContext
from agent.tools.direct import root_listing

_MOST_PLACES = 3


def opening_run(task: Sequence[Event]) -> Outcome | None:
    """The run of the tests that opened this task, if one did."""
    for event in task:
        if isinstance(event, Observation) and event.source == "opening":
            return event.outcome
    return None


async def open_with_tests(runtime: Runtime) -> Outcome:
    words = phrases("notices")
    command = runtime.suite.command
    context = runtime.tool_context()
    task = runtime.recorder.transcript.state.open_request
    outcome = await runtime.run_tests()
    assert outcome.tests
    if outcome.ok:
        parts: list[Part] = [words["opening_passed"].format(command=command, report=outcome.text)]
    else:
        parts = [words["opening_failed"].format(command=command, report=outcome.text)]
        if runtime.settings.known_failures:
            parts.append(words["known_failures"])
    parts += await asyncio.to_thread(_related, context, task, outcome.tests.failures, outcome.text)
    if context.policy.protect_failing_tests and not outcome.ok:
        # The first suspect's code comes last, but a model edits the file that is named first.
        shown = (part for part in reversed(parts) if isinstance(part, Code))
        sources = dict.fromkeys(code.path for code in shown if not is_test_file(code.path))
        parts.append(hint("act" if sources else "act_blind", place=" or ".join(sources)).text)
    opening = Observation("opening", replace(outcome, parts=tuple(parts)))
    runtime.recorder.deliver(opening, show=context.policy.open_with_failure)
    return outcome


async def add_log(runtime: Runtime, log: TextIO) -> None:
    context = runtime.tool_context()
    report = await asyncio.to_thread(compact_file, log, context.policy.result_tokens)
    related = await asyncio.to_thread(_related, context, "", report.failures, report.text)
    text = phrases("notices")["log"].format(report=report.text)
    runtime.recorder.deliver(Observation("log", Outcome((text, *related))))


def protect_failing_tests(runtime: Runtime, failures: tuple[Failure, ...]) -> None:
    paths = runtime.workspace.paths
    paths.protect_files(Implicated(paths, 0).test_files(failures))


def _related(context: ToolContext, task: str, failures: tuple[Failure, ...], report: str) -> list[Part]:
    words, cap = phrases("notices"), context.policy.opening_code_tokens
    if not cap:
        return []
    implicated = Implicated(context.paths, cap)
    code = [found for found in implicated.code(task, failures) if not _told(found, report)]
    parts: list[Part] = [words["opening_code"], *code] if code else []
    sources = [found for found in implicated.too_long if not is_test_file(found.path)]
    if sources and all(is_test_file(found.path) for found in code):
        places = ", ".join(f"{found.path}:{found.start}-{found.end}" for found in sources[:_MOST_PLACES])
        parts.append(words["opening_places"].format(places=places))
    # With nothing to go on, a model's first call is a listing.
    return parts or [words["opening_files"].format(listing=root_listing(context))]


def _told(code: Code, report: str) -> bool:
    """A test whose whole body the report quotes would add nothing, and tempts small models to edit it."""
    body = [line.strip() for line in split_lines(code.text)[1:]]
    return is_test_file(code.path) and all(line in report for line in body if any(map(str.isalnum, line)))
