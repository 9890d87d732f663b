"""What the journal says about the files that a task changed."""

from collections.abc import Sequence

from agent.core.outcome import FileChange
from agent.events import Event, FilesChanged, UserMessage
from agent.workspace.snapshots import net_changes

_NAMES_SHOWN = 10


def current_task(events: Sequence[Event]) -> Sequence[Event]:
    """The events from the user's last message on. One that steers the work starts no new task."""
    for index in range(len(events) - 1, -1, -1):
        if isinstance(event := events[index], UserMessage) and not event.steering:
            return events[index:]
    return events


def records_in(events: Sequence[Event]) -> list[FilesChanged]:
    # Release 0.1.0 also recorded what changed during its test runs, which is no part of the work.
    return [event for event in events if isinstance(event, FilesChanged) and event.cause != "tests"]


def changes_in(events: Sequence[Event], with_uncertain: bool = False) -> list[FileChange]:
    """The agent's own changes in order, and if asked those that may or may not be its own."""
    changes: list[FileChange] = []
    for record in records_in(events):
        changes += record.changes
        if with_uncertain:
            changes += record.uncertain
    return changes


def task_changes(events: Sequence[Event], with_uncertain: bool = False) -> tuple[FileChange, ...]:
    """The first and the last state of each file that the current task changed."""
    return net_changes(changes_in(current_task(events), with_uncertain))


def uncertain_files(events: Sequence[Event]) -> list[str]:
    """Files that changed during a command, and may hold the agent's work or the user's."""
    doubted = {change.path for record in records_in(events) for change in record.uncertain}
    still_changed = net_changes(changes_in(events, with_uncertain=True))
    return [change.path for change in still_changed if change.path in doubted]


def left_out_files(events: Sequence[Event]) -> list[str]:
    """Files that a command changed, and that no snapshot holds."""
    return list(dict.fromkeys(name for record in records_in(events) for name in record.left_out))


def listed(names: Sequence[str]) -> str:
    more = len(names) - _NAMES_SHOWN
    return ", ".join(names[:_NAMES_SHOWN]) + (f" and {more:,} more" if more > 0 else "")
