"""Estimates what each mechanism saved: the same steps without it, less the extra work that it caused."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import accumulate, dropwhile, pairwise, product

from agent.core.tokens import count_tokens
from agent.events import ToolResult
from agent.ledger.analysis.attribution import Attribution
from agent.ledger.analysis.billing import rates_paid
from agent.ledger.analysis.opening import reads_spared, unused_code
from agent.ledger.analysis.records import RequestRecord, ResultRecord
from agent.ledger.spend import Spend

MECHANISMS = (
    "shaping",
    "de-duplication",
    "folding",
    "batching",
    "short edits",
    "independent edits",
    "opening",
    "finishing",
    "hidden tools",
    "caching",
)
# Credit stops here when the window is unknown, unless a larger prompt went through.
_ASSUMED_WINDOW = 32_768

Entries = Iterator[tuple[str, Spend]]


@dataclass(frozen=True)
class Saving:
    """What one mechanism saved, and what it cost."""

    mechanism: str
    gross: Spend
    offset: Spend
    """Rewrites, re-reads and helper requests that the mechanism caused."""

    @property
    def net(self) -> Spend:
        return Spend.total([self.gross, -self.offset])


def estimate_savings(sessions: list[Attribution]) -> list[Saving]:
    credits: dict[str, Spend] = defaultdict(Spend)
    debits: dict[str, Spend] = defaultdict(Spend)
    for session in sessions:
        # No offset is a known zero, where an empty sum would read as unknown.
        for mechanism, request in product(MECHANISMS, session.requests[:1]):
            debits[mechanism].add(request.priced(0))
        prompts = (*_left_out(session), *_hidden_tools(session), *_cache_reads(session))
        for mechanism, spend in (*prompts, *_batching(session), *_finishing(session)):
            credits[mechanism].add(spend)
        for request in session.requests:
            credits["short edits"].add(_as_output(request, _unquoted_tokens(request)))
            credits["independent edits"].add(_as_output(request, _not_sent_again(request)))
        for spend in reads_spared(session):
            credits["opening"].add(spend)
        for spend in unused_code(session):
            debits["opening"].add(spend)
        for mechanism, spend in (*_fetched_back(session), *_rewrites(session), *_cache_writes(session)):
            debits[mechanism].add(spend)
    return [Saving(mechanism, credits[mechanism], debits[mechanism]) for mechanism in MECHANISMS]


def _repeated_tokens(result: ResultRecord) -> int:
    return max(result.event.repeated_tokens, 0) if isinstance(result.event, ToolResult) else 0


def _cut_tokens(result: ResultRecord) -> int:
    return max(result.event.raw_tokens - _repeated_tokens(result) - result.event.shown_tokens, 0)


def _left_out(session: Attribution) -> Entries:
    """Text that each request would also have carried, as far as the window had room for it."""
    freed = (sum(f.tokens_before - f.tokens_after for f in request.folds) for request in session.requests)
    absent = {
        "shaping": _carried(session, _cut_tokens),
        "de-duplication": _carried(session, _repeated_tokens),
        "folding": list(accumulate(freed)),
    }
    assumed = max([_ASSUMED_WINDOW, *(request.spend.tokens for request in session.requests)])
    before: dict[str, float] = defaultdict(float)
    for place, request in enumerate(session.requests):
        sent = max(request.spend.prompt_tokens, request.billed.split.total) + request.spend.completion_tokens
        room: float = max((request.configured.model.context_window or assumed) - sent, 0)
        # The smallest claim first, or one huge log would leave no room for the others.
        for claim, mechanism in sorted((claims[place], name) for name, claims in absent.items()):
            tokens = min(claim * request.scale, room)
            fresh = 0 if mechanism == "folding" else max(tokens - before[mechanism], 0)
            room = room - tokens
            before[mechanism] = tokens
            yield mechanism, request.extra(fresh, resent=tokens - fresh)


def _carried(session: Attribution, size: Callable[[ResultRecord], int]) -> list[int]:
    """For each request, the sum of `size` over the results in it."""
    changes = [0] * (len(session.requests) + 1)
    for result in session.results:
        changes[result.sent.start] += size(result)
        changes[result.sent.stop] -= size(result)
    return list(accumulate(changes))


def _batching(session: Attribution) -> Entries:
    """Each further call in a reply would have sent the prompt once more."""
    for request, following in zip(session.requests, [*session.requests[1:], None], strict=False):
        further = max(sum(result.activity != "finish" for result in request.calls) - 1, 0)
        yield "batching", (following or request).extra(resent=further * request.spend.prompt_tokens)


def _finishing(session: Attribution) -> Entries:
    """A summary that came with other calls would have taken a request of its own."""
    for request in session.requests:
        if request.ended_task and len(request.calls) > 1:
            yield "finishing", request.extra(resent=request.spend.prompt_tokens)


def _hidden_tools(session: Attribution) -> Entries:
    for place, request in enumerate(session.requests):
        tokens = request.configured.hidden_tool_tokens * request.scale
        yield "hidden tools", request.extra(resent=tokens) if place else request.extra(fresh=tokens)


def _unquoted_tokens(request: RequestRecord) -> int:
    """What the reply's edits did not need, as they did not quote what they replaced."""
    return sum(result.event.outcome.unquoted_tokens for result in request.calls)


