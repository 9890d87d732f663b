"""Reads the TOML files that users write, with errors that name the file and the key."""

import re
import tomllib
import unicodedata
from collections.abc import Iterator, Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ConfigDict, ValidationError

from agent.core.errors import UsageError


class Schema(BaseModel):
    """A table of settings: frozen, and a misspelt key is an error."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)


S = TypeVar("S", bound=Schema)


def read_toml(path: Path) -> dict[str, Any]:
    try:
        text = path.read_text(encoding="utf-8-sig")
        return tomllib.loads(text)
    except UnicodeDecodeError:
        raise UsageError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        raise UsageError(f"{path} is not valid TOML: {error}.{_lookalike(text, str(error))}") from None
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}") from None


def validate(schema: type[S], values: Mapping[str, Any], source: object) -> S:
    try:
        return schema.model_validate(values)
    except ValidationError as error:
        problem = error.errors()[0]
    path = [str(part) for part in problem["loc"]]
    key = ".".join(path)
    message = problem["msg"].removeprefix("Value error, ")
    if problem["type"] == "extra_forbidden":
        raise UsageError(f"{source}: unknown setting {key}.{_advice(schema, path)}")
    if not key:
        raise UsageError(f"{source}: {message}")
    found = "" if problem["type"] == "missing" else f" (found {problem['input']!r:.60})"
    raise UsageError(f"{source}: {key}: {message}{found}")


def _lookalike(text: str, error: str) -> str:
    """Text pasted from a web page has curly quotes and no-break spaces, which look right in an editor."""
    if place := re.search(r"line (\d+), column (\d+)", error):
        line = text.split("\n")[int(place[1]) - 1]
        column = int(place[2])
        found = line[column - 1 : column]
        if not found.isascii():
            return f" The character there is {unicodedata.name(found, ascii(found))}."
    return ""


def _advice(schema: type[Schema], path: list[str]) -> str:
    """Where an unknown key belongs, or which one was meant."""
    name = path[-1]
    outer = schema.model_fields
    inner = {key: list(_keys_in(field.annotation)) for key, field in outer.items()}
    if len(path) > 1 and name in outer:
        return " It belongs above the first [table]."
    if len(path) == 1 and (table := next((key for key in inner if name in inner[key]), None)):
        return f" It belongs in a table under {table}."
    if near := get_close_matches(name, inner[path[0]] if len(path) > 1 else outer, n=1):
        return f" Did you mean {near[0]}?"
    # TOML reads [models.gpt-4.1] as a key "1" within a table "gpt-4".
    if len(path) > 2 and name[:1].isdigit():
        return " Put a name that holds a dot in quotes."
    return ""


def _keys_in(annotation: Any) -> Iterator[str]:
    """Those of the tables within a type, however deep."""
    for argument in get_args(annotation):
        yield from _keys_in(argument)
    for key, field in getattr(annotation, "model_fields", {}).items():
        yield key
        yield from _keys_in(field.annotation)
