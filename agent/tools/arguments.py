"""Checks a call's arguments against its tool's signature, forgiving the slips that models often make."""

import inspect
import json
import shlex
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

from pydantic import ConfigDict, ValidationError, create_model

from agent.core.errors import ToolError

_PATH_ALIASES = ("file", "file_path", "filename", "file_name", "directory", "dir", "folder")
_CONFIG = ConfigDict(coerce_numbers_to_str=True, allow_inf_nan=False)


class Signature:
    """A tool's arguments: their names, their other spellings and their types."""

    def __init__(self, function: Callable[..., Any], aliases: Mapping[str, list[str]]):
        _, *parameters = inspect.signature(function, eval_str=True).parameters.values()
        fields: dict[str, Any] = {
            p.name: (p.annotation, ... if p.default is p.empty else p.default) for p in parameters
        }
        self._model = create_model(function.__name__, __config__=_CONFIG, **fields)
        spellings = {name: [name, *aliases.get(name, ())] for name in fields}
        if "path" in spellings:
            spellings["path"] += _PATH_ALIASES
        self._names = {_bare(alias): name for name, names in spellings.items() for alias in names}
        schema = self._model.model_json_schema()
        self.required: list[str] = schema.get("required", [])
        self.types = {name: _type_of(field) for name, field in schema["properties"].items()}

    def check(self, arguments: Mapping[str, Any], usage: str) -> dict[str, Any]:
        """The arguments under their real names and types."""
        given = {}
        for key, value in arguments.items():
            name = self._names.get(_bare(key))
            if value is None or (value == "" and name and self.types[name]["type"] != "string"):
                continue
            if name is None:
                raise ToolError(f"Unknown argument {key!r:.40}. Use {usage}.")
            if name in given:
                raise ToolError(f"{name} is given twice. Use {usage}.")
            given[name] = _unpacked(name, value, self.types[name]["type"])
        try:
            return dict(self._model.model_validate(given).model_dump(exclude_unset=True))
        except ValidationError as error:
            problem = error.errors()[0]
        what = "is missing" if problem["type"] == "missing" else f"is wrong: {problem['msg']}"
        raise ToolError(f"{problem['loc'][0]} {what}. Use {usage}.")


def _bare(name: str) -> str:
    return name.replace("_", "").replace("-", "").lower()


def _type_of(field: dict[str, Any]) -> dict[str, Any]:
    """The least JSON schema that every provider takes."""
    kind = field.get("anyOf", [field])[0].get("type", "string")
    return {"type": kind, "items": {"type": "object"}} if kind == "array" else {"type": kind}


def _unpacked(name: str, value: Any, kind: str) -> Any:
    if kind in ("array", "object") and isinstance(value, str):
        with suppress(ValueError, RecursionError):
            return json.loads(value)
    if kind == "string" and isinstance(value, list) and value and all(isinstance(v, str) for v in value):
        return shlex.join(value) if name in ("command", "filter") else "\n".join(value)
    return value
