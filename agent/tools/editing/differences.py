"""Where two texts differ, in near-linear time. difflib alone is quadratic or worse on large files."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from difflib import SequenceMatcher
from itertools import pairwise
from typing import NamedTuple

from agent.core.outcome import FileEdit, Splice

_CONTEXT = 3
_MAX_DEPTH = 4
_MAX_COMPARISONS = 10_000


class Run(NamedTuple):
    """`old[old_start:old_end]` became `new[new_start:new_end]`."""

    old_start: int
    old_end: int
    new_start: int
    new_end: int


def whole_lines(text: str) -> list[str]:
    """Lines with their ends. `splitlines` would also break at form feeds and the like."""
    *ended, last = text.split("\n")
    return [f"{line}\n" for line in ended] + ([last] if last else [])


def changed_runs(old: Sequence[Hashable], new: Sequence[Hashable]) -> list[Run]:
    return list(_runs(old, new, Run(0, len(old), 0, len(new)), _MAX_DEPTH))


def kept_items(old: Sequence[Hashable], new: Sequence[Hashable]) -> dict[int, int]:
    """For each item of `new` that was in `old`, its place there."""
    kept: dict[int, int] = {}
    start = Run(0, 0, 0, 0)
    for one, following in pairwise([start, *changed_runs(old, new), Run(len(old), 0, len(new), 0)]):
        kept.update(enumerate(range(one.old_end, following.old_start), one.new_end))
    return kept


def _runs(old: Sequence[Hashable], new: Sequence[Hashable], within: Run, depth: int) -> Iterator[Run]:
    a, a_end, b, b_end = within
    while a < a_end and b < b_end and old[a] == new[b]:
        a, b = a + 1, b + 1
    while a < a_end and b < b_end and old[a_end - 1] == new[b_end - 1]:
        a_end, b_end = a_end - 1, b_end - 1
    if a == a_end and b == b_end:
        return
    left, right = old[a:a_end], new[b:b_end]
    if len(left) * len(right) <= _MAX_COMPARISONS:
        for tag, i, i_end, j, j_end in SequenceMatcher(None, left, right, autojunk=False).get_opcodes():
            if tag != "equal":
                yield Run(a + i, a + i_end, b + j, b + j_end)
    elif depth and (anchors := _anchors(left, right)):
        for (i, j), (i_end, j_end) in pairwise([(-1, -1), *anchors, (len(left), len(right))]):
            if i_end - i > 1 or j_end - j > 1:
                yield from _runs(old, new, Run(a + i + 1, a + i_end, b + j + 1, b + j_end), depth - 1)
    else:
        yield Run(a, a_end, b, b_end)


def _anchors(old: Sequence[Hashable], new: Sequence[Hashable]) -> list[tuple[int, int]]:
    """As in patience diff: the most items that occur once on each side, and in the same order."""
    in_old, in_new = Counter(old), Counter(new)
    places = {item: j for j, item in enumerate(new) if in_new[item] == in_old[item] == 1}
    pairs = [(i, places[item]) for i, item in enumerate(old) if item in places]
    tops: list[int] = []
    heights = []
    for _, j in pairs:
        heights.append(bisect_left(tops, j))
        tops[heights[-1] : heights[-1] + 1] = [j]
    chain: list[tuple[int, int]] = []
    for pair, height in zip(reversed(pairs), reversed(heights), strict=True):
        if height == len(tops) - len(chain) - 1:
            chain.append(pair)
    return chain[::-1]


def file_edit(name: str, before: str | None, after: str | None) -> FileEdit:
    """None stands for a file that is not there."""
    old, new = whole_lines(before or ""), whole_lines(after or "")
    runs = changed_runs(old, new)
    splices = tuple(
        Splice(b + 1, a_end - a, "".join(line.removesuffix("\n") + "\n" for line in new[b:b_end]))
        for a, a_end, b, b_end in runs
    )
    source = "/dev/null" if before is None else f"a/{name}"
    target = "/dev/null" if after is None else f"b/{name}"
    lines = (line for group in _groups(runs) for line in _hunk(old, new, group))
    body = "".join(line if line[-1] == "\n" else f"{line}\n\\ No newline at end of file\n" for line in lines)
    return FileEdit(name, splices, f"--- {source}\n+++ {target}\n{body}")


def _groups(runs: list[Run]) -> list[list[Run]]:
    groups: list[list[Run]] = []
    for run in runs:
        if not groups or run.old_start - groups[-1][-1].old_end > 2 * _CONTEXT:
            groups.append([])
        groups[-1].append(run)
    return groups


def _hunk(old: list[str], new: list[str], runs: list[Run]) -> Iterator[str]:
    first, last = runs[0], runs[-1]
    above, below = min(_CONTEXT, first.old_start), min(_CONTEXT, len(old) - last.old_end)

    def span(start: int, end: int) -> str:
        count = end - start + above + below
        return f"{start - above + bool(count)},{count}"

    yield f"@@ -{span(first.old_start, last.old_end)} +{span(first.new_start, last.new_end)} @@\n"
    position = first.old_start - above
    for a, a_end, b, b_end in runs:
        yield from (f" {line}" for line in old[position:a])
        yield from (f"-{line}" for line in old[a:a_end])
        yield from (f"+{line}" for line in new[b:b_end])
        position = a_end
    yield from (f" {line}" for line in old[position : position + below])
