"""The project's tests: runs them, and knows whether the last result still holds."""

import asyncio
from collections.abc import Callable

from agent.core.errors import ToolError
from agent.core.hints import hint
from agent.core.outcome import Outcome, SuiteRun
from agent.core.policy import Policy
from agent.testing.changes import describe_changes
from agent.testing.command import stops_at_first_failure
from agent.testing.counts import none_passed
from agent.testing.filters import with_filter
from agent.testing.logs.compact import Report, compact
from agent.testing.logs.framing import framed, pointer, room, status
from agent.testing.logs.lines import clip, relative_to, without_escapes
from agent.workspace.shell import Finished
from agent.workspace.workspace import Workspace

# Higher exit codes come from a shell or a signal, not from a runner that counted failures.
_RUNNER_EXIT_CODES = range(1, 124)


class Suite:
    """The one owner of the question "are the tests current, and do they pass?"."""

    def __init__(self, workspace: Workspace, command: str | None, timeout: float):
        self.command = command
        """None where the project has no tests that we know how to run."""
        self.current: Outcome | None = None
        """The last run of the whole suite, for as long as nothing that it depends on may have changed."""
        self.latest: SuiteRun | None = None
        """What the next run is compared with, whether or not it still holds."""
        self.awaits_check = False
        """Files have changed since the work was last checked."""
        self._workspace = workspace
        self._timeout = timeout

    @property
    def is_red(self) -> bool:
        """Whether the tests are known to fail on the files as they are."""
        return self.current is not None and not self.current.ok

    def files_changed(self) -> None:
        self.current = None
        self.awaits_check = True

    def doubt(self) -> None:
        """For what may matter to the tests and shows in no snapshot, such as an installed package."""
        self.current = None

    def accept(self, outcome: Outcome) -> None:
        """Takes a run as true of the files as they are now."""
        if outcome.tests and not outcome.tests.filtered:
            self.current = outcome
            self.latest = outcome.tests

    def mark_checked(self) -> None:
        self.awaits_check = False

    def command_with(self, test_filter: str) -> str:
        if self.command is None:
            raise ToolError(
                "No test command is set or was found; the user can give --test.", hint("use_shell")
            )
        return with_filter(self.command, test_filter, self._workspace.root)

    async def run(
        self, policy: Policy, test_filter: str = "", on_output: Callable[[str], None] | None = None
    ) -> Outcome:
        """Reports what failed, and what has changed since the last run."""
        command = self.command_with(test_filter)
        finished = await self._workspace.shell.run(command, self._timeout, on_output)
        raw = finished.output
        passed = finished.exit_code == 0
        output = relative_to(self._workspace.root, raw)
        ending = status(finished, self._timeout)
        changes_cap = policy.result_tokens // 8 if self.latest else 0
        report_cap = room(policy.result_tokens - changes_cap, ending, finished.hint, pointer(raw))
        report = await asyncio.to_thread(compact, output, report_cap)

        filtered = command != self.command
        if filtered and passed and not report.failures and none_passed(report.summary, output):
            advice = "No test ran: the filter selects none, or skipped ones. Leave it out to run all."
            return Outcome((f"{advice} {pointer(raw)}",), ok=False, raw=raw)

        run = _suite_run(command, finished, report, filtered)
        changes = clip(describe_changes(self.latest, run), changes_cap)
        # A filtered run must not replace the whole suite as what later runs are compared with.
        if not run.filtered or self.latest is None or self.latest.filtered:
            self.latest = run

        if not policy.compact_tool_result:
            text = "\n".join(filter(None, (ending, finished.hint, raw)))
        elif passed and not (report.failures and report.summary):
            text = _one_line(ending, report.summary or _last_line(output), changes, policy.result_tokens)
        else:
            # Failures under exit code 0 are shown too: a pipe may have swallowed the runner's code.
            body = "\n".join(filter(None, (finished.hint, report.text, changes)))
            text = framed(ending, body, pointer(raw) if report.cut else "", policy.result_tokens)
        return Outcome((text,), ok=passed, raw=raw, tests=run)


def _suite_run(command: str, finished: Finished, report: Report, filtered: bool) -> SuiteRun:
    if finished.exit_code == 0:
        return SuiteRun(command, 0, (), report.summary, filtered, report.complete)
    # A red run in which the runner counted no failure failed for a reason that has no name.
    explained = bool(report.failures) and finished.exit_code in _RUNNER_EXIT_CODES
    complete = report.complete and explained and not stops_at_first_failure(command)
    return SuiteRun(command, finished.exit_code, report.failures, report.summary, filtered, complete)


def _one_line(ending: str, summary: str, changes: str, cap: int) -> str:
    line = "; ".join(filter(None, (summary, changes)))
    return f"{ending}: {clip(line, room(cap, ending) - 1)}".removesuffix(": ")


def _last_line(output: str) -> str:
    line = without_escapes(output[-1000:]).strip().rpartition("\n")[2]
    return line.rpartition("\r")[2]
