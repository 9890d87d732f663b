"""How each event is drawn in the conversation, live or resumed. Widgets are made only when needed."""

import json
from functools import partial

from textual.content import Content
from textual.widget import Widget
from textual.widgets import Static

from agent import __version__
from agent.core.clipping import clip
from agent.core.display import counted, money
from agent.core.outcome import Outcome, join_parts
from agent.engine import Session
from agent.events import (
    Alert,
    Candidate,
    ClosingWords,
    Committed,
    Configured,
    Event,
    FilesChanged,
    Folded,
    Named,
    Notice,
    Observation,
    Reply,
    RequestFailed,
    Result,
    Reviewed,
    SessionStarted,
    ToolResult,
    UserMessage,
)
from agent.ledger.reports.figures import duration
from agent.ledger.reports.review import omissions, verdict
from agent.tui.text import ACCENT, BAD, GOOD, MUTED, WARNING, coloured, hunks, lines, short, shown, uncoloured
from agent.tui.widgets.answer import Answer
from agent.tui.widgets.conversation import Entry
from agent.tui.widgets.foldable import Foldable

_PREVIEW_LINES = 20
_LONG_MESSAGE = 2000
_TESTS = {"passed": "tests pass", "failed": "tests fail", "known_failures": "only known failures remain"}
_NEXT_STEPS = {
    "interrupted": "Say what to do instead, or /retry to go on.",
    "budget": "Raise it with /budget, then /retry.",
    "provider_error": "/retry tries again, and /model switches.",
    "loop": "Say what to try instead.",
}
_SEVERITY_STYLES = {"high": BAD, "medium": WARNING, "low": MUTED}
_PLAN = {
    "plan_on": "Plan mode: edits and commands are refused until you accept a plan. /plan leaves it.",
    "plan_off": "Plan mode is off.",
}


class Entries:
    """Turns one session's events, in order, into entries of the conversation."""

    def __init__(self, session: Session):
        self._load_output = session.load_output
        self._setup = ""

    def of(self, event: Event) -> list[Entry]:
        """A reply's text comes last."""
        match event:
            case SessionStarted(forked_from=None):
                return [partial(_welcome, event)]
            case UserMessage():
                return [partial(_message, event)]
            case Reply():
                return _reply(event)
            case ClosingWords():
                return [partial(Answer, event.text)]
            case ToolResult() if event.outcome.closing_words:
                return []
            case ToolResult() if event.traits.activity == "plan" and not event.shown_tokens:
                return []
            case ToolResult() | Observation():
                return [partial(self._result, event)]
            case Candidate(is_notable=True):
                return [partial(_candidate, event)]
            case Reviewed():
                return [partial(_review, event)]
            case Folded() if event.state:
                return [partial(_fold, event)]
        remark = self._remark(event)
        return [partial(Static, remark, classes="spaced")] if remark else []

    def _remark(self, event: Event) -> Content | None:
        match event:
            case Configured():
                before = self._setup
                self._setup = f"{event.model.name}, policy {event.policy.name}"
                return shown(f"Now {self._setup}.", MUTED) if before not in ("", self._setup) else None
            case SessionStarted():
                return shown(f"Session {event.session}, forked from {event.forked_from}.", ACCENT)
            case Named():
                return shown(f"Named {event.name}.", MUTED)
            case Alert():
                return shown(event.text, WARNING)
            case RequestFailed(retry_in=float(seconds)):
                return shown(f"{event.reason} Retrying in {seconds:.1f} s.", WARNING)
            case Notice() if event.topic in _PLAN:
                return shown(_PLAN[event.topic], ACCENT)
            case FilesChanged(cause="command" | "undo") if event.changes:
                paths = clip(", ".join(change.path for change in event.changes), 300)
                verb = "Restored" if event.cause == "undo" else "The command changed"
                return shown(f"{verb} {paths}", MUTED)
            case Committed():
                return shown(f"Committed {event.commit[:10]} ", GOOD) + shown(event.subject)
            case Result():
                return _result_line(event)
        return None

    def _result(self, event: ToolResult | Observation) -> Widget:
        outcome = event.outcome
        name, _, rest = label(event).partition(" ")
        mark = shown("✓ ", GOOD) if outcome.ok else shown("✗ ", BAD)
        title = Content.assemble(mark, shown(name, "bold"), shown(f" {rest}".rstrip()), _gist(outcome))
        size = f"{short(event.raw_tokens)} → {short(event.shown_tokens)} tok" if event.shown else "not sent"
        if outcome.images:
            size = counted(len(outcome.images), "image")

        def full() -> str:
            return uncoloured(self._load_output(event.handle) or "(no longer stored)")

        return Foldable(title, partial(_as_sent, event), size, _preview(event), full)


def _welcome(event: SessionStarted) -> Widget:
    place = event.repository.rpartition("/")[2]
    return Static(shown("Farthing", "bold") + shown(f" {__version__} in {place} · /help lists keys", MUTED))


def _message(event: UserMessage) -> Widget:
    head = "\n".join(event.text[:_LONG_MESSAGE].split("\n")[:_PREVIEW_LINES])
    if head != event.text:
        title = shown(clip(head, 200))
        size = counted(event.text.count("\n") + 1, "line")
        return Foldable(title, lambda: shown(head), size, full=lambda: event.text).add_class("user")
    notes = []
    if event.steering:
        notes.append("steering")
    if event.images:
        notes.append(counted(len(event.images), "image"))
    return Static(shown(event.text) + shown("".join(f"  ({note})" for note in notes), MUTED), classes="user")


