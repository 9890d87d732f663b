"""An accented letter can be stored as one character or as two, and Linux takes those for two names."""

import os
from contextlib import suppress
from pathlib import Path
from unicodedata import normalize


def as_stored(path: Path) -> Path:
    """The path with each name spelt as its folder has it. A name that exists as given stays."""
    if str(path).isascii():
        return path
    stored = Path()
    for name in path.parts:
        stored /= name if name.isascii() else _stored_name(stored, name)
    return stored


def _stored_name(folder: Path, name: str) -> str:
    with suppress(OSError):
        entries = os.listdir(folder)  # noqa: PTH208 - only the names are wanted
        if name not in entries:
            wanted = normalize("NFC", name)
            return min((entry for entry in entries if normalize("NFC", entry) == wanted), default=name)
    return name
