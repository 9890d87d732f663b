"""Everything that happens in a session.

A session is an append-only journal of these events, and front ends subscribe to the same stream.
Stored sessions must open in every later release: add fields only with defaults, and rename nothing.
"""

from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal

from agent.core.accounting import Discount, Offers, Prices, Split, Usage
from agent.core.findings import ReviewFinding
from agent.core.outcome import FileChange, FileMove, Head, Outcome, Part
from agent.core.policy import Policy
from agent.core.traits import Effect as Effect
from agent.core.traits import Traits

Purpose = Literal["step", "summary", "lost", "candidate"]
Verdict = Literal["passed", "improved", "failed", "refused", "unparsable", "unchanged", "repeated", "no_code"]
Kind = Literal["fix", "ask", "chat", "explore", "review"]
Status = Literal[
    "done", "unverified", "not_fixed", "error", "budget", "loop", "provider_error", "interrupted"
]
FoldReason = Literal[
    "price",
    "policy",
    "threshold",
    "window",
    "overflow",
    "cache_expired",
    "reconfigured",
    "requested",
    "restart",
]
HOOK_TOPIC = "hook"
"""That of every notice which holds a hook's words."""
EXIT_CODES: dict[Status, int] = {
    "done": 0,
    "unverified": 0,
    "not_fixed": 1,
    "error": 2,
    "budget": 3,
    "loop": 3,
    "provider_error": 4,
    "interrupted": 130,
}


@dataclass(frozen=True)
class ModelProfile:
    """What is known about a model before it is called."""

    name: str
    context_window: int | None = None
    max_output_tokens: int | None = None
    prices: Prices | None = None
    tool_calls: Literal["native", "text"] = "native"
    cache_marks: bool = False
    """The provider caches only up to marks that the request places."""
    cache_seconds: int | None = None
    """How long an unused prefix stays cached, where the provider says."""
    vision: bool = False
    sampling: dict[str, Any] = field(default_factory=dict)
    offers: Offers = field(default=Offers(), compare=False)
    """They shape no request, so a change in them alone is no change of configuration."""
    listed_with_tools: bool = field(default=False, compare=False)
    """The catalogue says that it makes native calls."""


@dataclass(frozen=True)
class Call:
    """One use of a tool that the model asks for."""

    id: str
    name: str
    arguments: dict[str, Any]
    problem: str = ""
    """Why the call cannot run, such as arguments that were cut off. They are then empty."""
    extras: dict[str, Any] = field(default_factory=dict)
    """Provider fields that must go back with the call."""


@dataclass(frozen=True)
class Event:
    """Something that happened. `type` names it in the journal and in JSON."""

    type: ClassVar[str]
    journaled: ClassVar[bool] = True


@dataclass(frozen=True)
class SessionStarted(Event):
    """The first event of every session. A sub-agent's names the session that started it."""

    type = "session"
    session: str
    repository: str
    kind: Kind
    parent: str | None = None
    forked_from: str | None = None
    inherited: int = 0
    """How many events of that session's history come before this one. They are stored only there."""


@dataclass(frozen=True)
class Configured(Event):
    """The fixed prefix, and all else that requests depend on. Repeated when any of it changes."""

    type = "configured"
    model: ModelProfile
    policy: Policy
    system: str
    tools: tuple[dict[str, Any], ...]
    """Function schemas: name, description, parameters."""
    kind: Kind = "fix"
    reason: str = ""
    hidden_tool_tokens: int = 0
    """What the spare tools would have added to each request."""


@dataclass(frozen=True)
class Pinned(Event):
    """Settings that were given for this session alone, and that hold when it is resumed."""

    type = "pinned"
    settings: dict[str, Any]


@dataclass(frozen=True)
class UserMessage(Event):
    """What the user wrote."""

    type = "user"
    text: str
    steering: bool = False
    """Sent while the agent was at work, so it amends the task and starts no new one."""
    images: tuple[str, ...] = ()
    """As data URLs."""


@dataclass(frozen=True)
class Observation(Event):
    """What the runtime found out unasked: the first test run, a build log, the check after the work."""

    type = "observation"
    source: Literal[
        "opening", "related", "log", "check", "checks", "diagnostics", "mention", "command", "candidate"
    ]
    outcome: Outcome
    shown: tuple[Part, ...] = ()
    """What the model is sent, if anything."""
    handle: str = ""
    raw_tokens: int = 0
    shown_tokens: int = 0