def _reply(event: Reply) -> list[Entry]:
    entries: list[Entry] = []
    if event.reasoning.strip():
        entries.append(partial(_reasoning, event.reasoning))
    if event.text.strip():
        entries.append(partial(Answer, event.text))
    return entries


def _reasoning(text: str) -> Widget:
    style = f"italic {MUTED}"
    return Foldable(shown("∴ Reasoning", style), lambda: shown(text.strip(), style))


def _candidate(event: Candidate) -> Widget:
    mark = shown("✓ ", GOOD) if event.verdict == "passed" else shown("· ", MUTED)
    title = mark + shown(clip(event.title, 200))
    return Foldable(title, lambda: lines(coloured(hunks(event.diff)), shown(event.reply, MUTED)))


def _review(event: Reviewed) -> Widget:
    rows = [shown(f"Review of {event.title}", "bold")]
    for number, finding in enumerate(event.findings, 1):
        severity = shown(finding.severity, _SEVERITY_STYLES[finding.severity])
        place = shown(f"{number}. ") + shown(finding.place, ACCENT) + shown("  ") + severity
        rows += [Content(), place, shown(finding.text)]
    rows += [Content(), *(shown(omission, WARNING) for omission in omissions(event))]
    rows.append(shown(verdict(event), BAD if event.problem else ""))
    return Static(lines(*rows), classes="spaced")


def _fold(event: Folded) -> Widget:
    title = shown(f"▼ Folded steps up to {event.through_step} ({event.reason.replace('_', ' ')})", ACCENT)
    size = f"{short(event.tokens_before)} → {short(event.tokens_after)} tok"
    return Foldable(title, lambda: shown(join_parts(event.state), MUTED), size)


def label(event: ToolResult | Observation) -> str:
    if isinstance(event, ToolResult):
        return event.title
    if event.source in ("mention", "command"):
        heading = clip(str(event.outcome.parts[0]), 200)
        return heading.removesuffix(":") if event.source == "mention" else f"! {heading.partition(': ')[2]}"
    if event.source == "checks" and event.outcome.ok:
        return f"check {event.outcome.text}"
    return f"check {event.outcome.tests.command}" if event.outcome.tests else event.source


def _gist(outcome: Outcome) -> Content:
    if outcome.edits:
        signs = [line[:1] for edit in outcome.edits for line in hunks(edit.diff)]
        return shown(f"  +{signs.count('+')}", GOOD) + shown(f" -{signs.count('-')}", BAD)
    if outcome.tests and outcome.tests.summary:
        return shown(f"  {clip(outcome.tests.summary, 100)}", GOOD if outcome.ok else BAD)
    return Content()


def _preview(event: ToolResult | Observation) -> Content | None:
    outcome = event.outcome
    if outcome.edits:
        rows = []
        for edit in outcome.edits:
            if len(outcome.edits) > 1:
                rows.append(f" {edit.path}")
            rows += hunks(edit.diff)
        diff = _leading(rows, coloured(rows[:_PREVIEW_LINES]))
        # The first part says what landed, and the next why the rest did not.
        return diff if outcome.ok else lines(diff, shown(clip(join_parts(outcome.parts[1:2]), 300), BAD))
    if isinstance(event, Observation) and event.source == "command":
        rows = join_parts(outcome.parts[1:]).split("\n")
        return _leading(rows, shown("\n".join(rows[:_PREVIEW_LINES])))
    if isinstance(event, Observation) and event.source in ("checks", "diagnostics") and not outcome.ok:
        rows = outcome.text.split("\n")
        return _leading(rows, shown("\n".join(rows[:_PREVIEW_LINES]), BAD))
    if not outcome.ok and not outcome.tests:
        return shown(clip(outcome.text.partition("\n")[0], 300), BAD)
    return None


def _leading(rows: list[str], head: Content) -> Content:
    rest = len(rows) - _PREVIEW_LINES
    return lines(head, shown(f"… {counted(rest, 'more line')}", MUTED)) if rest > 0 else head


def _as_sent(event: ToolResult | Observation) -> Content:
    rows = [coloured(hunks(edit.diff)) for edit in event.outcome.edits]
    if isinstance(event, ToolResult) and not rows:
        rows.append(shown(clip(json.dumps(event.call.arguments, ensure_ascii=False), 2000), MUTED))
    if not event.shown:
        return lines(*rows, shown("Not sent to the model:", ACCENT), shown(event.outcome.text))
    return lines(*rows, shown("The model saw:", ACCENT), shown(join_parts(event.shown)))


def _result_line(result: Result) -> Content:
    facts = [
        f"{counted(len(result.changed_files), 'file') if result.changed_files else 'no file'} changed",
        _TESTS.get(result.tests, "not tested" if result.changed_files else ""),
        counted(result.turns, "turn"),
        f"{'~' if result.usage.estimated else ''}{short(result.usage.total_tokens)} tokens",
        "" if result.cost is None else money(result.cost),
        duration(result.seconds),
    ]
    rows = [shown("  " + " · ".join(filter(None, facts)), MUTED)] if result.turns else []
    if result.altered_tests:
        rows.insert(0, shown(f"Existing tests were altered: {', '.join(result.altered_tests)}", WARNING))
    if result.exit_code:
        problem = shown(result.reason, WARNING if result.status == "interrupted" else BAD)
        rows.insert(0, problem + shown(f" {_NEXT_STEPS.get(result.status, '')}"))
    return lines(*rows)
