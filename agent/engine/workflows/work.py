"""Reads from the journal what a check needs to know of the work: its words, its first run and its changes."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from agent.core.outcome import FileChange, SuiteRun
from agent.engine.changes import changes_in, current_task
from agent.engine.runtime import Runtime
from agent.events import Event, Observation, Result, UserMessage
from agent.testing.proof.edits import Edit, find_edits
from agent.testing.proof.scripts import Launch, follow
from agent.workspace.snapshots import net_changes

_ASSENT = re.compile(
    r"\W*(?:yes|yep|ok|okay|sure|agreed|go (?:ahead|on)|do (?:it|that)|proceed|carry)\b", re.I
)


@dataclass(frozen=True)
class Work:
    """What is up for judgement."""

    request: str
    """The user's words, with any proposal that they agreed to."""
    first_run: SuiteRun | None
    changes: tuple[FileChange, ...]
    edits: list[Edit]
    """The changes that have a part in the tests."""
    launch: Launch


def work_to_judge(runtime: Runtime) -> Work:
    """The current task. If a refused task left tests altered, a new message does not make that right."""
    events = runtime.recorder.events
    task = current_task(events)
    refused = _since_last_accepted(events)[: -len(task)]
    if first_run_in(refused, runtime):
        earlier_edits = _work_in(refused, runtime).edits
        if not all(edit.only_adds for edit in earlier_edits):
            return _work_in([*refused, *task], runtime)
    return _work_in(task, runtime)


def run_before_unaccepted_work(runtime: Runtime) -> SuiteRun | None:
    """What an unfinished task broke is no known failure."""
    return first_run_in(_since_last_accepted(runtime.recorder.events), runtime)


def unaccepted_changes(runtime: Runtime) -> tuple[FileChange, ...]:
    """Those of the current task, and of unfinished ones just before it."""
    return net_changes(changes_in(_since_last_accepted(runtime.recorder.events), with_uncertain=True))


def first_run_in(events: Sequence[Event], runtime: Runtime) -> SuiteRun | None:
    command = runtime.recorder.redact(runtime.suite.command or "")
    for event in events:
        if isinstance(event, Observation) and event.source == "opening":
            run = event.outcome.tests
            if run and run.command == command:
                return run
    return None


def _work_in(events: Sequence[Event], runtime: Runtime) -> Work:
    words = [event.text for event in events if isinstance(event, UserMessage)]
    if words and _ASSENT.match(words[0]):
        words += _proposal(runtime.recorder.events)
    first_run = first_run_in(events, runtime)
    changes = net_changes(changes_in(events, with_uncertain=True))
    launch = follow(runtime.suite.command or "", runtime.workspace.root)
    edits = find_edits(changes, runtime.workspace.snapshots, launch, first_run.failures if first_run else ())
    return Work("\n\n".join(words), first_run, changes, edits, launch)


def _proposal(events: Sequence[Event]) -> list[str]:
    """The previous message and the answer to it."""
    previous = current_task(events[: -len(current_task(events))])
    words = [event.text for event in previous if isinstance(event, UserMessage)]
    return words + [event.answer for event in previous if isinstance(event, Result)]


def _since_last_accepted(events: Sequence[Event]) -> Sequence[Event]:
    start = len(events) - len(current_task(events))
    while start:
        previous = current_task(events[:start])
        if any(isinstance(event, Result) and event.exit_code == 0 for event in previous):
            break
        start -= len(previous)
    return events[start:]
