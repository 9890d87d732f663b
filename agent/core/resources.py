"""Finds the data folders: inside the package when installed, at the root in a checkout."""

import tomllib
from functools import cache
from pathlib import Path

_PACKAGE = Path(__file__).parents[1]


def data_folder(name: str) -> Path:
    packaged = _PACKAGE / "data" / name
    return packaged if packaged.is_dir() else _PACKAGE.parent / name


@cache
def prompt_text(name: str) -> str:
    return (data_folder("prompts") / f"{name}.md").read_text(encoding="utf-8").strip()


@cache
def phrases(name: str) -> dict[str, str]:
    return tomllib.loads((data_folder("prompts") / f"{name}.toml").read_text(encoding="utf-8"))
