"""Events to JSON and back."""

import json
from dataclasses import replace
from functools import cache
from typing import Any

from pydantic import TypeAdapter

from agent.events import CallStarted, Event, ToolResult
from agent.ledger.released_traits import released_traits

_KINDS = {kind.type: kind for kind in Event.__subclasses__()}


@cache
def _adapter(name: str) -> TypeAdapter[Event]:
    return TypeAdapter(_KINDS[name])


def encode(event: Event) -> str:
    # Pydantic's own JSON cannot carry the surrogates that stand for a file name's undecodable bytes.
    return json.dumps(_adapter(event.type).dump_python(event, mode="json"), separators=(",", ":"))


def decode(name: str, data: str) -> Event:
    fields = json.loads(data)
    event = _adapter(name).validate_python(fields)
    if isinstance(event, CallStarted | ToolResult) and "traits" not in fields:
        return replace(event, traits=released_traits(event.call.name))
    return event


def as_dict(event: Event) -> dict[str, Any]:
    return {"type": event.type, **_adapter(event.type).dump_python(event, mode="json")}
