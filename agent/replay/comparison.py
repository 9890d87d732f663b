"""Scores recordings under several policies, each beside the same recordings as they were."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass
from typing import Any, TextIO

from agent.core.accounting import Prices
from agent.core.policy import Policy
from agent.models.transports.chat_format import chat_messages
from agent.replay.score import Score, Turn, score
from agent.replay.sources import Recording

AS_RECORDED = "as recorded"
CAVEAT = (
    "Actions are held fixed: a replay says nothing of the fix rate or of extra turns, and reads are "
    "delivered as they were read, never outlined. The bill is for input only."
)


@dataclass(frozen=True)
class Row:
    """One recording's score under one policy, beside its score as it was recorded."""

    recording: str
    group: str
    policy: str
    score: Score
    recorded: Score


def compare(recording: Recording, policies: list[Policy], prices: Prices, dump: TextIO | None) -> list[Row]:
    recorded = score(recording.turns(None), prices)
    rows = [Row(recording.id, recording.group, AS_RECORDED, recorded, recorded)]
    for policy in policies:
        replayed = score(_dumped(recording.turns(policy), dump), prices)
        rows.append(Row(recording.id, recording.group, policy.name, replayed, recorded))
    return rows


def summarise(rows: list[Row]) -> list[dict[str, Any]]:
    """For each policy: its totals, and the same by group and by run."""
    return [
        {
            "policy": policy,
            **_totals(own),
            "groups": {group: _totals(members) for group, members in _by("group", own).items()},
            "runs": [{"id": row.recording, "group": row.group, **_totals([row])} for row in own],
        }
        for policy, own in _by("policy", rows).items()
    ]


def _by(field: str, rows: list[Row]) -> dict[str, list[Row]]:
    groups: dict[str, list[Row]] = {}
    for row in rows:
        groups.setdefault(getattr(row, field), []).append(row)
    return groups


def _totals(rows: list[Row]) -> dict[str, Any]:
    replayed = sum((row.score for row in rows), Score())
    recorded = sum((row.recorded for row in rows), Score())
    return {
        **asdict(replayed),
        "tokens_ratio": replayed.tokens / recorded.tokens if recorded.tokens else None,
        "bill_ratio": replayed.bill / recorded.bill if recorded.bill else None,
        "grounded_ratio": replayed.grounded / replayed.edits if replayed.edits else None,
        "worst_bill_ratio": max(
            (row.score.bill / row.recorded.bill for row in rows if row.recorded.bill), default=None
        ),
    }


def _dumped(turns: Iterable[Turn], dump: TextIO | None) -> Iterator[Turn]:
    for turn in turns:
        if dump:
            tools = [{"type": "function", "function": tool} for tool in turn.request.tools]
            dump.write(
                json.dumps(
                    {"messages": chat_messages(turn.request.messages), **({"tools": tools} if tools else {})}
                )
                + "\n"
            )
        yield turn
