"""Reads a call's arguments. They are taken whole or not at all: a mended half could become half a file."""

import json
import math
from typing import Any

from agent.core.errors import ToolError
from agent.models.unicode import valid_text

MAX_CHARACTERS = 2_000_000
MAX_DEPTH = 32

CUT_OFF = "The call was cut off, so it did not run. Send it again, in smaller pieces if it is long."
_TOO_DEEP = f"The arguments nest more than {MAX_DEPTH} deep. Send simpler ones."


def parse_json(text: str) -> Any:
    """Raises ToolError with advice for the model."""
    if len(text) > MAX_CHARACTERS:
        raise ToolError(f"The arguments exceed {MAX_CHARACTERS:,} characters. Send smaller pieces.")
    try:
        return json.loads(text, strict=False)
    except RecursionError:
        raise ToolError(_TOO_DEEP) from None
    except ValueError as error:
        why = getattr(error, "msg", "A number is too long").removesuffix(" at").removesuffix(" starting")
        # A bare quote ends its string early, and the parser then misses a comma.
        advice = ', writing each " inside a string as \\"' if "','" in why else ""
        raise ToolError(
            f"The call is incomplete or not valid JSON ({why}), so it did not run. "
            f"Send it again whole{advice}."
        ) from None


def read_arguments(value: object) -> dict[str, Any]:
    """From JSON text, which some models encode twice, or from a parsed value."""
    for _ in range(2):
        if isinstance(value, str):
            value = parse_json(value.strip() or "{}")
    if not isinstance(value, dict):
        raise ToolError('The arguments must be one JSON object, as in {"name": "value"}.')
    checked: dict[str, Any] = _checked(value, MAX_DEPTH)
    return checked


def _checked(value: Any, depth: int) -> Any:
    if isinstance(value, dict | list) and not depth:
        raise ToolError(_TOO_DEEP)
    if isinstance(value, dict):
        return {_checked(key, depth): _checked(item, depth - 1) for key, item in value.items()}
    if isinstance(value, list):
        return [_checked(item, depth - 1) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        raise ToolError("The arguments hold a number that JSON does not allow.")
    if isinstance(value, str):
        text = valid_text(value)
        if "\0" in text or text.count("\ufffd") != value.count("\ufffd"):
            raise ToolError(
                "The arguments hold a NUL or half a surrogate pair. Escape its backslash, or omit it."
            )
        return text
    return value
