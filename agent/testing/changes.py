"""What differs between two test runs. A test is only called fixed or broken if both runs can show it."""

import re
from collections.abc import Callable, Iterable
from pathlib import PurePath

from agent.core.outcome import Failure, FileChange, SuiteRun
from agent.testing.names import own_name
from agent.workspace.snapshots import Snapshots

_NAMES_SHOWN = 3
_MOST_LOOKED_UP = 30


def describe_changes(before: SuiteRun | None, now: SuiteRun, is_new: Callable[[Failure], bool | None]) -> str:
    """`is_new` says whether a test was written between the two runs, or None if that is not known."""
    if before is None:
        return ""
    old = {failure.name: failure for failure in before.failures}
    new = {failure.name: failure for failure in now.failures}
    gone = [failure for failure in old.values() if failure.name not in new]
    came = [failure for failure in new.values() if failure.name not in old]
    if new and not gone and not came and before.complete and now.complete:
        return "the same tests failed before"

    groups: dict[str, list[Failure]] = {}
    if now.complete and _covers(before, now) and not any(failure.stands_in for failure in gone):
        for failure in came:
            was_added = is_new(failure) if len(came) <= _MOST_LOOKED_UP else None
            groups.setdefault(_label(was_added, before, now), []).append(failure)
    if gone and before.complete and _covers(now, before) and not any(failure.stands_in for failure in came):
        groups["no longer failing" if _has_shrunk(before, now) else "newly fixed"] = gone
    return "; ".join(f"{label}: {listed(failures)}" for label, failures in groups.items())


def is_added_by(changes: Iterable[FileChange], failure: Failure, snapshots: Snapshots) -> bool:
    """Whether the changes put the test's name into the file where it failed."""
    files = {PurePath(place.path).name for place in failure.locations}
    name = re.compile(rb"(?<!\w)%s(?!\w)" % re.escape(own_name(failure).encode(errors="replace")))
    for change in changes:
        if not change.after or (files and PurePath(change.path).name not in files):
            continue
        earlier = snapshots.content(change.before) if change.before else b""
        if name.search(snapshots.content(change.after)) and not name.search(earlier):
            return True
    return False


def listed(failures: Iterable[Failure]) -> str:
    """The first few by name, without the file of a pytest id."""
    names = [failure.name for failure in failures]
    shown = [name.partition("::")[2] if ".py::" in name else name for name in names[:_NAMES_SHOWN]]
    more = len(names) - len(shown)
    return ", ".join(shown) + (f" and {more} more" if more else "")


def _label(is_new: bool | None, before: SuiteRun, now: SuiteRun) -> str:
    if is_new:
        return "new and failing"
    has_grown = before.tally and now.tally and now.tally.ran > before.tally.ran
    return "newly failing" if is_new is None and has_grown else "newly broken"


def _has_shrunk(before: SuiteRun, now: SuiteRun) -> bool:
    return bool(before.tally and now.tally and now.tally.ran < before.tally.ran and not before.filtered)


def _covers(run: SuiteRun, other: SuiteRun) -> bool:
    """Whether `run` reached a verdict on every test of `other`."""
    return (run.complete or run.passed) and (not run.filtered or run.command == other.command)
