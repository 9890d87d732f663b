"""Names in the repository that a misspelt one may stand for."""

import re
from difflib import get_close_matches

from agent.code.ripgrep import Pattern, matching_words
from agent.code.scope import Scope
from agent.workspace.paths import Paths

_LONGEST_NAME = 80
_MOST_MATCHES = 200_000
_MOST_SUGGESTED = 5


def near_names(paths: Paths, name: str, scope: Scope) -> list[str]:
    """One slip leaves the start or the end of a name whole, so ripgrep can gather the candidates."""
    letters = re.sub(r"[^a-z0-9]", "", name.lower())[:_LONGEST_NAME]
    if not letters:
        return []
    size = min(max(2, (len(letters) - 1) // 2), 8)
    start = "_?".join(letters[:size])
    end = "_?".join(letters[-size:])
    whole = "_?".join(letters)
    pattern = Pattern(rf"(?-u:\w*(?:\b{start}|{end}\b|{whole})\w*)", ("--ignore-case",))
    spellings: dict[str, list[str]] = {}
    for word in sorted(matching_words(paths, pattern, scope.base, _MOST_MATCHES)):
        if len(word) < _LONGEST_NAME:
            spellings.setdefault(word.replace("_", "").lower(), []).append(word)
    near = get_close_matches(letters, spellings, n=4, cutoff=0.75)
    near += sorted((key for key in spellings if letters in key and key not in near), key=len)
    return [word for key in near for word in spellings[key]][:_MOST_SUGGESTED]
