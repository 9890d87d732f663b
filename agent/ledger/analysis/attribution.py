"""Follows a session event by event, and books each billed token to what it was spent on.

It needs no database, so a live session can feed it too.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from datetime import datetime
from itertools import zip_longest

from agent.context.messages import Request
from agent.context.transcript import Transcript
from agent.events import (
    Billed,
    CallStarted,
    Effect,
    Event,
    FilesChanged,
    Folded,
    Observation,
    Reply,
    ToolResult,
    UserMessage,
)
from agent.ledger.analysis.billing import output_share, share_prompt
from agent.ledger.analysis.records import PROMPT_PARTS, RequestRecord, ResultRecord
from agent.ledger.spend import Spend, apportion


class Attribution:
    def __init__(self, events: Iterable[Event] = ()) -> None:
        self.requests: list[RequestRecord] = []
        self.results: list[ResultRecord] = []
        self.parts: dict[str, Spend] = {part: Spend() for part in (*PROMPT_PARTS, "output")}
        self._transcript = Transcript()
        # By a segment's source: each time that it arrived, the results that share the segment.
        self._arrivals: dict[str, list[list[ResultRecord]]] = defaultdict(list)
        self._effects: dict[str, Effect] = {}
        self._revision = 0
        self._folds: list[Folded] = []
        self._last_sent: Request | None = None
        self._last_billed: datetime | None = None
        for event in events:
            self.apply(event)

    @property
    def spend(self) -> Spend:
        return Spend.total(self.parts.values())

    @property
    def steps(self) -> list[RequestRecord]:
        """The requests, less those that only asked for a summary."""
        return [request for request in self.requests if request.billed.purpose == "step"]

    def dearest(self, count: int) -> list[ResultRecord]:
        measure = self.spend.measure
        sent = (result for result in self.results if result.sent)
        return sorted(sent, key=lambda result: -result.spend.amount(measure))[:count]

    def apply(self, event: Event, time: datetime | None = None) -> None:
        """Takes journaled events, in order. Without their times, an expired cache cannot be told."""
        match event:
            case Billed():
                self._bill(event, time)
            case Reply():
                for call in event.calls:
                    self._arrivals[call.id].append([])
            case CallStarted():
                self._effects[event.call.id] = event.effect
            case ToolResult():
                self._answer(event)
            case Observation():
                self.results.append(ResultRecord(event, self._turn, revision=self._revision))
                if event.shown:
                    self._arrivals[event.source].append(self.results[-1:])
            case Folded():
                self._folds.append(event)
            case FilesChanged() | UserMessage():
                self._revision += 1
        self._transcript.apply(event)

    @property
    def _turn(self) -> int:
        return self.requests[-1].billed.turn if self.requests else 0

    def _answer(self, event: ToolResult) -> None:
        sharers = self._arrivals[event.plan or event.call.id][-1]
        closes_plan = bool(sharers) and event.plan is None
        if closes_plan and not event.shown_tokens:
            return
        record = ResultRecord(event, self._turn, self._effects.pop(event.call.id, None), self._revision)
        # A command can change what no snapshot shows, such as installed packages.
        self._revision += bool(event.outcome.edits) or (
            record.effect == "execute" and record.tool != "run_test"
        )
        sharers.append(record)
        self.results.append(record)
        if self.requests and not closes_plan:
            self.requests[-1].calls.append(record)

    def _bill(self, billed: Billed, time: datetime | None) -> None:
        request = self._transcript.request()
        stretches = list(self._stretches(request))[::-1]
        if billed.purpose == "summary":
            stretches.append(("state", max(billed.split.total - request.tokens, 0), None))
        # An absent part is known to have cost nothing.
        stretches += [(part, 0, None) for part in PROMPT_PARTS]
        parts = {part: Spend() for part in PROMPT_PARTS} | {"output": output_share(billed)}
        place = len(self.requests)
        shares = share_prompt(billed, [tokens for _, tokens, _ in stretches])
        for (part, _, result), share in zip(stretches, shares, strict=True):
            parts[part].add(share)
            if result:
                result.spend.add(share)
                result.sent = range(result.sent.start if result.sent else place, place + 1)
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
        self._folds, self._last_sent, self._last_billed = [], request, time

    def _hit_rate(self, billed: Billed) -> float:
        # What a fold leaves standing may be too short to cache, which says nothing of the cache.
        cold = any(fold.reason in ("cache_expired", "reconfigured") for fold in self._folds)
        if self._folds and self.requests and not cold:
            return self.requests[-1].hit_rate
        reusable = billed.reusable_tokens * billed.usage.prompt_tokens / max(billed.split.total, 1)
        return min((billed.usage.cached_tokens or 0) / reusable, 1.0) if reusable else 0.0

    def _stretches(self, request: Request) -> Iterator[tuple[str, int, ResultRecord | None]]:
        """Last first: a source can arrive many times, and folds drop the oldest."""
        later: Counter[str] = Counter()
        for segment in reversed(request.segments):
            sharers = []
            if segment.part == "results":
                later[segment.source] += 1
                sharers = self._arrivals[segment.source][-later[segment.source]]
            if len(sharers) < 2:
                yield segment.part, segment.tokens, sharers[0] if sharers else None
                continue
            sizes = apportion(segment.tokens, [result.event.shown_tokens for result in sharers])
            for size, result in zip(reversed(sizes), reversed(sharers), strict=True):
                yield segment.part, size, result


def _first_change(before: Request, after: Request) -> str | None:
    if before.tools != after.tools:
        return "tools"
    for old, new in zip(before.messages, after.messages, strict=False):
        if old is not new and old != new:
            differing = (was or now for was, now in zip_longest(old.segments, new.segments) if was != now)
            return next(differing, old.segments[0]).part
    return None
