"""Notices when a session is going badly: calls in a loop, or a policy too tight for the work."""

import json
import re
from collections.abc import Sequence
from dataclasses import replace

from agent.core.outcome import handle_of
from agent.core.policy import Policy, load_policy
from agent.engine.recorder import Recorder
from agent.events import Alert, Configured, Event, ToolResult, UserMessage
from agent.settings.schema import Settings

NUDGE_AFTER = 2
STOP_AFTER = 5
# These differ from one run of a command to the next, although nothing else does.
_TIMES_AND_HANDLES = re.compile(r"\d{1,9}\.\d{1,9} ?m?s|handle=\S+")


class LoopGuard:
    """Counts steps in a row that only repeat earlier calls and get the same results."""

    def __init__(self) -> None:
        self.stale_steps = 0
        self._looks: set[str] = set()
        self._edits: set[str] = set()

    def observe(self, results: Sequence[ToolResult]) -> None:
        is_fresh = False
        for result in results:
            key = _fingerprint(result)
            seen = self._edits if result.outcome.edits else self._looks
            if key not in seen:
                is_fresh = True
                if result.outcome.edits:
                    # Reading or testing again after a new edit is no loop.
                    self._looks.clear()
            seen.add(key)
        self.stale_steps = 0 if is_fresh else self.stale_steps + 1


def _fingerprint(result: ToolResult) -> str:
    text = _TIMES_AND_HANDLES.sub("", result.outcome.text)
    return handle_of(json.dumps([result.call.name, result.call.arguments, text], sort_keys=True))


def fall_back_if_due(recorder: Recorder, settings: Settings) -> None:
    """Moves to a more generous policy if the recent calls show that this one is too tight."""
    configured = recorder.transcript.configured
    if not configured.policy.fallback:
        return
    reason = _fallback_reason(configured.policy, recorder.events)
    if reason is None:
        return
    policy = configured.policy.loosened_to(load_policy(configured.policy.fallback))
    policy = policy.with_settings(settings.set | {"fallback": policy.fallback})
    recorder.emit(Alert(f"Falling back to the {policy.name} policy: {reason}."))
    # No fold: the prefix is the same, and the point is to drop less.
    recorder.emit(replace(configured, policy=policy, reason=f"fallback: {reason}"))


def _fallback_reason(policy: Policy, events: Sequence[Event]) -> str | None:
    span = 3 * max(policy.fallback_after_rereads, policy.fallback_after_failed_calls)
    recent: list[ToolResult] = []
    for event in reversed(events):
        if isinstance(event, Configured | UserMessage) or len(recent) >= span:
            break
        if isinstance(event, ToolResult):
            recent.append(event)
    rereads = [result for result in recent if result.reread]
    if len(rereads) >= policy.fallback_after_rereads:
        return f"{len(rereads)} of the last {len(recent)} calls read dropped text again"
    # A red test or a failing command is a finding, and says nothing about the policy.
    telling = [result for result in recent if result.traits.activity not in ("test", "command", "plan")]
    failed = [result for result in telling if not result.outcome.ok]
    if len(failed) >= policy.fallback_after_failed_calls:
        return f"{len(failed)} of the last {len(recent)} calls failed"
    return None
