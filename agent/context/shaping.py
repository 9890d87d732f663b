"""Shapes a result once, when it arrives: nothing that the model can already see, and nothing over the cap."""

import json
from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby
from typing import TypeVar

from agent.context.transcript import Transcript
from agent.core.hints import hint
from agent.core.outcome import Code, Part, handle_of, join_parts, split_lines
from agent.core.tokens import count_tokens, estimate_tokens, fits, take_lines
from agent.events import Observation, ToolResult

Arrival = TypeVar("Arrival", bound=ToolResult | Observation)

# A shorter repeat is cheaper to send than to explain, and easier to read in place.
_LEAST_ELIDED_TOKENS = 60
# What is held back from a batch's cap for each call still to come.
_LEAST_RESULT_TOKENS = 400
_HINT_TOKENS = 45


def shape(transcript: Transcript, event: Arrival, cap: int | None = None) -> Arrival:
    """Fills in what the model is shown. The caller stores `stored_output(event)` under its handle."""
    outcome = event.outcome
    view = transcript.state.code
    handle = handle_of(stored_output(event))
    parts = list(outcome.parts)
    may_deduplicate = isinstance(event, Observation) or event.traits.deduplicate
    if transcript.policy.deduplicate_lines and may_deduplicate:
        parts = [new for part in parts for new in _without_repeats(part, transcript)]
    shown = tuple(cut(parts, cap or _room(transcript, event), handle, paged=outcome.raw is None))
    shaped = replace(
        event,
        outcome=replace(outcome, raw=None),
        shown=shown,
        handle=handle,
        raw_tokens=estimate_tokens(stored_output(event)),
        shown_tokens=count_tokens(join_parts(shown)),
    )
    if isinstance(shaped, Observation):
        return shaped
    repeated = (
        0 if parts == list(outcome.parts) else count_tokens(outcome.text) - count_tokens(join_parts(parts))
    )
    reread = any(isinstance(part, Code) and view.was_dropped(part) for part in outcome.parts)
    return replace(shaped, repeated_tokens=repeated, reread=reread)


def stored_output(event: ToolResult | Observation) -> str:
    return event.outcome.text if event.outcome.raw is None else event.outcome.raw


def cut(parts: list[Part], cap: int, handle: str, paged: bool = True) -> Iterator[Part]:
    """The parts within `cap` tokens. `paged` says that the handle's lines are those of the parts."""
    if fits(join_parts(parts), cap):
        yield from parts
        return
    room = cap - _HINT_TOKENS
    line = 1
    for index, part in enumerate(parts):
        if fits(str(part), room):
            room -= count_tokens(str(part)) + 1
            line += str(part).count("\n") + 1
            yield part
            continue
        if isinstance(part, Code) and index == len(parts) - 1:
            yield from _cut_code(part, room)
        elif isinstance(part, Code):
            yield from _cut_code(part, room - _HINT_TOKENS)
            next_line = line + str(part).count("\n") + 1
            yield f"[{len(parts) - index - 1} more parts: {_rest(handle, next_line, paged)}]"
        else:
            lines = split_lines(join_parts(parts[index:]))
            head = take_lines(lines, room * 3 // 4) or [lines[0][: max(room // 4, 0)] + "…"]
            tail = take_lines(reversed(lines[len(head) :]), room // 4) if index == len(parts) - 1 else []
            whole = len(head) - (head[0] != lines[0])
            gap = f"[{len(lines) - whole - len(tail)} lines cut: {_rest(handle, line + whole, paged)}]"
            yield "\n".join([*head, gap, *reversed(tail)])
        return


def _rest(handle: str, line: int, paged: bool) -> str:
    """The call that returns what was cut."""
    return hint("output_from_line" if paged else "whole_output", handle=handle, offset=line).text


def _cut_code(code: Code, room: int) -> Iterator[Part]:
    header = count_tokens(str(replace(code, text="")))
    lines = take_lines(split_lines(code.text), room - 2 * header)
    if lines:
        yield replace(code, text="".join(line + "\n" for line in lines))
    start = code.start + len(lines)
    path = json.dumps(code.path, ensure_ascii=False)
    call = hint("rest_of_code", path=path, start=start, end=code.end).text
    yield f"[{code.end - start + 1} more lines: {call}]"


def _room(transcript: Transcript, event: ToolResult | Observation) -> int:
    """The results of one reply share a cap, so that parallel reads cannot flood the window."""
    policy = transcript.policy
    waiting = max(len(transcript.unanswered_calls()) - 1, 0)
    block = transcript.newest
    observed = sum(added.shown_tokens for added in block.additions if isinstance(added, Observation))
    left = policy.batch_tokens - observed - sum(result.shown_tokens for result in block.results)
    fair_share = max(left // (waiting + 1), 2 * _HINT_TOKENS)
    room = max(left - waiting * _LEAST_RESULT_TOKENS, fair_share)
    if event.outcome.tests or (isinstance(event, ToolResult) and event.traits.activity == "command"):
        # A read can be asked for again, but a verdict must arrive whatever came before it.
        room = max(room, _LEAST_RESULT_TOKENS, policy.result_tokens * policy.compact_tool_result)
    return min(room, policy.read_tokens + 2 * _HINT_TOKENS)


def _without_repeats(part: Part, transcript: Transcript) -> Iterator[Part]:
    if isinstance(part, str):
        yield part
        return
    lines = zip(split_lines(part.text), transcript.state.code.visible(part), strict=True)
    start = part.start
    pending = ""
    for visible, group in groupby(lines, key=lambda pair: pair[1]):
        text = "".join(line + "\n" for line, _ in group)
        if not visible or fits(text, _LEAST_ELIDED_TOKENS):
            pending += text
            continue
        if pending:
            yield replace(part, start=start, text=pending)
        first = start + pending.count("\n")
        start = first + text.count("\n")
        pending = ""
        yield f"{part.path}:{first}-{start - 1} unchanged, shown above"
    if start == part.start:
        yield part
    elif pending:
        yield replace(part, start=start, text=pending)
