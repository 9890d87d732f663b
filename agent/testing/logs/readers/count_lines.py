"""Reads the line in which a runner of any kind counts its tests, such as "63 examples, 3 failures"."""

import re

_KINDS = {
    "passed": r"pass(?:ed|ing|es)?|succe(?:ss|sses|eded)|flaky",
    "failed": r"fail(?:ed|ing|ures?|s)?",
    "errors": r"errors?",
    "skipped": r"skip(?:ped|s)?|pending(?: specs?)?|todo|ignored|excluded|incomplete|did not run|disabled",
    "total": r"tests?|specs?|examples?|runs?|total(?: tests)?",
    "other": r"assertions?|doctests?|warnings?|risky|steps?|measured|filtered out|interrupted",
}
_KIND = "|".join(f"(?P<{name}>{words})" for name, words in _KINDS.items())
_NUMBER_FIRST = re.compile(rf"\b(?P<number>\d{{1,9}}) (?:(?:tests?|specs?) )?(?:{_KIND})\b", re.IGNORECASE)
_WORD_FIRST = re.compile(rf"\b(?:{_KIND}):? +(?P<number>\d{{1,9}})\b", re.IGNORECASE)
_DURATION = re.compile(
    r"(?:in |duration:? *)?\b[\d.]+ ?(?:ms|s|m|secs?|seconds)\b(?: - \S+.*)?", re.IGNORECASE
)
_FILLER = re.compile(r"\W*(?:(?:ok|failed|passed|tests?|results?|summary|and|with)\b\W*)*", re.IGNORECASE)
_LONGEST = 200


def counts_in(line: str) -> dict[str, int]:
    """Numbers by kind, if the line holds nothing else. The kinds are the keys of `_KINDS`."""
    if len(line) > _LONGEST:
        return {}
    text = _DURATION.sub("", line)
    for pattern in (_WORD_FIRST, _NUMBER_FIRST):
        if _FILLER.fullmatch(pattern.sub("", text)):
            counts = _by_kind(pattern, text)
            # Linters and compilers count errors and warnings too.
            if counts.keys() - {"errors", "other"}:
                return counts
    return {}


def _by_kind(pattern: re.Pattern[str], text: str) -> dict[str, int]:
    counts: dict[str, int] = {}
    for found in pattern.finditer(text):
        kind = next(name for name in _KINDS if found[name])
        counts[kind] = counts.get(kind, 0) + int(found["number"])
    return counts
