"""The task state: what the runtime knows about the work, derived from events alone."""

import json
from collections import Counter
from dataclasses import dataclass, field

from agent.context.checklist import Checklist
from agent.context.code import CodeInView
from agent.core.clipping import clip
from agent.core.hints import hint
from agent.core.outcome import Code, Outcome, Part, join_parts
from agent.core.resources import phrases
from agent.events import (
    Event,
    FilesChanged,
    Notice,
    Observation,
    Outdated,
    Reply,
    Result,
    Summarised,
    ToolResult,
    UserMessage,
)

_SHORT_ANSWER = 400


@dataclass(frozen=True)
class Entry:
    """Some words for the task state, and the step at which they arose."""

    step: int
    text: str


@dataclass(frozen=True)
class Answer(Entry):
    """What the model told the user at the end of a message. `text` is the short form."""

    whole: str
    is_report: bool
    """It tells of changes that were made. Otherwise it may be a plan that is yet to be carried out."""


@dataclass
class StepRecord:
    """What one reply said and did, in a line."""

    number: int
    remark: str
    actions: list[str] = field(default_factory=list)
    handles: list[str] = field(default_factory=list)
    answer: str = ""

    def __str__(self) -> str:
        counts = Counter(self.actions)
        actions = [action if count == 1 else f"{action} ({count} times)" for action, count in counts.items()]
        return f"{self.number}. " + "; ".join(filter(None, [self.remark, *actions]))


@dataclass
class TaskState:
    """The facts that a fold draws on."""

    steps: list[StepRecord] = field(default_factory=lambda: [StepRecord(0, "")])
    """Step 0 is what came before the first reply."""
    requests: list[Entry] = field(default_factory=list)
    """The user's words, verbatim."""
    lasting: list[Entry] = field(default_factory=list)
    """What no fold may drop, in order: later requests, their answers, and instructions."""
    notes: list[Entry] = field(default_factory=list)
    next_steps: Entry | None = None
    checklist: Checklist = field(default_factory=Checklist, compare=False)
    """For people only."""
    summary: Entry | None = None
    failure: Entry | None = None
    files_read: dict[str, int] = field(default_factory=dict)
    files_changed: dict[str, int] = field(default_factory=dict)
    last_touched: dict[str, int] = field(default_factory=dict)
    code: CodeInView = field(default_factory=CodeInView)
    outdated: set[str] = field(default_factory=set)
    """Changed by someone else, and not read or written since."""
    open_request: str = ""
    opened_at: int = 0
    """The step after which the open request came."""

    @property
    def step(self) -> int:
        return len(self.steps) - 1

    def apply(self, event: Event) -> None:
        self.checklist.apply(event)
        match event:
            case UserMessage():
                self._hear(event)
            case Notice(lasting=True) if self.step:
                self.lasting.append(Entry(self.step, event.text))
            case Reply():
                self.steps.append(StepRecord(self.step + 1, clip(event.text, 200)))
                self._notice_mentions(event)
            case ToolResult():
                self._record(event.title, event)
            case Observation() if event.shown or event.outcome.tests:
                self._record(f"({event.source})", event)
            case FilesChanged(cause="command" | "tests" | "undo" | "restart") | Outdated():
                self._lose_sight(event)
            case Summarised():
                self.summary = Entry(self.step, event.text)
            case Result(status="done" | "unverified") if self.open_request:
                self._close_request(event)

    def _close_request(self, result: Result) -> None:
        is_report = bool(result.changed_files)
        wording = phrases("state")["done" if is_report else "answered"]
        request = clip(self.open_request, 120)
        whole = wording.format(request=request, answer=result.answer)
        short = whole
        if len(result.answer) > _SHORT_ANSWER:
            rest = hint("whole_output", handle=f"step-{self.step}").text
            short = wording.format(request=request, answer=f"{clip(result.answer, _SHORT_ANSWER)} ({rest})")
        self.lasting.append(Answer(self.step, short, whole, is_report))
        self.steps[-1].answer = result.answer
        self.steps[-1].remark = "(your answer)"
        self.open_request = ""
        # Steps that were noted while planning are for later messages.
        if is_report and self.next_steps and self.next_steps.step > self.opened_at:
            self.next_steps = None

    def _lose_sight(self, event: FilesChanged | Outdated) -> None:
        paths = event.paths if isinstance(event, Outdated) else [change.path for change in event.changes]
        for path in paths:
            self.code.forget(path)
            if isinstance(event, Outdated):
                self.outdated.add(path)
            elif event.cause != "tests":
                _touch(self.files_changed, path, self.step)

    def _hear(self, message: UserMessage) -> None:
        self.requests.append(Entry(self.step, message.text))
        if self.step:
            self.lasting.append(Entry(self.step, phrases("state")["request"].format(text=message.text)))
        if not message.steering:
            self.open_request = message.text
            self.opened_at = self.step

    def _notice_mentions(self, reply: Reply) -> None:
        """A file that the model names is still on its mind."""
        said = reply.text + json.dumps([call.arguments for call in reply.calls], ensure_ascii=False)
        for path in self.code.files:
            if path.rpartition("/")[2] in said:
                self.last_touched[path] = self.step

    def _record(self, action: str, event: ToolResult | Observation) -> None:
        outcome = event.outcome
        self.steps[-1].actions.append(action + _verdict(outcome))
        self.steps[-1].handles.append(event.handle)
        for edit in outcome.edits:
            _touch(self.files_changed, edit.path, self.step)
            self.last_touched[edit.path] = self.step
            self.outdated.discard(edit.path)
            for splice in edit.splices:
                self.code.edit(edit.path, splice, self.step)
        asked = _code_in(outcome.parts)
        self.code.read(asked, _code_in(event.shown), self.step)
        for code in asked:
            _touch(self.files_read, code.path, self.step)
            self.last_touched[code.path] = self.step
            self.outdated.discard(code.path)
        if isinstance(event, Observation) and event.source == "log":
            self.lasting.append(Entry(self.step, join_parts(event.shown[:1])))
        if outcome.tests and not outcome.tests.passed:
            prose = [part for part in event.shown if isinstance(part, str)]
            self.failure = Entry(self.step, join_parts(prose[:1])) if prose else self.failure
        elif outcome.tests and not outcome.tests.filtered:
            self.failure = None
        if outcome.note and outcome.note.finding:
            self.notes.append(Entry(self.step, outcome.note.finding))
        if outcome.note and outcome.note.next_steps:
            self.next_steps = Entry(self.step, outcome.note.next_steps)


def _verdict(outcome: Outcome) -> str:
    if outcome.tests:
        return " -> " + (clip(outcome.tests.summary, 80) or ("passed" if outcome.tests.passed else "failed"))
    return "" if outcome.ok else " -> failed"


def _code_in(parts: tuple[Part, ...]) -> list[Code]:
    return [part for part in parts if isinstance(part, Code)]


def _touch(files: dict[str, int], path: str, step: int) -> None:
    """Keeps the files in order of last use."""
    files.pop(path, None)
    files[path] = step
