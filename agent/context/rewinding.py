"""Which events still stand once a conversation has gone back to an earlier message."""

from collections.abc import Iterable, Sequence

from agent.events import Event, Rewound, UserMessage


def message_places(events: Sequence[Event]) -> list[int]:
    return [place for place, event in enumerate(events) if isinstance(event, UserMessage)]


def before_message(events: Sequence[Event], number: int) -> list[Event]:
    """Messages count from 1."""
    return list(events[: message_places(events)[number - 1]])


def standing(journal: Iterable[Event]) -> list[Event]:
    """The journal without the stretches that a rewind has dropped."""
    events: list[Event] = []
    for event in journal:
        if isinstance(event, Rewound):
            events = before_message(events, event.message)
        else:
            events.append(event)
    return events
