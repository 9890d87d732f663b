"""A session's events as the updates that an editor shows."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from acp import schema

from agent.context.checklist import current_step
from agent.core.errors import ToolError
from agent.core.outcome import Outcome
from agent.core.traits import Activity
from agent.events import (
    Alert,
    Billed,
    CallStarted,
    ChecklistChanged,
    ClosingWords,
    Configured,
    Delegated,
    Delta,
    Event,
    Named,
    Observation,
    Reply,
    RequestFailed,
    Reviewed,
    ToolResult,
    UserMessage,
)
from agent.ledger.reports.review import review_markdown
from agent.permissions.requests import ApprovalRequest, RunCommand
from agent.tools.editing.unified import read_diff

Update = (
    schema.UserMessageChunk
    | schema.AgentMessageChunk
    | schema.AgentThoughtChunk
    | schema.ToolCallStart
    | schema.ToolCallProgress
    | schema.AvailableCommandsUpdate
    | schema.SessionInfoUpdate
    | schema.UsageUpdate
    | schema.AgentPlanUpdate
)
_KINDS: dict[Activity, schema.ToolKind] = {
    "read": "read",
    "page": "read",
    "lookup": "search",
    "search": "search",
    "edit": "edit",
    "test": "execute",
    "command": "execute",
    "note": "think",
    "fetch": "fetch",
}


def remark(text: str) -> schema.AgentMessageChunk:
    """The runtime's own words, in a paragraph of their own."""
    return schema.AgentMessageChunk(content=_text(f"\n\n{text}\n\n"))


class Translator:
    """Follows one session, and remembers which calls are open and what has been streamed."""

    def __init__(self, root: Path):
        self._root = root
        self._running: dict[str, CallStarted] = {}
        self._checks = 0
        self._window: int | None = None
        self._cost: float | None = 0.0
        self._streamed: set[str] = set()

    def history(self, event: Event) -> Iterator[Update]:
        """As `live`, with what the editor itself had shown."""
        if isinstance(event, UserMessage):
            yield schema.UserMessageChunk(content=_text(event.text))
        yield from self.live(event)

    def live(self, event: Event) -> Iterator[Update]:
        match event:
            case Delta() | Reply():
                yield from self._speech(event)
            case ClosingWords():
                yield schema.AgentMessageChunk(content=_text(event.text))
            case CallStarted():
                self._running[event.call.id] = event
                yield schema.ToolCallStart(**self._about(event), status="in_progress")
            case ToolResult() if event.call.id in self._running:
                del self._running[event.call.id]
                yield schema.ToolCallProgress(tool_call_id=event.call.id, **self._ending(event.outcome))
            case Observation(source="check" | "checks" | "diagnostics"):
                yield schema.ToolCallStart(**self._about_check(), **self._ending(event.outcome))
                self._checks += 1
            case Configured():
                self._window = event.model.context_window
            case Billed() | Delegated(event=Billed()):
                yield from self._usage(event)
            case _:
                yield from _announcements(event)

    def proposal(self, request: ApprovalRequest) -> schema.ToolCallUpdate:
        # The runtime's own test run is no call of the model's.
        about = self._about(self._running[request.call.id]) if request.call else self._about_check()
        diffs = self._diffs(request.detail) if request.effect == "write" else []
        content = diffs or [_verbatim(request.detail)]
        if isinstance(request.action, RunCommand) and request.action.manner:
            about["title"] = f"Run {request.action.manner}: {request.detail:.100}"
        return schema.ToolCallUpdate(**about, status="pending", content=content)

    def _speech(self, event: Delta | Reply) -> Iterator[Update]:
        if isinstance(event, Delta):
            self._streamed.add(event.channel)
            pieces = {event.channel: event.text}
        else:
            pieces = {"reasoning": event.reasoning, "text": event.text}
            pieces = {channel: text for channel, text in pieces.items() if channel not in self._streamed}
            self._streamed.clear()
        if reasoning := pieces.get("reasoning"):
            yield schema.AgentThoughtChunk(content=_text(reasoning))
        if text := pieces.get("text"):
            yield schema.AgentMessageChunk(content=_text(text))

    def _usage(self, event: Billed | Delegated) -> Iterator[Update]:
        bill = event.event if isinstance(event, Delegated) else event
        assert isinstance(bill, Billed)
        self._cost = None if self._cost is None or bill.cost is None else self._cost + bill.cost
        if self._window and bill is event:
            cost = None if self._cost is None else schema.Cost(amount=self._cost, currency="USD")
            yield schema.UsageUpdate(used=bill.usage.total_tokens, size=self._window, cost=cost)

    def _about(self, started: CallStarted) -> dict[str, Any]:
        call = started.call
        path = call.arguments.get("path")
        return {
            "tool_call_id": call.id,
            "title": started.title,
            "kind": _KINDS.get(started.traits.activity, "other"),
            "raw_input": call.arguments,
            "locations": [schema.ToolCallLocation(path=str(self._root / str(path)))] if path else [],
        }

    def _about_check(self) -> dict[str, Any]:
        return {
            "tool_call_id": f"farthing-check-{self._checks}",
            "title": "Check the work",
            "kind": "execute",
        }

    def _ending(self, outcome: Outcome) -> dict[str, Any]:
        diffs = [diff for edit in outcome.edits for diff in self._diffs(edit.diff)]
        return {
            "status": "completed" if outcome.ok else "failed",
            "content": [*diffs, _verbatim(outcome.text), *map(_image, outcome.images)],
        }

    def _diffs(self, patch: str) -> list[Any]:
        """One for each hunk, which the journal can also give when a session is loaded."""
        try:
            hunks = read_diff(patch, "", lambda name: (self._root / name).exists())
        except ToolError:
            return []
        return [
            schema.FileEditToolCallContent(
                path=str(self._root / hunk.path),
                old_text=None if hunk.creates else hunk.old,
                new_text=hunk.new,
            )
            for hunk in hunks
        ]


def _announcements(event: Event) -> Iterator[Update]:
    """The updates that depend on no earlier event."""
    match event:
        case ChecklistChanged():
            yield _plan(event)
        case Reviewed():
            yield remark(review_markdown(event))
        case Named():
            yield schema.SessionInfoUpdate(title=event.name)
        case Alert():
            yield remark(f"Warning: {event.text}")
        case RequestFailed(retry_in=float(seconds)):
            yield remark(f"{event.reason} Retrying in {seconds:.1f} s.")


def _plan(checklist: ChecklistChanged) -> schema.AgentPlanUpdate:
    current = current_step(checklist.items)
    entries = []
    for place, item in enumerate(checklist.items):
        status: schema.PlanEntryStatus = "in_progress" if place == current else "pending"
        if item.done:
            status = "completed"
        entries.append(schema.PlanEntry(content=_text(item.text).text, priority="medium", status=status))
    return schema.AgentPlanUpdate(entries=entries)


def _image(url: str) -> schema.ContentToolCallContent:
    mime_type, _, data = url.removeprefix("data:").partition(";base64,")
    return schema.ContentToolCallContent(content=schema.ImageContentBlock(data=data, mime_type=mime_type))


def _text(text: str) -> schema.TextContentBlock:
    return schema.TextContentBlock(text=text.encode(errors="replace").decode())


def _verbatim(text: str) -> schema.ContentToolCallContent:
    """Editors render Markdown, in which indented text is shown as it is, whatever it holds."""
    return schema.ContentToolCallContent(
        content=_text("\n".join(f"    {line}" for line in text.splitlines()))
    )
