"""Matches a quotation whose quotes, dashes, spaces or accents only look like the file's."""

import re
import unicodedata
from bisect import bisect_right

from agent.tools.editing.differences import kept_items
from agent.tools.editing.raw_bytes import Replacement

_LOOKALIKES = {
    "'": "\u2018\u2019\u201a\u201b",
    '"': "\u201c\u201d\u201e\u201f",
    "-": "\u2010\u2011\u2012\u2013\u2014\u2015\u2212",
    " ": "\u00a0\u2002\u2003\u2007\u2009\u200a\u202f\u3000",
    "...": "\u2026",
}
_TO_PLAIN = {ord(fancy): plain for plain, group in _LOOKALIKES.items() for fancy in group}
# Accents, the vowels and finals of Hangul, and the voicing marks of kana.
_COMBINING = "\u0300-\u036f\u1160-\u11ff\u3099\u309a"
_CHANGES_LENGTH = re.compile(f".[{_COMBINING}]+|\u2026")
_WORD = re.compile(rf"\.\.\.|[\w{_COMBINING}]+|.", re.DOTALL)


def plain(text: str) -> str:
    """With the characters of a keyboard, and each accent joined to its letter. Lines stay where they are."""
    composed = _CHANGES_LENGTH.sub(lambda found: unicodedata.normalize("NFC", found[0]), text)
    return composed.translate(_TO_PLAIN)


def plain_where_quoted(old: str, new: str) -> str:
    """`new`, made plain only in what it repeats from `old`. The rest is as the model wants it."""
    new_words = _WORD.findall(new)
    repeated = kept_items(_WORD.findall(old), new_words)
    return "".join(plain(word) if index in repeated else word for index, word in enumerate(new_words))


def in_real_text(text: str, replacement: Replacement) -> Replacement | None:
    """Carries a replacement in `plain(text)` over to `text`. None if it would split a character."""
    plain_ends = [0]
    real_ends = [0]
    for found in _CHANGES_LENGTH.finditer(text):
        plain_ends.append(plain_ends[-1] + found.start() - real_ends[-1] + len(plain(found[0])))
        real_ends.append(found.end())

    def real_offset(offset: int) -> int:
        index = bisect_right(plain_ends, offset) - 1
        return real_ends[index] + offset - plain_ends[index]

    start = real_offset(replacement.start)
    end = real_offset(replacement.end)
    if (len(plain(text[:start])), len(plain(text[:end]))) != (replacement.start, replacement.end):
        return None
    real_words = _WORD.findall(text[start:end])
    new_words = _WORD.findall(replacement.text)
    kept = kept_items([plain(word) for word in real_words], new_words)
    words = [real_words[kept[index]] if index in kept else word for index, word in enumerate(new_words)]
    return Replacement(start, end, "".join(words))
