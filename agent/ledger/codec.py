"""Events to JSON and back."""

from functools import cache
from typing import Any

from pydantic import TypeAdapter

from agent.events import Event

_KINDS = {kind.type: kind for kind in Event.__subclasses__()}


@cache
def _adapter(name: str) -> TypeAdapter[Event]:
    return TypeAdapter(_KINDS[name])


def encode(event: Event) -> str:
    return _adapter(event.type).dump_json(event).decode()


def decode(name: str, data: str) -> Event:
    return _adapter(name).validate_json(data)


def as_dict(event: Event) -> dict[str, Any]:
    return {"type": event.type, **_adapter(event.type).dump_python(event, mode="json")}
