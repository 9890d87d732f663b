"""Finds requests that the provider's cache should have served, and why it did not."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise

from agent.core.accounting import LONG_CACHE_SECONDS
from agent.ledger.analysis.attribution import Attribution
from agent.ledger.analysis.records import RequestRecord
from agent.ledger.findings.finding import Finding
from agent.ledger.spend import Spend

# Providers cache no shorter prefix; those that take marks need up to the second figure.
_SMALLEST_CACHED = 1024
_SMALLEST_MARKED = 4096
# The shortest lifetime that a provider states.
_USUAL_SECONDS = 300
# Automatic caches promise nothing, so one unexplained miss is chance.
_FEWEST_UNEXPLAINED = 2

_PART_NAMES: dict[str | None, str] = {"system": "system text", "tools": "tool list", "state": "task state"}
_ADVICE = {
    "model": "A cache belongs to one model. Keep --model the same, or start a new session to change it.",
    "effort": "A cache belongs to one level of effort. Choose it at the start of a session.",
    "expiry": "For unrelated work, start a new session rather than --continue.",
    "prefix": "Keep --tools, --policy and the command the same when you resume a session.",
    "fold": "Fold only when that pays for the rewrite: --set fold=priced.",
    "server": "Turn on the server's prefix cache (vLLM: --enable-prefix-caching), or point api_base at one "
    "server rather than a pool.",
}
_ALLOW_FOLDS = "Fold after a pause, when the prompt is read anew anyway: --set context_summary=true."


def misses(session: Attribution) -> Iterator[Finding]:
    found: dict[str, list[tuple[str, Spend]]] = defaultdict(list)
    for before, request in pairwise(session.requests):
        missed = _missed(before, request)
        cause = _cause(before, request) if missed else None
        if cause is None:
            continue
        kind, explanation = cause
        # What these tokens cost, less what they would have cost from the cache.
        premium = Spend.total([request.priced(missed), request.priced(0, cached=-missed)])
        evidence = f"At turn {request.billed.turn}, {missed:,} tokens were read anew: {explanation}."
        found[kind].append((evidence, premium))

    for kind, cases in found.items():
        if kind == "server" and len(cases) < _FEWEST_UNEXPLAINED:
            continue
        spend = Spend.total(premium for _, premium in cases)
        evidence, _ = cases[0]
        if len(cases) > 1:
            evidence += f" In all, {len(cases)} such misses and {spend.fresh_tokens:,} tokens."
        advice = _ADVICE[kind]
        if kind == "expiry" and not session.requests[-1].configured.policy.context_summary:
            advice = f"{_ALLOW_FOLDS} {advice}"
        yield Finding("cache-miss", "The cache misses", evidence, spend, advice)


def _missed(before: RequestRecord, request: RequestRecord) -> int:
    """Tokens that were sent before and not served, if that is most of them. No report is no evidence."""
    cached = None if request.spend.estimated else request.spend.cached_tokens
    possible = min(before.spend.prompt_tokens, request.spend.prompt_tokens)
    stored = before.spend.cached_tokens or before.spend.cache_write_tokens
    smallest = _SMALLEST_MARKED if before.configured.model.cache_marks and not stored else _SMALLEST_CACHED
    if cached is None or possible < smallest or cached * 2 > possible:
        return 0
    return possible - cached


def _cause(before: RequestRecord, request: RequestRecord) -> tuple[str, str] | None:
    """A key of `_ADVICE`, and the cause in words. None for a fold that was priced, forced or asked for."""
    reasons = {fold.reason for fold in request.folds}
    change = f"the first segment that changed was the {_PART_NAMES.get(request.changed, request.changed)}"
    if before.billed.model != request.billed.model:
        return "model", f"the model changed from {before.billed.model} to {request.billed.model}"
    if _effort(before) != _effort(request):
        return "effort", "the reasoning effort changed"
    if request.changed in ("system", "tools"):
        return "prefix", change
    lifetime = request.configured.model.cache_seconds or _USUAL_SECONDS
    if "long_cache" in before.billed.discounts:
        lifetime = LONG_CACHE_SECONDS
    if request.idle_seconds > lifetime:
        return "expiry", f"the cache had expired, after a pause of {request.idle_seconds / 60:,.0f} min"
    if "policy" in reasons and request.changed:
        return "fold", f"{change}, at a scheduled fold"
    # With no fold, it is a rewind that has changed the prompt.
    return None if reasons or request.changed else ("server", "the start of the prompt had not changed")


def _effort(request: RequestRecord) -> object:
    return request.configured.model.sampling.get("reasoning_effort")
