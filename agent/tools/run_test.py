"""Runs the project's tests, and reports what failed and what changed since the last run."""

import asyncio

from agent.core.errors import ToolError
from agent.core.outcome import Outcome, SuiteRun
from agent.testing.changes import describe_changes
from agent.testing.command import stops_at_first_failure
from agent.testing.counts import none_passed
from agent.testing.filters import with_filter
from agent.testing.logs.compact import compact
from agent.testing.logs.framing import framed, pointer, room, status
from agent.testing.logs.lines import clip, relative_to, without_escapes
from agent.tools.base import ToolContext


async def run_test(context: ToolContext, filter: str = "") -> Outcome:
    if context.test_command is None:
        raise ToolError("No test command is set or was found. Use run_command, or ask the user for --test.")
    command = with_filter(context.test_command, filter, context.paths.root)
    timeout, cap = context.settings.test_timeout, context.policy.result_tokens
    finished = await context.shell.run(command, timeout, context.on_output)
    raw, passed = finished.output, finished.exit_code == 0
    first, last = status(finished, timeout), pointer(raw)
    output = relative_to(context.paths.root, raw)
    changes_cap = cap // 8 if context.last_tests else 0
    report = await asyncio.to_thread(compact, output, room(cap - changes_cap, first, finished.hint, last))

    filtered = command != context.test_command
    if filtered and passed and not report.failures and none_passed(report.summary, output):
        advice = f"No test ran: the filter selects none, or skipped ones. Leave it out to run all. {last}"
        return Outcome((advice,), ok=False, raw=raw)

    # A red run in which the runner counted no failure failed for a reason that has no name.
    explained = passed or (bool(report.failures) and finished.exit_code in range(1, 124))
    run = SuiteRun(
        command,
        finished.exit_code,
        failures=() if passed else report.failures,
        summary=report.summary,
        filtered=filtered,
        complete=report.complete and explained and (passed or not stops_at_first_failure(command)),
    )
    changes = clip(describe_changes(context.last_tests, run), changes_cap)
    # A filtered run must not replace the whole suite as what later runs are compared with.
    if not run.filtered or context.last_tests is None or context.last_tests.filtered:
        context.last_tests = run

    if not context.policy.compact_tool_result:
        text = "\n".join(part for part in (first, finished.hint, raw) if part)
    elif passed and not (report.failures and report.summary):
        said = (
            report.summary or without_escapes(output[-1000:]).strip().rpartition("\n")[2].rpartition("\r")[2]
        )
        line = "; ".join(part for part in (said, changes) if part)
        text = f"{first}: {clip(line, room(cap, first) - 1)}".removesuffix(": ")
    else:
        # Failures under exit code 0 are shown too: a pipe may have swallowed the runner's code.
        body = "\n".join(part for part in (finished.hint, report.text, changes) if part)
        text = framed(first, body, last if report.cut else "", cap)
    return Outcome((text,), ok=passed, raw=raw, tests=run)
