"""A run's transcript, for a person to read."""

import json
from collections.abc import Iterator
from pathlib import Path

from benchmarks.closed_loop.counter import read_request
from benchmarks.closed_loop.relay import continues, render, repeats
from tests.scripted.conversation import Conversation
from tests.scripted.meter import sizes
from tests.scripted.turns import Call, Turn


def describe(transcript: Path) -> Iterator[str]:
    """Each request's messages from the first that differs from the request before, and then its reply."""
    previous = Conversation([])
    reply = Turn()
    for number, line in enumerate(transcript.read_text().splitlines(), 1):
        record = json.loads(line)
        request = read_request(record["request"])
        usage = record["usage"]
        known = len(set(request.prefixes) & set(previous.prefixes)) - 1
        rewritten = "" if continues(request, previous) else f", rewritten after {known} messages"
        yield (
            f"######## Request {number}, for message {record['message'] + 1}: "
            f"{usage['prompt_tokens']:,} tokens, {usage['cached_tokens']:,} cached{rewritten}"
        )
        for message, size in list(zip(request.messages, sizes(request), strict=True))[known:]:
            if repeats(message, reply):
                yield f"=== the reply, sent back ({size:,} tokens) ==="
            else:
                yield render(message, request, f" ({size:,} tokens)")
        reply = Turn(record["reply"]["text"], tuple(Call(**call) for call in record["reply"]["calls"]))
        heading = f"=== REPLY ({usage['completion_tokens']:,} tokens) ==="
        yield "\n".join(filter(None, [heading, reply.text, *map(_describe_call, reply.calls)]))
        previous = request


def _describe_call(call: Call) -> str:
    try:
        arguments = json.loads(call.arguments)
    except ValueError:
        arguments = call.arguments
    return "\n".join([f"[call {call.name}]", *_describe_value("", arguments)])


def _describe_value(name: str, value: object) -> Iterator[str]:
    """Strings are unescaped, as most of them are code."""
    if isinstance(value, dict):
        for key, field in value.items():
            yield from _describe_value(f"{name}.{key}" if name else key, field)
    elif isinstance(value, list):
        for index, item in enumerate(value):
            yield from _describe_value(f"{name}[{index}]", item)
    elif isinstance(value, str) and "\n" in value:
        yield f"  {name}:"
        yield from (f"    | {line}" for line in value.split("\n"))
    else:
        yield f"  {name}: {value}"
