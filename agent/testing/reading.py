"""Turns a finished test command into facts. The runner's own account counts as well as the exit code."""

from agent.core.outcome import Failure, SuiteRun
from agent.testing.command import only_last_run_counts, stops_at_first_failure
from agent.testing.logs.compact import Report

# Higher exit codes come from a shell or a signal, not from a runner that counted failures.
_RUNNER_EXIT_CODES = range(124)
UNNAMED = Failure("(output)", stands_in=True)
"""Stands for whatever failed in a red run that names nothing."""


def read_run(command: str, exit_code: int | None, report: Report, filtered: bool = False) -> SuiteRun:
    failures: tuple[Failure, ...] = ()
    complete = report.complete
    if exit_code != 0 or _owns_up_to_failures(command, report):
        # A red run in which the runner counted no failure failed for a reason that has no name.
        explained = bool(report.failures) and exit_code in _RUNNER_EXIT_CODES
        complete = complete and explained and not stops_at_first_failure(command)
        failures = report.failures
        if exit_code == 0 and not failures:
            failures = (UNNAMED,)
    return SuiteRun(
        command, exit_code, failures, report.summary, filtered, complete, report.tally, report.runner
    )


def _owns_up_to_failures(command: str, report: Report) -> bool:
    return report.ended_with_failures if only_last_run_counts(command) else report.counted_failures
