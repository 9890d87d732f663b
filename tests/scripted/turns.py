"""What a script is made of."""

import json
from dataclasses import dataclass, replace

from agent.core.accounting import Usage


@dataclass(frozen=True)
class Call:
    name: str
    arguments: str
    id: str | None = None
    thought: str = ""
    """Reasoning that comes just before this call, in the formats that interleave them."""


@dataclass(frozen=True)
class Turn:
    text: str = ""
    calls: tuple[Call, ...] = ()
    reasoning: str = ""
    finish: str | None = None
    """By OpenAI's name: stop, tool_calls, length or content_filter."""
    usage: Usage | None = None
    report_usage: bool = True
    cache_fields: bool = True
    fault: str | None = None
    error: "HttpError | None" = None
    hidden_tokens: int = 0
    """Reasoning that is billed but not shown. It takes room in every prompt that it is sent back in."""
    cost: float | None = None
    grants_flex: bool = True

    @property
    def finish_reason(self):
        return self.finish or ("tool_calls" if self.calls else "stop")

    def service_tier(self, body):
        return "flex" if self.grants_flex and body.get("service_tier") == "flex" else "default"


class HttpError(Exception):
    def __init__(self, status, message, code=None, retry_after=None, **fields):
        super().__init__(message)
        self.status = status
        self.code = code
        self.retry_after = retry_after
        self.fields = fields


def call(tool, /, **arguments):
    return Call(tool, json.dumps(arguments, ensure_ascii=False))


def raw_call(tool, arguments, id=None):
    return Call(tool, arguments, id)


def turn(*calls, text="", **options):
    return Turn(text, calls, **options)


def say(text, **options):
    return Turn(text, **options)


def fail(status, message="The scripted request failed.", code=None, retry_after=None, **fields):
    return HttpError(status, message, code, retry_after, **fields)


def fail_in_stream(message, code=None, **fields):
    return Turn("This reply ends in an error.", fault="error", error=HttpError(200, message, code, **fields))


def after_thinking(thought, call):
    return replace(call, thought=thought)


def overflow():
    return Turn(fault="overflow")


def cut(text="This reply breaks off."):
    return Turn(text, fault="cut")


def stall():
    """Silent until the client gives up or the provider is closed."""
    return Turn("This reply goes silent.", fault="stall")


def garbage():
    return Turn("This reply turns to noise.", fault="garbage")


def as_turn(item):
    if isinstance(item, HttpError):
        raise item
    if isinstance(item, str):
        return say(item)
    return turn(item) if isinstance(item, Call) else item


def halves(text):
    """Streams deliver text in pieces, which the client must join."""
    middle = len(text) // 2
    return [piece for piece in (text[:middle], text[middle:]) if piece]
