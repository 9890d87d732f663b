"""Commits the work on a task, for `--commit`."""

from agent.core.errors import UsageError
from agent.engine.changes import changes_in, current_task, left_out_files, listed, records_in, uncertain_files
from agent.engine.runtime import Runtime
from agent.events import Alert
from agent.workspace.commits import commit_changes, committed_among, not_ignored
from agent.workspace.snapshots import stretch_ends

_SUBJECT_LENGTH = 72


def commit_task(runtime: Runtime) -> None:
    workspace = runtime.workspace
    task = current_task(runtime.recorder.events)
    # Every change in order, so that an edit by the user between two of them can be told apart.
    changes = changes_in(task)
    ours = {change.path for change in stretch_ends(changes)}

    moves = [move for record in records_in(task) for move in record.moves]
    moved = [name for move in moves for name in (move.source, move.destination)]
    passed_over = list(dict.fromkeys([*uncertain_files(task), *left_out_files(task), *moved]))
    # Without its change to a file of the project, the commit would hold half of the work.
    if vital := sorted(ours.intersection(passed_over) | committed_among(workspace.root, passed_over)):
        raise UsageError(
            f"Nothing was committed: the changes to {listed(vital)} may not be the agent's, or are in files "
            "too large or secret for it to hold. Review the work, and commit it yourself."
        )
    if visible := not_ignored(workspace.root, passed_over):
        runtime.recorder.emit(Alert(f"Left out of the commit: {listed(visible)}"))
    if not ours:
        return

    first_line = runtime.recorder.transcript.state.open_request.strip().partition("\n")[0]
    subject = first_line[:_SUBJECT_LENGTH] or "Apply changes"
    commit = commit_changes(workspace.paths, workspace.snapshots, changes, subject)
    runtime.show_progress(f"Committed {commit[:10]}")
