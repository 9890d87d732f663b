"""What a script is made of."""

import json
from dataclasses import dataclass

from agent.core.accounting import Usage


@dataclass(frozen=True)
class Call:
    name: str
    arguments: str
    id: str | None = None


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

    @property
    def finish_reason(self):
        return self.finish or ("tool_calls" if self.calls else "stop")


class HttpError(Exception):
    def __init__(self, status, message, code=None, retry_after=None):
        super().__init__(message)
        self.status, self.code, self.retry_after = status, code, retry_after


def call(tool, /, **arguments):
    return Call(tool, json.dumps(arguments, ensure_ascii=False))


def raw_call(tool, arguments, id=None):
    return Call(tool, arguments, id)


def turn(*calls, text="", **options):
    return Turn(text, calls, **options)


def say(text, **options):
    return Turn(text, **options)


def fail(status, message="The scripted request failed.", code=None, retry_after=None):
    return HttpError(status, message, code, retry_after)


def overflow():
    return Turn(fault="overflow")


def cut():
    return Turn("This reply breaks off.", fault="cut")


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