def _not_sent_again(request: RequestRecord) -> int:
    """The size of the edits that landed after one that failed."""
    edits = (result for result in request.calls if result.effect == "write")
    from_first_failure = dropwhile(lambda result: not result.failed, edits)
    return sum(count_tokens(json.dumps(edit.arguments)) for edit in from_first_failure if not edit.failed)


def _as_output(request: RequestRecord, our_tokens: int) -> Spend:
    tokens = round(our_tokens * request.scale)
    rates = rates_paid(request.billed)
    cost = tokens * rates.output if rates else None
    return Spend(completion_tokens=tokens, cost=cost, estimated=True, unpriced=rates is None)


def _fetched_back(session: Attribution) -> Entries:
    """Calls for text that shaping had cut or a fold had dropped, and turns spent on nothing else."""
    cut_paths: set[str] = set()
    for place, request in enumerate(session.requests):
        causes = [_cause(result, cut_paths) for result in request.calls]
        for result, cause in zip(request.calls, causes, strict=True):
            if cause:
                yield cause, result.spend
            if _cut_tokens(result) and result.activity in ("read", "lookup"):
                cut_paths.add(str(result.arguments.get("path")))
        if causes and all(causes):
            yield causes[0], further_turn(session, place)


def _cause(result: ResultRecord, cut_paths: set[str]) -> str:
    if result.reread:
        return "folding"
    if result.activity == "page":
        return "folding" if str(result.arguments.get("handle")).startswith("step") else "shaping"
    return "shaping" if result.activity == "read" and str(result.arguments.get("path")) in cut_paths else ""


def further_turn(session: Attribution, place: int) -> Spend:
    """What the turn at `place` added to the bill, apart from its results: its reply, and one more resend."""
    request = session.requests[place]
    resends = (
        after.extra(resent=request.spend.prompt_tokens) for after in session.requests[place + 1 : place + 2]
    )
    return Spend.total([request.parts["output"], *resends])


def _rewrites(session: Attribution) -> Entries:
    for before, request in pairwise(session.requests):
        if request.billed.purpose == "summary":
            yield "folding", request.spend
        if freed := sum(fold.tokens_before - fold.tokens_after for fold in request.folds):
            rewritten = (before.billed.split.total - freed - request.billed.reusable_tokens) * request.scale
            yield "folding", request.extra(fresh=rewritten, resent=-rewritten)


def _cache_reads(session: Attribution) -> Entries:
    for request in _reporting_cache(session):
        rates = rates_paid(request.billed)
        read = request.spend.cached_tokens or 0
        cost = read * (rates.input - rates.read) if rates else None
        yield "caching", Spend(cached_tokens=-read, cost=cost, estimated=True, unpriced=rates is None)


def _cache_writes(session: Attribution) -> Entries:
    for request in _reporting_cache(session):
        if rates := rates_paid(request.billed):
            yield "caching", Spend(cost=(request.spend.cache_write_tokens or 0) * (rates.write - rates.input))


def _reporting_cache(session: Attribution) -> list[RequestRecord]:
    return [request for request in session.requests if request.spend.cached_tokens is not None]
