"""A run as people read it: progress on stderr, the answer and the changed files on stdout."""

from collections.abc import Mapping

import click
from rich.console import Console
from rich.text import Text

from agent.context.checklist import current_step
from agent.core.clipping import clip
from agent.core.display import bill_line, counted, plain
from agent.core.outcome import Outcome
from agent.events import (
    Alert,
    Candidate,
    ChecklistChanged,
    Configured,
    Delegated,
    Delta,
    Event,
    Folded,
    Kind,
    Observation,
    Progress,
    Reply,
    RequestFailed,
    Result,
    ToolResult,
)

_LABELS = {"not_fixed": "Not fixed. ", "error": "Error: ", "provider_error": "Error: "}
_TESTS = {
    "passed": "The tests pass.",
    "known_failures": "Only tests that failed before still fail.",
}


class ProgressPrinter:
    """Prints a line on stderr for each event that a person would want to see."""

    def __init__(self) -> None:
        self._console = Console(stderr=True, soft_wrap=True)
        self._streaming = False

    def __call__(self, event: Event) -> None:
        if isinstance(event, Delta):
            # A log wants whole lines, and gets the model's words from the reply.
            if event.channel == "text" and self._console.is_terminal:
                self._console.print(Text(plain(event.text), "dim"), end="")
                self._streaming = True
            return
        if self._streaming:
            self._console.print()
            self._streaming = False
        if isinstance(event, Reply) and self._console.is_terminal:
            return
        if line := _describe(event):
            text, style = line
            self._console.print(Text(plain(text), style))


def _describe(event: Event) -> tuple[str, str] | None:
    """A line and its style."""
    match event:
        case Configured(reason=""):
            return f"Model {event.model.name}, policy {event.policy.name}", "dim"
        case Progress():
            return event.text, "dim"
        case ChecklistChanged() if (place := current_step(event.items)) is not None:
            return f"Step {place + 1} of {len(event.items)}: {event.items[place].text}", "bold"
        case Alert():
            return f"Warning: {event.text}", "yellow"
        case Reply() if event.calls and event.text.strip():
            return clip(event.text, 300), "dim"
        case ToolResult() if not event.outcome.closing_words:
            call = event.title
            size = f"{event.shown_tokens:,} tokens"
            return _marked(event.outcome, f"{call} ({size}){_gist(event.outcome)}")
        case Candidate(is_notable=True):
            return ("✓ " if event.verdict == "passed" else "· ") + clip(event.title, 200), ""
        case Observation():
            return _marked(event.outcome, _observed(event))
        case Folded():
            return _folded(event)
        case RequestFailed(retry_in=float(seconds)):
            return f"{event.reason} Retrying in {seconds:.1f} s.", "yellow"
        case Delegated(event=ToolResult() as inner) if line := _describe(inner):
            return f"    {line[0]}", "dim"
    return None


def _observed(event: Observation) -> str:
    outcome = event.outcome
    if event.source in ("checks", "diagnostics"):
        return f"check {outcome.text}" if outcome.ok else outcome.text
    return ("tests" if outcome.tests else event.source) + _gist(outcome)


def _folded(event: Folded) -> tuple[str, str] | None:
    if event.reason == "restart":
        return "The attempt was undone. Starting over.", "yellow"
    if event.state:
        return f"Folded ({event.reason}): {event.tokens_before:,} to {event.tokens_after:,} tokens", "dim"
    return None


def _marked(outcome: Outcome, text: str) -> tuple[str, str]:
    return (f"✓ {text}", "") if outcome.ok else (f"✗ {text}", "red")


def _gist(outcome: Outcome) -> str:
    if outcome.tests:
        code = outcome.tests.exit_code
        return ": " + (clip(outcome.tests.summary, 100) or ("timed out" if code is None else f"exit {code}"))
    return ": " + clip(outcome.text.partition("\n")[0], 120) if outcome.edits or not outcome.ok else ""


def print_summary(result: Result, line_counts: Mapping[str, tuple[int, int]], kind: Kind) -> None:
    if result.answer:
        click.echo(plain(result.answer) + ("\n" if line_counts else ""))
    for path, (added, removed) in line_counts.items():
        flag = "  (existing tests altered or removed: review them)" if path in result.altered_tests else ""
        click.echo(f"{plain(path)}  +{added} -{removed}{flag}")
    if kind == "fix" and not (result.exit_code or result.changed_files):
        # The answer may well describe an edit that was never made.
        click.echo("No file was changed.")
    console = Console(stderr=True, soft_wrap=True)
    if result.exit_code:
        label = _LABELS.get(result.status, "")
        console.print(Text(label + plain(result.reason), "red"))
        if result.turns:
            console.print(Text(f"To go on: agent {kind} --resume {result.session}", "dim"))
    elif result.status == "unverified":
        click.echo(f"Done, but unverified. {result.reason}")
    elif result.tests in _TESTS:
        click.echo(f"Done. {_TESTS[result.tests]}")
    console.print(Text(f"{counted(result.turns, 'turn')} · {bill_line(result.usage, result.cost)}", "dim"))
