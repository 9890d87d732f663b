"""The conversation as the model sees it, built up one event at a time.

A live run, a resumed run and a replay all feed this class, so they cannot disagree about a request.
"""

from collections.abc import Callable, Iterable
from itertools import accumulate

from agent.context.blocks import Block, schema_tokens, system_messages
from agent.context.messages import Message, Request
from agent.context.pricing import Calibration
from agent.context.rewinding import before_message
from agent.context.state import TaskState
from agent.core.accounting import Usage
from agent.core.outcome import Code
from agent.core.policy import Policy
from agent.events import (
    Billed,
    Call,
    Configured,
    Event,
    Folded,
    Notice,
    Observation,
    Reply,
    Rewound,
    ToolResult,
    UserMessage,
)

# Anthropic looks back 20 content blocks from a mark, and a call with its result makes two.
_LOOK_BACK_MESSAGES = 8


class Transcript:
    """Takes events in order, and gives the next request."""

    configured: Configured
    policy: Policy
    """The configured policy, scaled to the model's window."""

    def __init__(self, events: Iterable[Event] = ()) -> None:
        self.call_ids: set[str] = set()
        """Those of stretches that a rewind dropped too, so that an id names one call in the journal."""
        self._start_from(events)

    def _start_from(self, events: Iterable[Event]) -> None:
        self.events: list[Event] = []
        """The events that stand: all but those that a rewind dropped."""
        self.state = TaskState()
        self.calibration = Calibration()
        self.opening = Block(0)
        self.layers: list[Block] = []
        """Up to the newest layer of state, with any steps that folds have left standing before it."""
        self.steps: list[Block] = []
        self.native_callers: set[str] = set()
        """The models that have made a native call in this session."""
        self._model = ""
        self._last_usage: Usage | None = None
        self._system: list[Message] = []
        self._schema_tokens = 0
        for event in events:
            self.apply(event)

    def apply(self, event: Event) -> None:
        if isinstance(event, Rewound):
            self._start_from(before_message(self.events, event.message))
            return
        self.events.append(event)
        self.state.apply(event)
        match event:
            case Configured():
                self._configure(event)
            case Billed():
                self.calibration.learn(event)
                self._last_usage = event.usage
            case Reply():
                self.steps.append(Block(self.state.step, event, origin=self._model, usage=self._last_usage))
                self.call_ids.update(call.id for call in event.calls)
                if event.native_calls:
                    self.native_callers.add(self._model)
            case Observation(shown=()):
                pass
            case ToolResult() | UserMessage() | Notice() | Observation():
                self.newest.add(event)
            case Folded():
                self._fold(event)

    @property
    def blocks(self) -> list[Block]:
        return [*self.layers, *self.steps]

    @property
    def newest(self) -> Block:
        return (self.steps or self.layers or [self.opening])[-1]

    def unanswered_calls(self) -> list[Call]:
        block = self.newest
        answered = {result.call.id for result in block.results}
        calls = block.lead.calls if isinstance(block.lead, Reply) else ()
        return [call for call in calls if call.id not in answered]

    def request(self) -> Request:
        return self.render(self.opening, self.layers, self.steps)

    def render(self, opening: Block, layers: list[Block], steps: list[Block]) -> Request:
        model = self.configured.model
        as_text = model.tool_calls == "text"
        groups = [self._system, *(block.messages(model) for block in (opening, *layers, *steps))]
        ends = [length - 1 for length in accumulate(map(len, groups))]
        # Besides the end, mark each prefix that a fold can leave standing.
        spare = ends[-2] if len(groups[-1]) > _LOOK_BACK_MESSAGES else ends[0]
        marks = {spare, ends[max(len(layers), 1)], ends[1 + len(layers)], ends[-1]} - {-1}
        return Request(
            tuple(message for group in groups for message in group),
            () if as_text else self.configured.tools,
            0 if as_text else self._schema_tokens,
            tuple(sorted(marks)),
        )

    def block_tokens(self, block: Block) -> int:
        return sum(message.tokens for message in block.messages(self.configured.model))

    def after(self, fold: Folded) -> tuple[Block, list[Block], list[Block]]:
        """The opening, layers and steps that a fold would leave."""
        steps = [block.without_thinking() for block in self.steps if block.step > fold.through_step]
        if not fold.state:
            return self.opening, [block.without_thinking() for block in self.layers], steps
        layers = [*self.blocks[: fold.blocks_kept], Block(fold.through_step, fold)]
        return self.opening if fold.blocks_kept else self.opening.only_lasting(), layers, steps

    def covered(self, blocks_kept: int) -> int:
        """The last step that the first `blocks_kept` blocks stand for; -1 if there are none."""
        return self.blocks[blocks_kept - 1].step if blocks_kept else -1

    def dropped_by(self, blocks_kept: int, through_step: int) -> Callable[[int], bool]:
        covered = self.covered(blocks_kept)
        return lambda step: covered < step <= through_step

    def _configure(self, event: Configured) -> None:
        if event.model.name != self._model:
            self.calibration = Calibration()
        self.configured = event
        self._model = event.model.name
        self.policy = event.policy.scaled_to(event.model.context_window)
        self._system = system_messages(event)
        self._schema_tokens = schema_tokens(event.tools)

    def _fold(self, fold: Folded) -> None:
        if fold.state:
            kept = [part for part in fold.state if isinstance(part, Code)]
            dropped = self.dropped_by(fold.blocks_kept, fold.through_step)
            self.state.code.fold(dropped, kept, fold.through_step)
        elif fold.reason == "restart":
            self.state.code.fold(lambda step: step > 0, (), 0)
        self.opening, self.layers, self.steps = self.after(fold)