@dataclass(frozen=True)
class Notice(Event):
    """A few words from the runtime to the model. They join the newest message and stay there."""

    type = "notice"
    topic: str
    text: str
    lasting: bool = False
    """Kept verbatim through folds, as instructions are."""


@dataclass(frozen=True)
class Billed(Event):
    """One request that the provider may charge for. Recorded before its reply is read."""

    type = "usage"
    turn: int
    model: str
    usage: Usage
    cost: float | None
    split: Split
    prices: Prices | None = None
    reusable_tokens: int = 0
    """How much of `split.total` repeats the start of the request before."""
    purpose: Purpose = "step"
    """A lost request broke off or was interrupted. It has no reply, but the provider may charge for it."""
    seconds: float = 0.0
    discounts: tuple[Discount, ...] = ()
    """Why `prices` are not the model's standard ones."""
    cost_reported: bool = False
    """The cost is the provider's own figure, not worked out from `prices`."""


@dataclass(frozen=True)
class RequestFailed(Event):
    """A request that got no answer. With `retry_in`, it is sent again after that many seconds."""

    type = "request_failed"
    turn: int
    reason: str
    retry_in: float | None = None


@dataclass(frozen=True)
class Reply(Event):
    """What the model said and called in one turn."""

    type = "reply"
    turn: int
    text: str
    calls: tuple[Call, ...] = ()
    reasoning: str = ""
    extras: dict[str, Any] = field(default_factory=dict)
    """Provider fields that must go back unchanged, such as thinking blocks."""
    cut_short: bool = False
    native_calls: bool = False
    """The calls came in the provider's own field for them, and were not read out of the text."""


@dataclass(frozen=True)
class CallStarted(Event):
    """A call is about to run."""

    type = "tool_call"
    call: Call
    effect: Effect
    plan: str | None = None
    """The id of the plan that this is a step of."""
    traits: Traits = field(default_factory=Traits)

    @property
    def title(self) -> str:
        return self.traits.title(self.call.name, self.call.arguments)


@dataclass(frozen=True)
class ToolResult(Event):
    """The one result of a call. A plan's steps each have one too, and together make up the plan's."""

    type = "tool_result"
    call: Call
    outcome: Outcome
    """As the tool gave it, less the raw output, which is stored under `handle`."""
    shown: tuple[Part, ...] = ()
    """What the model is sent: capped, and without lines that it can already see."""
    handle: str = ""
    raw_tokens: int = 0
    shown_tokens: int = 0
    repeated_tokens: int = 0
    """Left out because the model could already see them."""
    reread: bool = False
    """Mostly lines that the model had been shown, and that a fold dropped."""
    plan: str | None = None
    seconds: float = 0.0
    traits: Traits = field(default_factory=Traits)

    @property
    def title(self) -> str:
        return self.traits.title(self.call.name, self.call.arguments)


@dataclass(frozen=True)
class Candidate(Event):
    """A fix that was proposed, and what became of it. It has changed no file of the user's."""

    type = "candidate"
    number: int
    verdict: Verdict
    place: str
    """The code that the model was asked about."""
    detail: str
    reply: str
    diff: str
    mechanical: bool = False
    """A rule made it, and no model. These are numbered apart."""

    @property
    def is_notable(self) -> bool:
        """Mechanical misses come by the dozen."""
        return self.verdict == "passed" or not self.mechanical

    @property
    def title(self) -> str:
        name = "mechanical candidate" if self.mechanical else "candidate"
        title = f"{name} {self.number} ({self.place}): {self.verdict.replace('_', ' ')}"
        return f"{title} · {self.detail}" if self.detail else title


@dataclass(frozen=True)
class ClosingWords(Event):
    """An answer that came with the last edits, and was held back until the work had passed its check."""

    type = "closing_words"
    text: str


@dataclass(frozen=True)
class FilesChanged(Event):
    """What one call, undo or restart did to the files."""

    type = "files_changed"
    changes: tuple[FileChange, ...]
    """The agent's own."""
    cause: Literal["edit", "command", "tests", "undo", "restart"]
    """`tests` is found only in journals of release 0.1.0. A test run's changes are no part of the work."""
    uncertain: tuple[FileChange, ...] = ()
    """Made during a command, by it or by someone else."""
    others: tuple[str, ...] = ()
    """Files that someone else changed during a command."""
    moves: tuple[FileMove, ...] = ()
    left_out: tuple[str, ...] = ()
    """Files that a command changed, and that no snapshot holds."""
    head: Head | None = None
    """Before the changes."""
    redo: bool | None = None
    """For an undo: whether it brought the agent's changes back."""

    @property
    def has_work(self) -> bool:
        return bool(self.changes or self.uncertain or self.moves or self.left_out)


