"""Finds what tells two values apart in a failure's message, so that cutting it does not lose that."""

import re

GAP = "[…]"
BOTH_SIDES = "!="

_SIDE = re.compile(r"[-+](?![-+]{2}|$)|(?i:expected|actual|received|left|right|got|want|but was)\s*:")
_LABEL = re.compile(r"[-+]+\s*|[A-Za-z]+\s*:\s*")
_COMPARISON = re.compile(r"(?<=[\]})'\"]) (?:==|!=) (?=[\[{('\"A-Za-z])")
_BETWEEN_ITEMS = re.compile(r"(?<=[,;] )|(?<=\\n)|(?<=,)(?=\")")
_BETWEEN_WORDS = re.compile(r"(?<= )")
_SHORT_ENOUGH = 160


def side_of(text: str) -> str:
    """The sign of a changed line in a diff, the label of a compared value, BOTH_SIDES, or nothing."""
    side = _SIDE.match(text)
    if side:
        return side[0]
    return BOTH_SIDES if " != " in text else ""


def is_quoted_whole(headline: str, detail: str) -> bool:
    """A diff of two values that the headline quotes whole adds only signs, which models read backwards."""
    sign, _, value = detail.partition(" ")
    if sign not in ("-", "+"):
        return False
    return repr(value) in headline or f": {value} != " in headline or headline.endswith(f" != {value}")


def narrow_pair(first: str, second: str) -> tuple[str, str]:
    """Two long lines, each without the stretches that the other has too. Short ones come back as they are."""
    if min(len(first), len(second)) <= _SHORT_ENOUGH:
        return first, second
    first_items = _items(first)
    second_items = _items(second)
    return _without_shared(first_items, second_items), _without_shared(second_items, first_items)


def narrow_comparison(text: str) -> str:
    """The same for one line that holds both values, as in `assert [...] == [...]`."""
    if len(text) <= 2 * _SHORT_ENOUGH:
        return text
    operator = _COMPARISON.search(text)
    if operator is None:
        return text
    left, right = narrow_pair(text[: operator.start()], text[operator.end() :])
    return left + operator[0] + right


def _items(line: str) -> list[str]:
    """The first item holds the line's label, such as "left:", and is always kept."""
    label = _LABEL.match(line)
    start = label.end() if label else 0
    items = _BETWEEN_ITEMS.split(line[start:])
    if len(items) < 4:
        items = _BETWEEN_WORDS.split(line[start:])
    items[0] = line[:start] + items[0]
    return items


def _without_shared(items: list[str], others: list[str]) -> str:
    kept = {0}
    for index in _differing(items, others):
        # The item before a difference often says where it is: a key, or a field's name.
        kept.update((index - 1, index))
    parts: list[str] = []
    for index, item in enumerate(items):
        if index in kept:
            parts.append(item)
        elif parts[-1] != GAP:
            parts.append(GAP)
    return "".join(parts)


def _differing(items: list[str], others: list[str]) -> list[int]:
    """Indexes into `items`, past the first. This takes linear time, which a true diff would not."""
    if len(items) == len(others):
        return [index for index in range(1, len(items)) if items[index] != others[index]]
    shorter = min(len(items), len(others))
    start = 1
    while start < shorter and items[start] == others[start]:
        start += 1
    shared_end = 0
    while shared_end < shorter - start and items[-1 - shared_end] == others[-1 - shared_end]:
        shared_end += 1
    return list(range(start, max(len(items) - shared_end, start + 1)))
