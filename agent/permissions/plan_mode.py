"""Plan mode. The gate enforces it and a notice tells of it, so the tool list, and the cache, stay."""

from collections.abc import Sequence

from agent.core.resources import phrases
from agent.events import Event, Notice

_ON = "plan_on"
_OFF = "plan_off"


def plan_notice(on: bool) -> Notice:
    topic = _ON if on else _OFF
    return Notice(topic, phrases("notices")[topic], lasting=True)


def was_planning(events: Sequence[Event]) -> bool:
    """Whether a session was left in plan mode."""
    for event in reversed(events):
        if isinstance(event, Notice) and event.topic in (_ON, _OFF):
            return event.topic == _ON
    return False
