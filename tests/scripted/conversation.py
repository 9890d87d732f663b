"""A request in one shape, whichever format it came in."""

import hashlib
import json
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate

from tests.scripted.turns import Call


@dataclass(frozen=True)
class Message:
    role: str
    """system, user, assistant or tool; the tool list leads the conversation as `tools`."""
    text: str
    calls: tuple[Call, ...] = ()
    answers: str | None = None
    reasoning: str = ""
    signature: str = ""
    marked: bool = False
    hidden_tokens: int = 0

    @property
    def texts(self):
        return [self.text, *(text for call in self.calls for text in (call.name, call.arguments))]


@dataclass(frozen=True)
class Conversation:
    messages: list[Message]

    @cached_property
    def prefixes(self):
        """Item n identifies the first n messages."""
        return list(accumulate(self.messages, lambda past, m: digest(past, m.role, *m.texts), initial=""))


def tool_list(functions, marked=False):
    wire = [{"type": "function", "function": function} for function in functions]
    return [Message("tools", compact(wire), marked=marked)] if wire else []


def text_of(content):
    if isinstance(content, list):
        return "".join(part.get("text", "") for part in content)
    return content or ""


def count_marks(value):
    if isinstance(value, dict):
        return ("cache_control" in value) + sum(map(count_marks, value.values()))
    return sum(map(count_marks, value)) if isinstance(value, list) else 0


def compact(value):
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def digest(*texts):
    return hashlib.sha256("\0".join(texts).encode(errors="replace")).hexdigest()[:24]


def results_in(body):
    """The text of each call's result in a request of any format."""
    results = []
    for item in body.get("messages") or body["input"]:
        if item.get("role") == "tool" or item.get("type") == "function_call_output":
            results.append(text_of(item.get("content") or item.get("output")))
        elif isinstance(item.get("content"), list):
            results += [text_of(part["content"]) for part in item["content"] if part["type"] == "tool_result"]
    return results
