"""Opens a fix with the failure and the code behind it, which a model would otherwise ask for."""

import asyncio
from dataclasses import replace
from typing import TextIO

from agent.code.implicated import Implicated
from agent.core.file_kinds import is_test_file
from agent.core.outcome import Code, Failure, Outcome, Part, split_lines
from agent.core.resources import phrases
from agent.engine.changes import ChangeTracker
from agent.engine.recorder import Recorder
from agent.events import Observation, Progress
from agent.testing.logs.compact import compact_file
from agent.tools.base import ToolContext
from agent.tools.list_files import list_files
from agent.tools.run_test import run_test

_MOST_PLACES = 3


async def open_with_tests(
    recorder: Recorder, context: ToolContext, tracker: ChangeTracker, task: str
) -> Outcome:
    words, command = phrases("notices"), context.test_command
    recorder.emit(Progress(f"Running {command}"))
    outcome = await tracker.running(lambda: run_test(context), "tests")
    assert outcome.tests
    if outcome.ok:
        parts: list[Part] = [words["opening_passed"].format(command=command, report=outcome.text)]
    else:
        parts = [words["opening_failed"].format(command=command, report=outcome.text)]
        if context.settings.known_failures:
            parts.append(words["known_failures"])
    parts += await asyncio.to_thread(_related, context, task, outcome.tests.failures, outcome.text)
    if context.policy.protect_failing_tests and not outcome.ok:
        # The first suspect's code comes last, but a model edits the file that is named first.
        shown = (part for part in reversed(parts) if isinstance(part, Code))
        sources = dict.fromkeys(code.path for code in shown if not is_test_file(code.path))
        parts.append(words["act"].format(place=" or ".join(sources)) if sources else words["act_blind"])
    opening = Observation("opening", replace(outcome, parts=tuple(parts)))
    recorder.deliver(opening, show=context.policy.open_with_failure)
    return outcome


async def add_log(recorder: Recorder, context: ToolContext, log: TextIO) -> None:
    report = await asyncio.to_thread(compact_file, log, context.policy.result_tokens)
    related = await asyncio.to_thread(_related, context, "", report.failures, report.text)
    text = phrases("notices")["log"].format(report=report.text)
    recorder.deliver(Observation("log", Outcome((text, *related))))


def protect_failing_tests(context: ToolContext, failures: tuple[Failure, ...]) -> None:
    context.paths.protect_files(Implicated(context.paths, 0).test_files(failures))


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
    return parts or [words["opening_files"].format(listing=list_files(context).text)]


def _told(code: Code, report: str) -> bool:
    """A test whose whole body the report quotes would add nothing, and tempts small models to edit it."""
    body = [line.strip() for line in split_lines(code.text)[1:]]
    return is_test_file(code.path) and all(line in report for line in body if any(map(str.isalnum, line)))
