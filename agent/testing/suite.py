"""The project's tests: runs them, and knows whether the last result still holds."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import replace

from agent.core.errors import ToolError, UsageError
from agent.core.hints import hint
from agent.core.outcome import Failure, FileChange, Outcome, SuiteRun
from agent.core.policy import Policy
from agent.core.tokens import count_tokens
from agent.testing.changes import describe_changes, is_added_by
from agent.testing.command import is_piped
from agent.testing.filters import with_filter
from agent.testing.launching import run_once
from agent.testing.logs.compact import Report, compact
from agent.testing.logs.framing import framed, pointer, room, status
from agent.testing.logs.lines import clip, relative_to, without_escapes
from agent.testing.packages import Aim
from agent.testing.reading import read_run
from agent.testing.withheld import advice, withheld_variables
from agent.workspace.fingerprint import Fingerprint
from agent.workspace.shell import Finished
from agent.workspace.snapshots import net_changes
from agent.workspace.workspace import Workspace

_COMMAND_TOKENS = 60


class Suite:
    """The one owner of the question "are the tests current, and do they pass?"."""

    def __init__(
        self, workspace: Workspace, command: str | None, timeout: float, pass_env: Sequence[str] = ()
    ):
        self.command = command
        """None where the project has no tests that we know how to run."""
        self.whole_command = command
        """That of the whole repository. In a monorepo, `command` may come to test some packages only."""
        self.is_beyond_whole = False
        """`command` runs a package's tests that `whole_command` does not."""
        self.current: Outcome | None = None
        """The last run of the whole suite, for as long as nothing that it depends on may have changed."""
        self.latest: SuiteRun | None = None
        """What the next run is compared with, whether or not it still holds."""
        self.awaits_check = False
        """Files have changed since the work was last checked."""
        self.written_during_run: list[str] = []
        """Files that changed while the whole suite last ran, whether the tests or someone else wrote them."""
        self._workspace = workspace
        self._timeout = timeout
        self._pass_env = pass_env
        self._tested_files: Fingerprint | None = None
        self._changes_since_latest: list[FileChange] = []

    @property
    def is_red(self) -> bool:
        """Whether the tests are known to fail on the files as they are."""
        return self.current is not None and not self.current.ok

    def files_changed(self, changes: Sequence[FileChange] = ()) -> None:
        self.current = None
        self.awaits_check = True
        self._changes_since_latest += changes

    def switch_to(self, aim: Aim) -> None:
        """Runs of another command say nothing about this one's."""
        self.is_beyond_whole = aim.is_beyond_whole
        if aim.command != self.command:
            self.command = aim.command
            self.current = None
            self.latest = None

    def doubt(self) -> None:
        """For what may matter to the tests and shows in no snapshot, such as an installed package."""
        self.current = None

    async def look_at_disk(self) -> None:
        """Drops the current run if anyone has written a file since."""
        if self.current and self._tested_files and await self._fingerprint() != self._tested_files:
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
        self,
        policy: Policy,
        test_filter: str = "",
        on_output: Callable[[str], None] | None = None,
        names_command: bool = False,
    ) -> Outcome:
        """Reports what failed, and what has changed since the last run."""
        command = self.command_with(test_filter)
        filtered = command != self.command
        # Listing a huge repository takes time, which the first request should not wait for.
        is_first = self.latest is None and not self.awaits_check
        files_before = None if filtered or is_first else await self._fingerprint()
        line = run_once(command, self._workspace.root)
        finished = await self._workspace.shell.run(line, self._timeout, on_output)

        output = relative_to(self._workspace.root, finished.output)
        ran = f"ran `{clip(command, _COMMAND_TOKENS)}`" if names_command else ""
        changes_cap = policy.result_tokens // 8 if self.latest else 0
        around = (status(finished, self._timeout), finished.hint, ran, pointer(finished.output))
        report = await asyncio.to_thread(compact, output, room(policy.result_tokens - changes_cap, *around))
        run = read_run(command, finished.exit_code, report, filtered)
        if run.runner == "cargo" and is_piped(command):
            # Cargo counts each target on its own, and the pipe may have let only the last one through.
            run = replace(run, tally=None)
        if filtered and run.passed and run.tally and not run.tally.ran:
            return _nothing_selected(finished.output, ran)
        if not run.passed:
            withheld = withheld_variables(report.text, self._workspace.root, self._pass_env)
            run = replace(run, withheld=withheld)
        if not filtered:
            await self._note_files(files_before, is_wanted=run.passed or not is_first)

        changes = clip(describe_changes(self.latest, run, self._is_new), changes_cap)
        # A filtered run must not replace the whole suite as what later runs are compared with.
        if not filtered or self.latest is None or self.latest.filtered:
            self.latest = run
            self._changes_since_latest = []
        text = self._describe(finished, run, report, policy, notes=(changes, ran))
        return Outcome((text,), ok=run.passed, raw=finished.output, tests=run)

    async def _fingerprint(self) -> Fingerprint:
        return await asyncio.to_thread(self._workspace.fingerprint)

    async def _note_files(self, before: Fingerprint | None, is_wanted: bool) -> None:
        after = await self._fingerprint() if is_wanted else None
        self._tested_files = after
        self.written_during_run = after.changed_since(before) if before and after else []

    def _is_new(self, failure: Failure) -> bool | None:
        """Whether the test was written since the last run. None where no change is on record."""
        if not self._changes_since_latest:
            return None
        try:
            return is_added_by(net_changes(self._changes_since_latest), failure, self._workspace.snapshots)
        except UsageError:
            return None

    def _describe(
        self, finished: Finished, run: SuiteRun, report: Report, policy: Policy, notes: tuple[str, ...]
    ) -> str:
        ending = status(finished, self._timeout)
        cap = policy.result_tokens
        hints = (finished.hint, advice(run.withheld))
        if not policy.compact_tool_result:
            return "\n".join(filter(None, (ending, *hints, finished.output)))
        if run.passed and not (report.failures and report.summary):
            summary = report.summary or _last_line(relative_to(self._workspace.root, finished.output))
            line = "; ".join(filter(None, (summary, *notes)))
            return f"{ending}: {clip(line, room(cap, ending) - 1)}".removesuffix(": ")
        body = "\n".join(filter(None, (*hints, report.text, *notes)))
        is_cut = report.cut or count_tokens(body) > room(cap, ending)
        return framed(ending, body, pointer(finished.output) if is_cut else "", cap)


def _nothing_selected(output: str, ran: str) -> Outcome:
    reason = "No test ran: the filter selects none, or skipped ones. Leave it out to run all."
    text = "\n".join(filter(None, (f"{reason} {pointer(output)}", ran)))
    return Outcome((text,), ok=False, raw=output)


def _last_line(output: str) -> str:
    line = without_escapes(output[-1000:]).strip().rpartition("\n")[2]
    return line.rpartition("\r")[2]
