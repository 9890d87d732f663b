"""Commits the work on a task, for `--commit`."""

from agent.engine.changes import changes_in, current_task
from agent.engine.runtime import Runtime
from agent.workspace.commits import commit_changes
from agent.workspace.snapshots import net_changes

_SUBJECT_LENGTH = 72


def commit_task(runtime: Runtime) -> None:
    # Every change in order, so that an edit by the user between two of them can be told apart.
    changes = changes_in(current_task(runtime.recorder.events))
    if not net_changes(changes):
        return
    first_line = runtime.recorder.transcript.state.open_request.strip().partition("\n")[0]
    subject = first_line[:_SUBJECT_LENGTH] or "Apply changes"
    commit = commit_changes(runtime.workspace.paths, runtime.workspace.snapshots, changes, subject)
    runtime.show_progress(f"Committed {commit[:10]}")
