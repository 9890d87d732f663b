"""A run as JSON, one event a line."""

import json
from typing import Any

import click

from agent.core.display import plain
from agent.core.outcome import join_parts
from agent.events import (
    EXIT_CODES,
    Alert,
    Billed,
    CallStarted,
    Checkpoint,
    Delegated,
    Delta,
    Event,
    Observation,
    Result,
    ToolResult,
)
from agent.ledger.codec import as_dict


def print_event(event: Event) -> None:
    if isinstance(event, Alert):
        click.echo(f"Warning: {plain(event.text)}", err=True)
    if fields := public_fields(event):
        click.echo(json.dumps(fields))


def print_failure(exit_code: int, reason: str) -> None:
    """The final event of a run that could not start."""
    status = next(status for status, code in EXIT_CODES.items() if code == exit_code)
    print_event(Result(status, None, cost=0.0, reason=reason.encode(errors="replace").decode()))


def public_fields(event: Event) -> dict[str, Any] | None:
    if isinstance(event, Delta | Checkpoint):
        return None
    if isinstance(event, Delegated):
        inner = public_fields(event.event)
        if inner is None:
            return None
        return {"type": event.type, "session": event.session, "event": inner}
    fields = as_dict(event)
    if isinstance(event, CallStarted | ToolResult):
        del fields["traits"]
        call = fields.pop("call")
        fields |= {"id": call["id"], "tool": call["name"], "arguments": call["arguments"]}
    if isinstance(event, ToolResult | Observation):
        del fields["shown"]
        outcome = fields.pop("outcome")
        fields |= {"ok": outcome["ok"], "text": join_parts(event.shown), "tests": outcome["tests"]}
    if isinstance(event, Billed | Result):
        fields["usage"]["total_tokens"] = event.usage.total_tokens
    if isinstance(event, Result):
        fields["exit_code"] = event.exit_code
    return fields
