"""Turns parsed flags into settings, and into the session to open."""

import tomllib
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from agent.core.errors import UsageError
from agent.ledger.database import Database
from agent.ledger.lookup import find_session
from agent.settings.load import Loaded, load_settings, policy_argument
from agent.settings.schema import Settings
from agent.workspace.paths import find_root


@dataclass(frozen=True)
class Flags:
    """One command line's options."""

    values: dict[str, Any]
    """As click parsed them."""

    @property
    def directory(self) -> Path:
        return Path(self.values["directory"])

    @property
    def root(self) -> Path:
        return find_root(self.directory)

    @property
    def resuming(self) -> bool:
        return bool(self.values.get("continue_") or self.values.get("resume"))

    def load(self) -> Loaded:
        given = {
            key: value
            for key, value in self.values.items()
            if key in Settings.model_fields and value not in (None, ())
        }
        if "set" in given:
            given["set"] = parse_assignments(given["set"])
        if "tools" in given:
            given["tools"] = [name.strip() for name in given["tools"].split(",") if name.strip()]
        if "policy" in given:
            given["policy"] = policy_argument(given["policy"], self.directory)
        return load_settings(self.root, given, self.values.get("trust", False))

    def session(self, database: Database) -> str | None:
        if self.values.get("continue_") and self.values.get("resume"):
            raise UsageError("Give --continue or --resume, not both.")
        return find_session(database, self.root, self.values.get("resume")) if self.resuming else None


def parse_assignments(assignments: Iterable[str]) -> dict[str, Any]:
    values = {}
    for assignment in assignments:
        key, equals, text = assignment.partition("=")
        if not equals:
            raise UsageError(f"--set takes KEY=VALUE, such as outline_large_files=false; found {assignment}.")
        try:
            values[key.strip()] = tomllib.loads(f"value = {text}")["value"]
        except tomllib.TOMLDecodeError:
            values[key.strip()] = text
    return values
