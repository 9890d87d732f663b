"""What the code that was sent with a message, unasked, saved and wasted."""

from collections.abc import Iterator

from agent.core.outcome import Code
from agent.core.tokens import estimate_tokens
from agent.events import Observation
from agent.ledger.analysis.attribution import Attribution
from agent.ledger.analysis.records import RequestRecord, ResultRecord
from agent.ledger.spend import Spend

_SOURCES = ("opening", "related", "log")


def reads_spared(session: Attribution) -> Iterator[Spend]:
    """One resend of the prompt for each message whose code was edited before anything was read."""
    for result, code in _openings(session):
        following = session.requests[result.sent.start :]
        calls = (call for request in following for call in request.calls)
        first = next((call for call in calls if call.activity in ("read", "lookup", "search", "edit")), None)
        if first and any(edit.path == part.path for edit in first.event.outcome.edits for part in code):
            yield following[0].extra(resent=following[0].spend.prompt_tokens)


def unused_code(session: Attribution) -> Iterator[Spend]:
    """Code from files that were never edited afterwards, in every request that carried it."""
    for result, code in _openings(session):
        edited = _edited(session.requests[result.sent.start :])
        tokens = sum(estimate_tokens(str(part)) for part in code if part.path not in edited)
        for place in result.sent:
            request = session.requests[place]
            size = tokens * request.scale
            yield request.extra(fresh=size) if place == result.sent.start else request.extra(resent=size)


def _openings(session: Attribution) -> Iterator[tuple[ResultRecord, list[Code]]]:
    for result in session.results:
        if isinstance(result.event, Observation) and result.event.source in _SOURCES and result.sent:
            yield result, [part for part in result.event.shown if isinstance(part, Code)]


def _edited(requests: list[RequestRecord]) -> set[str]:
    return {edit.path for request in requests for call in request.calls for edit in call.event.outcome.edits}
