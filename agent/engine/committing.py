"""Commits the work on a task, for `--commit`, or all that is not yet committed, when the user asks."""

from collections.abc import Sequence
from dataclasses import dataclass

from agent.core.errors import UsageError
from agent.engine.changes import changes_in, current_task, left_out_files, listed, records_in, uncertain_files
from agent.engine.commit_message import propose_message
from agent.engine.runtime import Runtime
from agent.events import Alert, Committed, Event, Result
from agent.workspace.commits import commit_changes, committed_among, committed_states, not_ignored
from agent.workspace.snapshots import net_changes, stretch_ends

_SUBJECT_LENGTH = 72


@dataclass(frozen=True)
class CommitProposal:
    """What a commit now would hold, and a message for it."""

    message: str
    line_counts: dict[str, tuple[int, int]]
    """Lines added and removed, by file."""


def commit_task(runtime: Runtime) -> None:
    first_line = runtime.recorder.transcript.state.open_request.strip().partition("\n")[0]
    subject = first_line[:_SUBJECT_LENGTH] or "Apply changes"
    if commit := _commit(runtime, current_task(runtime.recorder.events), subject):
        runtime.show_progress(f"Committed {commit[:10]}")


def propose_commit(runtime: Runtime) -> CommitProposal:
    events = _uncommitted(runtime)
    return CommitProposal(
        propose_message(events), runtime.workspace.snapshots.line_counts(changes_in(events))
    )


def commit_session(runtime: Runtime, message: str) -> None:
    commit = _commit(runtime, _uncommitted(runtime), message)
    subject = runtime.recorder.redact(message.strip().partition("\n")[0])
    runtime.recorder.emit(Committed(commit, subject))


def _uncommitted(runtime: Runtime) -> Sequence[Event]:
    """The events since the work was last committed, here or with git. Raises if they changed nothing."""
    journal = runtime.recorder.journal
    committed = committed_states(runtime.workspace.root)
    start = 0
    for place, event in enumerate(journal):
        if isinstance(event, Committed):
            start = place + 1
        elif isinstance(event, Result):
            changes = net_changes(changes_in(journal[start:place]))
            if all(committed.get(change.path) == change.after for change in changes):
                start = place + 1
    if not stretch_ends(changes_in(journal[start:])):
        raise UsageError("The agent has no change in this session that is not committed.")
    return journal[start:]


def _commit(runtime: Runtime, task: Sequence[Event], message: str) -> str:
    """The new commit's id, or nothing if these events changed no file."""
    workspace = runtime.workspace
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
    return commit_changes(workspace.paths, workspace.snapshots, changes, message) if ours else ""
