"""Wording that the reading tools share."""

import json
from collections.abc import Sequence

from agent.core.outcome import Outcome, handle_of
from agent.core.tokens import count_tokens, fits, take_lines


def call(tool: str, **arguments: str | int | None) -> str:
    """A call as a model would write it."""
    given = (f"{key}={json.dumps(value, ensure_ascii=False)}" for key, value in arguments.items() if value)
    return f"{tool}({', '.join(given)})"


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}" + ("" if number == 1 else "s")


def leading(lines: Sequence[str], cap: int, beside: str = "") -> Sequence[str]:
    """The first lines that fit in `cap` tokens together with `beside`."""
    if fits("\n".join([*lines, beside]), cap):
        return lines
    return take_lines(lines, cap - count_tokens(beside) - 2)


def paged(lines: Sequence[str], cap: int) -> Outcome:
    """As many lines as fit, and the call that returns the others."""
    raw = "\n".join(lines)
    if fits(raw, cap):
        return Outcome((raw,))

    def rest(shown: int) -> str:
        return f"{len(lines) - shown} more: {call('read_output', handle=handle_of(raw), offset=shown + 1)}"

    shown = leading(lines, cap, beside=rest(0))
    return Outcome(("\n".join([*shown, rest(len(shown))]),), raw=raw)
