"""Follows a session event by event, and books each billed token to what it was spent on.

It needs no database, so a live session can feed it too.
"""

from collections.abc import Iterable, Iterator
from datetime import datetime
from itertools import zip_longest

from agent.context.messages import Request
from agent.context.transcript import Transcript
from agent.events import (
    HOOK_TOPIC,
    Billed,
    CallStarted,
    ClosingWords,
    Effect,
    Event,
    FilesChanged,
    Folded,
    Observation,
    Reply,
    SessionStarted,
    ToolResult,
    UserMessage,
)
from agent.ledger.analysis.billing import output_share, provider_counts, share_prompt
from agent.ledger.analysis.records import PROMPT_PARTS, RequestRecord, ResultRecord
from agent.ledger.spend import Spend, apportion

# Of a prompt: its part (as "part:source" where the source has a line of its own),
# our count of it, and the result that it shows.
_Stretch = tuple[str, int, ResultRecord | None]
_INSTRUCTIONS = "instructions"


class Attribution:
    """What each request, each result and each part of the prompt has cost so far."""

    def __init__(self, events: Iterable[Event] = ()) -> None:
        self._open_books()
        self._transcript = Transcript()
        # By a call's id, the results that share its segment: for a plan, its steps.
        self._answers: dict[str, list[ResultRecord]] = {}
        # By the event's identity, as two checks can have equal results.
        self._observed: dict[int, ResultRecord] = {}
        self._effects: dict[str, Effect] = {}
        self._revision = 0
        self._folds: list[Folded] = []
        self._counts: list[tuple[_Stretch, int]] = []
        self._last_sent: Request | None = None
        self._last_billed: datetime | None = None
        for event in events:
            self.apply(event)

    def _open_books(self) -> None:
        self.requests: list[RequestRecord] = []
        self.results: list[ResultRecord] = []
        self.parts: dict[str, Spend] = {part: Spend() for part in (*PROMPT_PARTS, "output")}
        self.instructions = Spend()
        """What project instructions cost. It is within the part "task"."""
        self.hooks = Spend()
        """What the text of hooks cost. It is within "history", or "task" for that of a session's start."""

    @property
    def spend(self) -> Spend:
        return Spend.total(self.parts.values())

    @property
    def steps(self) -> list[RequestRecord]:
        """The requests, less those that were lost or only asked for a summary."""
        return [request for request in self.requests if request.billed.purpose == "step"]

    def most_expensive(self, count: int) -> list[ResultRecord]:
        measure = self.spend.measure
        sent = (result for result in self.results if result.sent)
        return sorted(sent, key=lambda result: -result.spend.amount(measure))[:count]

    def apply(self, event: Event, time: datetime | None = None) -> None:
        """Takes journaled events, in order. Without their times, an expired cache cannot be told."""
        match event:
            case SessionStarted():
                # What comes before a fork's first event was paid for by the session that it came from.
                self._open_books()
            case Billed():
                self._bill(event, time)
            case Reply():
                self._answers.update((call.id, []) for call in event.calls)
            case CallStarted():
                self._effects[event.call.id] = event.effect
            case ToolResult():
                self._answer(event)
            case Observation():
                self.results.append(ResultRecord(event, self._turn, revision=self._revision))
                self._observed[id(event)] = self.results[-1]
            case ClosingWords():
                self.requests[-1].ended_task = True
            case Folded():
                self._folds.append(event)
            case FilesChanged() | UserMessage():
                self._revision += 1
        self._transcript.apply(event)

    @property
    def _turn(self) -> int:
        return self.requests[-1].billed.turn if self.requests else 0

    def _answer(self, event: ToolResult) -> None:
        sharers = self._answers[event.plan or event.call.id]
        closes_plan = bool(sharers) and event.plan is None
        if closes_plan and not event.shown_tokens:
            return
        record = ResultRecord(event, self._turn, self._effects.pop(event.call.id, None), self._revision)
        # A command can change what no snapshot shows, such as installed packages.
        is_command = record.effect == "execute" and record.activity != "test"
        if event.outcome.edits or is_command:
            self._revision += 1
        sharers.append(record)
        self.results.append(record)
        if self.requests and not closes_plan:
            self.requests[-1].calls.append(record)

    def _bill(self, billed: Billed, time: datetime | None) -> None:
        request = self._transcript.request()
        place = len(self.requests)
        # An absent part is known to have cost nothing.
        parts = dict(zip(PROMPT_PARTS, share_prompt(billed, [0] * len(PROMPT_PARTS)), strict=True))
        parts["output"] = output_share(billed)
        counts = self._count(billed, request)
        shares = share_prompt(billed, [tokens for _, tokens in counts])
        for ((part, _, result), _), share in zip(counts, shares, strict=True):
            whole, _, source = part.partition(":")
            if source:
                (self.hooks if source == HOOK_TOPIC else self.instructions).add(share)
            parts[whole].add(share)
            if result:
                result.spend.add(share)
                first_sent = result.sent.start if result.sent else place
                result.sent = range(first_sent, place + 1)
        for part, share in parts.items():
            self.parts[part].add(share)
        since = (time - self._last_billed).total_seconds() if time and self._last_billed else 0.0
        self.requests.append(
            RequestRecord(
                billed,
                self._transcript.configured,
                parts,
                Spend.total(parts.values()),
                self._folds,
                changed=_first_change(self._last_sent, request) if self._last_sent else None,
                idle_seconds=max(since - billed.seconds, 0.0),
                hit_rate=self._hit_rate(billed),
            )
        )
        self._folds = []
        self._last_sent = request
        self._last_billed = time

    def _count(self, billed: Billed, request: Request) -> list[tuple[_Stretch, int]]:
        """Each stretch of the prompt, with the provider's tokens for it."""
        stretches = list(self._stretches(request))
        if billed.purpose == "candidate" or (billed.purpose == "lost" and billed.split != request.split):
            # It was no part of the conversation, so only its own record says what it held.
            stretches = [(part, getattr(billed.split, part), None) for part in PROMPT_PARTS]
        elif billed.purpose == "summary":
            stretches.append(("state", max(billed.split.total - request.tokens, 0), None))
        same_model = self.requests and self.requests[-1].billed.model == billed.model
        settled = []
        for stretch, (earlier, tokens) in zip(stretches, self._counts if same_model else (), strict=False):
            if stretch != earlier:
                break
            settled.append(tokens)
        counts = provider_counts(billed.usage.prompt_tokens, [size for _, size, _ in stretches], settled)
        self._counts = list(zip(stretches, counts, strict=True))
        return self._counts

    def _hit_rate(self, billed: Billed) -> float:
        # What a fold leaves standing may be too short to cache, which says nothing of the cache.
        cold = any(fold.reason in ("cache_expired", "reconfigured") for fold in self._folds)
        if self._folds and self.requests and not cold:
            return self.requests[-1].hit_rate
        reusable = billed.reusable_tokens * billed.usage.prompt_tokens / max(billed.split.total, 1)
        return min((billed.usage.cached_tokens or 0) / reusable, 1.0) if reusable else 0.0

    def _stretches(self, request: Request) -> Iterator[_Stretch]:
        blocks = (self._transcript.opening, *self._transcript.layers, *self._transcript.steps)
        observations = (e for block in blocks for e in block.additions if isinstance(e, Observation))
        for segment in request.segments:
            if segment.part != "results" and segment.source in (_INSTRUCTIONS, HOOK_TOPIC):
                yield f"{segment.part}:{segment.source}", segment.tokens, None
            elif segment.part != "results":
                yield segment.part, segment.tokens, None
            elif segment.source not in self._answers:
                yield segment.part, segment.tokens, self._observed[id(next(observations))]
            elif len(sharers := self._answers[segment.source]) < 2:
                yield segment.part, segment.tokens, next(iter(sharers), None)
            else:
                sizes = apportion(segment.tokens, [result.event.shown_tokens for result in sharers])
                yield from ((segment.part, size, result) for size, result in zip(sizes, sharers, strict=True))


def _first_change(before: Request, after: Request) -> str | None:
    if before.tools != after.tools:
        return "tools"
    for old, new in zip(before.messages, after.messages, strict=False):
        if old is not new and old != new:
            differing = (was or now for was, now in zip_longest(old.segments, new.segments) if was != now)
            return next(differing, old.segments[0]).part
    return None
