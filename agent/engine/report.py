"""Sums up a run."""

import re
from collections.abc import Sequence

from agent.core.file_kinds import is_test_file
from agent.core.outcome import FileChange
from agent.engine.budget import Budget
from agent.engine.changes import task_changes
from agent.engine.runtime import Runtime
from agent.engine.workflows.base import Stop
from agent.engine.workflows.verification import Check
from agent.events import Result
from agent.workspace.snapshots import Snapshots

_SKIP = re.compile(
    r"^\+(?:.*(?:\bskip|xfail|#\[ignore|@Disabled|@Ignore|\.only\()|[ \t]*return;?$)", re.M | re.I
)


def report(runtime: Runtime, stop: Stop, answer: str, check: Check, budget: Budget) -> Result:
    """Files are those of the whole task, over any resumes; tokens and cost are this run's."""
    changes = task_changes(runtime.recorder.events)
    unverified = "No test command is set or was found." if stop.status == "unverified" else ""
    return Result(
        stop.status,
        runtime.recorder.session,
        budget.usage,
        budget.cost,
        changed_files=tuple(change.path for change in changes),
        reason=runtime.recorder.redact(stop.reason or unverified),
        answer=answer,
        tests=check.tests,
        altered_tests=_altered_tests(runtime.workspace.snapshots, changes),
        turns=budget.turns,
        tool_calls=budget.tool_calls,
    )


def _altered_tests(snapshots: Snapshots, changes: Sequence[FileChange]) -> tuple[str, ...]:
    """Adding a test is welcome. Removing or changing a line of one, or skipping one, deserves a look."""
    existing = [change for change in changes if change.before and is_test_file(change.path)]
    counts = snapshots.line_counts(existing) if existing else {}
    return tuple(
        change.path
        for change in existing
        if change.after is None or counts[change.path][1] or _SKIP.search(snapshots.diff([change]))
    )
