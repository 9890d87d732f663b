"""Some libraries are set up only through variables. The user's own commands must not inherit those."""

import os

_USERS_VALUES: dict[str, str | None] = {}


def set_for_library(name: str, value: str) -> None:
    _USERS_VALUES.setdefault(name, os.environ.get(name))
    os.environ[name] = value


def users_environment() -> dict[str, str]:
    """The environment as it would be without those."""
    merged = {**os.environ, **_USERS_VALUES}
    return {name: value for name, value in merged.items() if value is not None}
