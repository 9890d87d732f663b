"""What a run did and spent, from the events that it printed. A run that was killed printed no totals."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

from agent.bench.results import Run
from agent.core.accounting import sum_known


def tally(run: Run, log: Path) -> Run:
    own, with_sub_agents = _read(log)
    bills = [event for event in with_sub_agents if event["type"] == "usage"]
    results = [event for event in with_sub_agents if event["type"] == "tool_result"]
    costs = [bill["cost"] for bill in bills]
    ending = own[-1] if own and own[-1]["type"] == "result" else {}
    return run.updated(
        session=next((event["session"] for event in own if event["type"] == "session"), None),
        status=ending.get("status", ""),
        reason=ending.get("reason", ""),
        sampling=next((event["model"]["sampling"] for event in own if event["type"] == "configured"), {}),
        prompt_tokens=sum(bill["usage"]["prompt_tokens"] for bill in bills),
        completion_tokens=sum(bill["usage"]["completion_tokens"] for bill in bills),
        cached_tokens=sum_known(bill["usage"]["cached_tokens"] for bill in bills),
        cost=None if None in costs else sum(costs),
        requests=len(bills),
        tool_calls=len(results),
        rereads=len([result for result in results if result["reread"]]),
        seconds=sum(event["seconds"] for event in own if event["type"] == "result"),
        ran_tests=any(event.get("tests") for event in own if _is_after_opening(event)),
    )


def _is_after_opening(event: dict[str, Any]) -> bool:
    return bool(event["type"] == "tool_result" or event.get("source") == "check")


def _read(log: Path) -> tuple[list[dict[str, Any]], list[dict[str, Any]]]:
    """The session's own events, and those together with its sub-agents'."""
    if not log.exists():
        return [], []
    own = []
    for line in log.read_bytes().splitlines():
        with suppress(ValueError):  # A kill can cut the last line.
            own.append(json.loads(line))
    return own, [event["event"] if event["type"] == "delegated" else event for event in own]
