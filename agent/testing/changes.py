"""What differs between two test runs. A test is only called fixed or broken if both runs can show it."""

from agent.core.outcome import SuiteRun

_NAMES_SHOWN = 3


def describe_changes(before: SuiteRun | None, now: SuiteRun) -> str:
    if before is None:
        return ""
    old, new = ({failure.name: failure for failure in run.failures} for run in (before, now))
    fixed = [name for name in old if name not in new] if before.complete and _covers(now, before) else []
    broken = [name for name in new if name not in old] if now.complete and _covers(before, now) else []
    if any(new[name].stands_in for name in new.keys() - old.keys()):
        fixed = []
    if any(old[name].stands_in for name in old.keys() - new.keys()):
        broken = []
    said = [
        _listed(label, names) for label, names in (("newly broken", broken), ("newly fixed", fixed)) if names
    ]
    if not said and new and old.keys() == new.keys() and before.complete and now.complete:
        return "the same tests failed before"
    return "; ".join(said)


def _covers(run: SuiteRun, other: SuiteRun) -> bool:
    """Whether `run` reached a verdict on every test of `other`."""
    return (run.complete or run.passed) and (not run.filtered or run.command == other.command)


def _listed(label: str, names: list[str]) -> str:
    more = len(names) - _NAMES_SHOWN
    shown = ", ".join(name.partition("::")[2] if ".py::" in name else name for name in names[:_NAMES_SHOWN])
    return f"{label}: {shown}" + (f" and {more} more" if more > 0 else "")
