"""Notices when a session is going badly: calls in a loop, or a policy too tight for the work."""

import json
import re
from collections.abc import Sequence

from agent.core.outcome import handle_of
from agent.core.policy import Policy
from agent.events import Configured, Event, ToolResult, UserMessage

NUDGE_AFTER = 2
STOP_AFTER = 5
_DURATION = re.compile(r"\d{1,9}\.\d{1,9} ?m?s|handle=\S+")


class LoopGuard:
    """Counts steps in a row that only repeat earlier calls and get the same results."""

    def __init__(self) -> None:
        self.stale_steps = 0
        self._looks: set[str] = set()
        self._edits: set[str] = set()

    def observe(self, results: Sequence[ToolResult]) -> None:
        fresh = False
        for result in results:
            call, outcome = result.call, result.outcome
            key = handle_of(
                json.dumps([call.name, call.arguments, _DURATION.sub("", outcome.text)], sort_keys=True)
            )
            seen = self._edits if outcome.edits else self._looks
            if key not in seen:
                fresh = True
                if outcome.edits:
                    # Reading or testing again after a new edit is no loop.
                    self._looks.clear()
            seen.add(key)
        self.stale_steps = 0 if fresh else self.stale_steps + 1


def fallback_reason(policy: Policy, events: Sequence[Event]) -> str | None:
    """Why the session needs a more generous policy, judged on its recent calls."""
    if not policy.fallback:
        return None
    recent: list[ToolResult] = []
    for event in reversed(events):
        if isinstance(event, Configured | UserMessage) or len(recent) >= _span(policy):
            break
        if isinstance(event, ToolResult):
            recent.append(event)
    rereads = sum(result.reread for result in recent)
    if rereads >= policy.fallback_after_rereads:
        return f"{rereads} of the last {len(recent)} calls read dropped text again"
    # A red test or a failing command is a finding, and says nothing about the policy.
    failed = sum(
        not r.outcome.ok and r.call.name not in ("run_test", "run_command", "run_plan") for r in recent
    )
    if failed >= policy.fallback_after_failed_calls:
        return f"{failed} of the last {len(recent)} calls failed"
    return None


def _span(policy: Policy) -> int:
    return 3 * max(policy.fallback_after_rereads, policy.fallback_after_failed_calls)
