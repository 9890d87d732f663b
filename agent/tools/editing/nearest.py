"""The lines of a file that are most like a text which it does not hold."""

import re
from collections import Counter
from collections.abc import Sequence
from difflib import get_close_matches
from itertools import chain

from agent.core.outcome import Code, split_lines
from agent.tools.answers import leading

_WORD = re.compile(r"\w{1,60}")
_PLACE = re.compile(r"(?:[^:#\n]*/)?([^/:#\n]{1,255})[:#]L?(\d{1,9})(?:-L?(\d{1,9}))?(?::.*)?")
_CONTEXT = 2
_MAX_LINES = 40
_MAX_RESPELT = 3
_MAX_EXCERPTS = 4
_MAX_LINE_LENGTH = 4000


def nearest_lines(name: str, text: str, wanted: str, cap: int) -> Code | None:
    """In at most `cap` tokens. None if nothing is alike, or if the lines are too long to show."""
    lines = split_lines(text)
    quoted = split_lines(wanted)
    found = _best_window(lines, quoted)
    if found is None:
        return None
    start, end = found
    if end - start > _MAX_LINES:
        # The model has the rest right, so the first line that it lacks is the one to show.
        known = set(quoted)
        start = next((index for index in range(start, end) if lines[index] not in known), start)
    return _excerpt(name, lines, start, end, cap)


def cited_lines(name: str, text: str, wanted: str, cap: int) -> Code | None:
    """The lines that `wanted` points at, if it is a place such as `cart.py:4-6` and no quotation."""
    place = _PLACE.fullmatch(wanted.strip("[] \n"))
    if place is None or place[1] != name.rpartition("/")[2]:
        return None
    lines = split_lines(text)
    first = int(place[2])
    last = max(first, int(place[3] or 0))
    return _excerpt(name, lines, first - 1, last, cap) if 0 < first <= len(lines) else None


def excerpts(name: str, lines: list[str], ranges: Sequence[range], cap: int) -> list[Code]:
    """The first few of these ranges of indexes, as far as they fit in `cap` tokens together."""
    ranges = ranges[:_MAX_EXCERPTS]
    found = []
    shown_to = 0
    for wanted in ranges:
        start = max(wanted.start, shown_to)
        block = lines[start : wanted.stop]
        if (
            block
            and max(map(len, block)) <= _MAX_LINE_LENGTH
            and (shown := leading(block, cap // len(ranges)))
        ):
            found.append(Code(name, start + 1, "".join(f"{line}\n" for line in shown)))
            shown_to = start + len(shown)
    return found


def _excerpt(name: str, lines: list[str], start: int, end: int, cap: int) -> Code | None:
    end = min(end, start + _MAX_LINES)
    for context in (_CONTEXT, 0):
        first = max(0, start - context)
        block = lines[first : end + context]
        if max(map(len, block)) <= _MAX_LINE_LENGTH and len(shown := leading(block, cap)) > start - first:
            return Code(name, first + 1, "".join(f"{line}\n" for line in shown))
    return None


def _features(line: str) -> list[str]:
    return [*_WORD.findall(line), f"={''.join(line.split())}"] if line.strip() else []


def _best_window(lines: list[str], quoted: list[str]) -> tuple[int, int] | None:
    """Slides a window of the quotation's height down the file. Rare words and whole lines count most."""
    frequency = Counter(chain.from_iterable(map(_features, lines)))
    wanted = Counter(chain.from_iterable(map(_features, quoted)))
    for word in [word for word in wanted if word not in frequency and word[0] != "="][:_MAX_RESPELT]:
        alike = (other for other in frequency if other[0] == word[0] and abs(len(other) - len(word)) < 3)
        wanted.update(get_close_matches(word, alike, n=1, cutoff=0.8))
    weights = {word: 1000 + 10_000 // frequency[word] for word in wanted if word in frequency}
    hits = [[word for word in _features(line) if word in weights] for line in lines]

    height = len(quoted)
    best = 0
    best_end = 0
    score = 0
    for index, entering in enumerate(hits):
        for word in hits[index - height] if index >= height else ():
            wanted[word] += 1
            score -= weights[word] * (wanted[word] > 0)
        for word in entering:
            score += weights[word] * (wanted[word] > 0)
            wanted[word] -= 1
        if score > best:
            best = score
            best_end = index + 1
    if not best:
        return None
    # The window ends at its last hit, though the lines that the model got wrong may be those after it.
    start = max(0, best_end - height)
    first_hit = next(index for index in range(start, best_end) if hits[index])
    return start, min(len(lines), max(best_end, first_hit + height))
