"""Names to offer while the user types."""

import re

from agent.code.ripgrep import Pattern, matching_words
from agent.workspace.paths import Paths

_DECLARES = (
    r"\b(def|class|fn|func|fun|function|struct|enum|trait|interface|type|const|module) +(\([^)]*\) *)?"
)


def symbols_starting(paths: Paths, prefix: str) -> list[str]:
    """Names that follow a defining keyword, shortest first: quick enough to offer while typing."""
    if not re.fullmatch(r"\w{2,100}", prefix):
        return []
    found = matching_words(paths, Pattern(rf"{_DECLARES}(?i:{prefix})\w*"), None, 500)
    return sorted({re.split(r"[ )]", text)[-1] for text in found}, key=lambda name: (len(name), name))
