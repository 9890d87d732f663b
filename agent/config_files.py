"""Reads the TOML files that users write, with errors that name the file and the key."""

import tomllib
from collections.abc import Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from agent.errors import UsageError


class Schema(BaseModel):
    """A table of settings: frozen, and a misspelt key is an error."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)


S = TypeVar("S", bound=Schema)


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError:
        raise UsageError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        raise UsageError(f"{path} is not valid TOML: {error}") from None
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}") from None


def validate(schema: type[S], values: Mapping[str, Any], source: object) -> S:
    try:
        return schema.model_validate(values)
    except ValidationError as error:
        problem = error.errors()[0]
    key = ".".join(map(str, problem["loc"]))
    if problem["type"] == "extra_forbidden":
        near = get_close_matches(key, schema.model_fields, n=1)
        hint = f" Did you mean {near[0]}?" if near else ""
        raise UsageError(f"{source}: unknown setting {key}.{hint}")
    found = "" if problem["type"] == "missing" else f" (found {problem['input']!r:.60})"
    raise UsageError(f"{source}: {key}: {problem['msg']}{found}")
