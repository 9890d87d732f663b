"""Turns prose and code into the same terms, so that "stripping comments" meets `StripCommentFilter`."""

import re
from functools import lru_cache

_WORD = re.compile(r"[^\W\d]\w{0,80}")
_PART = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\dA-Z_]+")
_ENDING = re.compile(r"(?<=\w{3})(?:ing|ed|ly|(?<![su])s)$")
_NOUN_ENDING = re.compile(r"(?<=\w{3}[ts])ion$|(?<=\w{3}at)or$")
_DOUBLED = re.compile(r"(?<=\w{2})(\w)\1$")
_DOTTED = re.compile(r"[^\W\d]\w{0,80}(?:(?:\.|::)[^\W\d]\w{0,80}){0,6}")
_QUOTED = re.compile(r"`([^`\n]{1,200})`")
_PHRASE_LENGTH = 4
_LONG_WORD = 7
_EVERYDAY_WORDS = """
    a about after again all already also although always an and another any are as at be because been before
    being both but by can cannot could did do does doesn don each either else even every for from get gets
    give gives got had has have here how however i if in instead into is isn it its just let like make makes
    may me merely more most much must my need needs no nor not now of on once only or other our out own please
    rather really same say says see seems shall should simply since so some something still such than that the
    their them then there therefore these they this those though through to too two under until up us use used
    uses using very want was way we well were what when where whether which while who why will with without
    would yet you your self cls def return returns returned const var func fn pub import assert
    bug fix fixes fixed expect expected expects wrong wrongly correct correctly work works broken example
    test tests testing fail fails failed failing failure failures pass passes passing
"""
_EVERYDAY = frozenset(_EVERYDAY_WORDS.split())


def terms(text: str) -> list[str]:
    """The stems of the words and of the parts of names. A name of several parts also counts whole."""
    return [term for word in _WORD.findall(text) for term in _terms_of(word)]


@lru_cache(maxsize=50_000)
def _terms_of(word: str) -> tuple[str, ...]:
    parts = [part.lower() for part in _PART.findall(word)]
    stems = [_stem(part) for part in parts if len(part) > 1 and part not in _EVERYDAY]
    if len(parts) > 1:
        stems.append(_stem("".join(parts)))
    return tuple(stems)


def _stem(word: str) -> str:
    word = _NOUN_ENDING.sub("", _ENDING.sub("", word))
    word = _DOUBLED.sub(r"\1", word)
    if len(word) <= 3:
        return word
    return re.sub("y$", "i", word.removesuffix("e"))


def quoted_in(prose: str) -> list[str]:
    """What stands between backticks."""
    return _QUOTED.findall(prose)


def names_in(prose: str) -> list[str]:
    """What the text spells as code: quoted, called, assigned, dotted, or with capitals or underscores."""
    found = [name for quoted in quoted_in(prose) for name in _DOTTED.findall(quoted)]
    for match in _DOTTED.finditer(prose):
        name = match[0]
        is_used = prose[match.end() : match.end() + 1] in ("(", "=", "[")
        is_compound = re.search(r"[_.:]|\w[A-Z]", name) is not None
        before = prose[max(match.start() - 2, 0) : match.start()]
        is_proper = name[0].isupper() and re.fullmatch(r"[\w,] |.['\"]", before) is not None
        if len(name) > 1 and (is_used or is_compound or is_proper):
            found.append(name)
    return list(dict.fromkeys(name.replace("::", ".") for name in found))


def plain_words(prose: str) -> set[str]:
    """The longer words. A text may name a function by one of them, without any mark."""
    return {word for word in _WORD.findall(prose) if len(word) >= _LONG_WORD and word not in _EVERYDAY}


def phrases(text: str) -> set[tuple[str, ...]]:
    """Every run of a few words. One that a report shares with the code is nearly always a quoted message."""
    words = _WORD.findall(text.lower())
    starts = range(len(words) - _PHRASE_LENGTH + 1)
    runs = (tuple(words[start : start + _PHRASE_LENGTH]) for start in starts)
    return {run for run in runs if not _EVERYDAY.issuperset(run)}
