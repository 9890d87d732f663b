"""Counts what a sequence of requests would cost, and whether each edit could see its text."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import astuple, dataclass
from typing import Any

from agent.context.messages import Request
from agent.core.accounting import Prices

CACHED = Prices(input=1.0, output=5.0, cache_read=0.1, cache_write=1.25)
"""Relative to the price of a plain input token."""
UNCACHED = Prices(input=1.0, output=5.0, cache_read=1.0, cache_write=1.0)


@dataclass(frozen=True)
class Turn:
    """One request of a replay."""

    request: Request
    edits: Sequence[Sequence[str]] = ()
    """For each edit in the reply, the lines that it replaces."""
    folded: bool = False


@dataclass(frozen=True)
class Score:
    """The totals of some requests. An edit is grounded if its request held the text that it replaces."""

    requests: int = 0
    tokens: int = 0
    bill: float = 0.0
    """Input only, in plain input tokens."""
    edits: int = 0
    grounded: int = 0
    folds: int = 0

    def __add__(self, other: "Score") -> "Score":
        return Score(*(mine + theirs for mine, theirs in zip(astuple(self), astuple(other), strict=True)))


def score(turns: Iterable[Turn], prices: Prices) -> Score:
    total = Score()
    previous = None
    for turn in turns:
        tokens = turn.request.tokens
        shared = turn.request.shared_tokens(previous)
        text = "\n".join(_texts(turn.request)) if turn.edits else ""
        grounded = sum(all(line in text for line in lines) for lines in turn.edits)
        bill = shared * prices.cache_read + (tokens - shared) * prices.cache_write
        total += Score(
            requests=1,
            tokens=tokens,
            bill=bill,
            edits=len(turn.edits),
            grounded=grounded,
            folds=int(turn.folded),
        )
        previous = turn.request
    return total


def _texts(request: Request) -> Iterator[str]:
    for message in request.messages:
        yield message.text
        for call in message.calls:
            yield from _strings(call.arguments)


def _strings(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _strings(item)
