"""Sums up a run."""

from agent.engine.budget import Budget
from agent.engine.changes import current_task, task_changes, uncertain_files
from agent.engine.runtime import Runtime
from agent.engine.workflows.base import Stop
from agent.engine.workflows.verification import Check
from agent.engine.workflows.work import work_to_judge
from agent.events import Result


def report(runtime: Runtime, stop: Stop, answer: str, check: Check, budget: Budget) -> Result:
    """Files are those of the whole task, over any resumes; tokens and cost are this run's."""
    changes = task_changes(runtime.recorder.events)
    return Result(
        stop.status,
        runtime.recorder.session,
        budget.usage,
        budget.cost,
        changed_files=tuple(change.path for change in changes),
        reason=runtime.recorder.redact(stop.reason),
        answer=answer,
        tests=check.tests,
        altered_tests=_altered_tests(runtime, check),
        turns=budget.turns,
        tool_calls=budget.tool_calls,
        uncertain_files=tuple(uncertain_files(current_task(runtime.recorder.events))),
    )


def _altered_tests(runtime: Runtime, check: Check) -> tuple[str, ...]:
    """Adding a test is welcome. Any other change to tests, their settings or their script deserves a look."""
    edits = work_to_judge(runtime).edits
    return tuple(edit.path for edit in edits if not edit.only_adds or edit.path in check.blamed_files)
