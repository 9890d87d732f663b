"""Whether the user's pauses between messages make the one-hour cache worth its higher price."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from agent.core.accounting import LONG_CACHE_SECONDS, SHORT_CACHE_SECONDS, Prices
from agent.ledger.database import Database

# Enough to hold several conversations, and few enough to follow a change of habit.
_REQUESTS_WEIGHED = 300
_RECENT = """
    SELECT e.session, e.time, json_extract(e.data, '$.usage.prompt_tokens') AS prompt_tokens
    FROM events e JOIN sessions s ON s.id = e.session
    WHERE e.type = 'usage' AND s.kind = 'chat'
    ORDER BY e.time DESC LIMIT ?
"""


@dataclass(frozen=True)
class Sent:
    """A request, as far as the lifetime of a cache is concerned."""

    prompt_tokens: int
    idle_seconds: float
    """Since the session's request before it."""


def recent_conversations(database: Database) -> list[list[Sent]]:
    """The user's latest requests in any repository, by session and in order."""
    sessions: dict[str, list[Sent]] = defaultdict(list)
    last_times: dict[str, datetime] = {}
    for row in reversed(database.query(_RECENT, (_REQUESTS_WEIGHED,))):
        time = datetime.fromisoformat(row["time"])
        idle = time - last_times.get(row["session"], time)
        last_times[row["session"]] = time
        sessions[row["session"]].append(Sent(row["prompt_tokens"], idle.total_seconds()))
    return list(sessions.values())


def long_cache_saving(requests: Sequence[Sent], prices: Prices) -> float:
    """What one session costs with the usual cache, less what it costs with the long one, in USD."""
    usual = _input_cost(requests, prices, SHORT_CACHE_SECONDS)
    long = _input_cost(requests, prices.with_long_cache(), LONG_CACHE_SECONDS)
    return usual - long


def _input_cost(requests: Sequence[Sent], prices: Prices, lifetime: int) -> float:
    cost = 0.0
    cached = 0
    for request in requests:
        # A prompt that has shrunk was folded, and so was written anew.
        is_hit = request.idle_seconds <= lifetime and request.prompt_tokens >= cached
        read = cached if is_hit else 0
        rates = prices.at(request.prompt_tokens)
        cost += read * rates.cache_read + (request.prompt_tokens - read) * rates.cache_write
        cached = request.prompt_tokens
    return cost / 1e6
