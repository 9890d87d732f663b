"""Makes a reply of a completion: one that can be stored, acted on and sent back, whatever the model wrote."""

import hashlib
import re
from collections.abc import Collection, Container, Iterator
from dataclasses import replace
from itertools import count

from agent.core.errors import ProviderError, ToolError
from agent.events import Call, Reply
from agent.models.arguments import CUT_OFF, read_arguments
from agent.models.base import CALL_ID_LENGTH, Completion
from agent.models.text_calls import Reading, read_text
from agent.models.unicode import valid_copy, valid_text

# What every provider accepts in a history.
_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_-]{0,63}")
_ID = re.compile(r"[!-~]+")
_NO_NAME = "invalid_call"
_FENCE = re.compile(r"^ {0,3}```", re.MULTILINE)
_CALL_TAG = re.compile(r"<tool_call>|<tools>|<function=|\[TOOL_CALLS\]")


def read_reply(
    completion: Completion,
    turn: int,
    tools: Collection[str],
    used_ids: Container[str],
    calls_natively: bool = False,
) -> Reply:
    """`calls_natively` says that the model is known to have a proper way to make calls."""
    if completion.filtered:
        # What came before the filter would pass for a whole answer, or a whole batch of calls.
        raise ProviderError(
            "The provider's content filter stopped the reply. Reword the task, or try again with --continue."
        )
    reading = read_text(completion.text, () if completion.calls else tools)
    if calls_natively and _only_shows_calls(completion.text, reading):
        reading = read_text(completion.text, ())
    calls = _native_calls(completion) or [_call(c.name, c.arguments, c.problem) for c in reading.calls]
    reasoning = "\n".join(filter(None, (part.strip() for part in (completion.reasoning, *reading.reasoning))))
    return Reply(
        turn,
        _storable(reading.text),
        tuple(_with_unique_ids(calls, turn, used_ids)),
        _storable(reasoning),
        valid_copy(completion.extras),
        completion.cut_short,
        native_calls=bool(completion.calls),
    )


def _only_shows_calls(text: str, reading: Reading) -> bool:
    """A call among prose is an example, unless it is in the tags that a server failed to parse."""
    if not reading.calls or not reading.text.strip():
        return False
    return bool(_FENCE.search(text)) or not _CALL_TAG.search(text)


def _native_calls(completion: Completion) -> list[Call]:
    calls = []
    for raw in completion.calls:
        call = _call(raw.name, raw.arguments, raw.problem)
        # No arguments at all is valid, unless the limit fell just before them.
        if (
            completion.cut_short
            and raw is completion.calls[-1]
            and (call.problem or not raw.arguments.strip())
        ):
            call = replace(call, problem=CUT_OFF)
        calls.append(replace(call, id=raw.id, extras=valid_copy(raw.extras)))
    return calls


def _call(name: str, arguments: object, problem: str = "") -> Call:
    name = name.strip().removeprefix("functions.")
    if not _NAME.fullmatch(name):
        return Call("", _NO_NAME, {}, problem or f"There is no tool named {name[:64]!a}.")
    try:
        return Call("", name, {} if problem else read_arguments(arguments), problem)
    except ToolError as error:
        return Call("", name, {}, str(error))


def _with_unique_ids(calls: list[Call], turn: int, used_ids: Container[str]) -> Iterator[Call]:
    fresh = (hashlib.sha256(f"{turn} {n}".encode()).hexdigest()[:CALL_ID_LENGTH] for n in count())
    given = set()
    for call in calls:
        call_id = call.id
        while not _ID.fullmatch(call_id) or call_id in used_ids or call_id in given:
            call_id = next(fresh)
        given.add(call_id)
        yield replace(call, id=call_id)


def _storable(text: str) -> str:
    return valid_text(text).replace("\0", "\ufffd")
