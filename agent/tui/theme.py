"""Remembers the chosen theme."""

from collections.abc import Container
from contextlib import suppress

from agent.settings.locations import state_folder


def saved_theme(available: Container[str]) -> str | None:
    with suppress(OSError, ValueError):
        if (name := (state_folder() / "theme").read_text().strip()) in available:
            return name
    return None


def save_theme(name: str) -> None:
    (state_folder() / "theme").write_text(name)
