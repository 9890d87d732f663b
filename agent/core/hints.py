"""Words that send the model to a tool. They are kept under [hints] in that tool's TOML file."""

import tomllib
from dataclasses import dataclass
from functools import cache

from agent.core.resources import data_folder


@dataclass(frozen=True)
class Hint:
    """Advice that is only worth giving where `tool` is mounted."""

    tool: str
    text: str


def hint(key: str, **values: object) -> Hint:
    template = _templates()[key]
    return Hint(template.tool, template.text.format(**values))


@cache
def _templates() -> dict[str, Hint]:
    templates = {}
    for path in data_folder("tools").glob("*.toml"):
        wording = tomllib.loads(path.read_text(encoding="utf-8"))
        for key, text in wording.get("hints", {}).items():
            templates[key] = Hint(path.stem, text)
    return templates