@dataclass(frozen=True)
class Checkpoint(Event):
    """Files are about to change: with no `paths`, any of them. After a crash, this tells what landed."""

    type = "checkpoint"
    snapshot: str
    """Empty where the changes are known beforehand."""
    paths: tuple[str, ...]
    intended: FilesChanged | None = None
    head: Head | None = None


@dataclass(frozen=True)
class Outdated(Event):
    """Someone else has changed these files since the model saw them."""

    type = "outdated"
    paths: tuple[str, ...]


@dataclass(frozen=True)
class Reviewed(Event):
    """The end of a review. Its requests are those of sub-agents."""

    type = "review"
    title: str
    """What was reviewed, such as "the uncommitted changes"."""
    findings: tuple[ReviewFinding, ...] = ()
    files: tuple[str, ...] = ()
    """Those that were reviewed whole."""
    not_reviewed: dict[str, str] = field(default_factory=dict)
    """Why each of the other changed files was not."""
    parts: int = 0
    problem: str = ""
    """Why the review stopped early, if it did."""


@dataclass(frozen=True)
class Rewound(Event):
    """The conversation goes back to just before a message. What came since stays in the journal."""

    type = "rewound"
    message: int
    """From 1, among the user's messages that no earlier rewind has dropped."""


@dataclass(frozen=True)
class Named(Event):
    """The user gave the session a name, in place of any earlier one."""

    type = "named"
    name: str


@dataclass(frozen=True)
class Committed(Event):
    """The agent's changes so far went into this commit of the user's repository."""

    type = "committed"
    commit: str
    subject: str


@dataclass(frozen=True)
class Summarised(Event):
    """The model's own summary of the work so far, for the next fold."""

    type = "summary"
    text: str


@dataclass(frozen=True)
class Folded(Event):
    """Old steps give way to a layer of task state, which follows the first `blocks_kept` layers and steps.

    Those stay as they are, and so stay cached.
    """

    type = "fold"
    reason: FoldReason
    through_step: int
    blocks_kept: int
    state: tuple[Part, ...]
    tokens_before: int = 0
    tokens_after: int = 0


@dataclass(frozen=True)
class Alert(Event):
    """For the person, not the model."""

    type = "warning"
    text: str


@dataclass(frozen=True)
class Result(Event):
    """The end of a run: the work on one message from the user. Sub-agents' spending is included."""

    type = "result"
    status: Status
    session: str | None
    usage: Usage = field(default_factory=Usage)
    cost: float | None = None
    changed_files: tuple[str, ...] = ()
    reason: str = ""
    answer: str = ""
    tests: Literal["passed", "failed", "known_failures", "not_run"] = "not_run"
    altered_tests: tuple[str, ...] = ()
    """Tests, their settings and their scripts, where a change did more than add a test."""
    turns: int = 0
    tool_calls: int = 0
    seconds: float = 0.0
    uncertain_files: tuple[str, ...] = ()
    """Changed during a command, by it or by someone else. They are neither undone nor committed."""

    @property
    def exit_code(self) -> int:
        return EXIT_CODES[self.status]


@dataclass(frozen=True)
class Delta(Event):
    """A piece of a reply, or of a running command's output, as it arrives."""

    type = "delta"
    journaled = False
    channel: Literal["text", "reasoning", "output"]
    text: str


@dataclass(frozen=True)
class Progress(Event):
    """What the runtime is waiting for."""

    type = "progress"
    journaled = False
    text: str


@dataclass(frozen=True)
class ChecklistItem:
    """One step of long work."""

    text: str
    done: bool = False


@dataclass(frozen=True)
class ChecklistChanged(Event):
    """The whole list of steps, which is empty once the work is done. It follows from other events."""

    type = "checklist"
    journaled = False
    items: tuple[ChecklistItem, ...]


@dataclass(frozen=True)
class Delegated(Event):
    """An event of a sub-agent, whose journal is its own."""

    type = "delegated"
    journaled = False
    session: str
    event: Event
