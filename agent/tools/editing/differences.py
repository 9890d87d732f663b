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

    def moved(self, old_by: int, new_by: int) -> "Run":
        return Run(
            self.old_start + old_by, self.old_end + old_by, self.new_start + new_by, self.new_end + new_by
        )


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
    end = Run(len(old), len(old), len(new), len(new))
    for run, following in pairwise([start, *changed_runs(old, new), end]):
        kept.update(enumerate(range(run.old_end, following.old_start), run.new_end))
    return kept


def _runs(old: Sequence[Hashable], new: Sequence[Hashable], within: Run, depth: int) -> Iterator[Run]:
    old_start, old_end, new_start, new_end = within
    while old_start < old_end and new_start < new_end and old[old_start] == new[new_start]:
        old_start += 1
        new_start += 1
    while old_start < old_end and new_start < new_end and old[old_end - 1] == new[new_end - 1]:
        old_end -= 1
        new_end -= 1
    removed = old[old_start:old_end]
    added = new[new_start:new_end]
    if not removed and not added:
        return
    if len(removed) * len(added) <= _MAX_COMPARISONS:
        for tag, *bounds in SequenceMatcher(None, removed, added, autojunk=False).get_opcodes():
            if tag != "equal":
                yield Run(*bounds).moved(old_start, new_start)
    elif depth and (anchors := _anchors(removed, added)):
        fences = [(-1, -1), *anchors, (len(removed), len(added))]
        for (old_above, new_above), (old_below, new_below) in pairwise(fences):
            if old_below - old_above > 1 or new_below - new_above > 1:
                between = Run(old_above + 1, old_below, new_above + 1, new_below)
                yield from _runs(old, new, between.moved(old_start, new_start), depth - 1)
    else:
        yield Run(old_start, old_end, new_start, new_end)


def _anchors(old: Sequence[Hashable], new: Sequence[Hashable]) -> list[tuple[int, int]]:
    """As in patience diff: the most items that occur once on each side, and in the same order."""
    old_counts = Counter(old)
    new_counts = Counter(new)
    places = {item: index for index, item in enumerate(new) if new_counts[item] == old_counts[item] == 1}
    pairs = [(index, places[item]) for index, item in enumerate(old) if item in places]
    pile_tops: list[int] = []
    piles = []
    for _, new_index in pairs:
        pile = bisect_left(pile_tops, new_index)
        pile_tops[pile : pile + 1] = [new_index]
        piles.append(pile)
    chain: list[tuple[int, int]] = []
    for pair, pile in zip(reversed(pairs), reversed(piles), strict=True):
        if pile == len(pile_tops) - len(chain) - 1:
            chain.append(pair)
    return chain[::-1]


def file_edit(name: str, before: str | None, after: str | None) -> FileEdit:
    """None stands for a file that is not there."""
    old = whole_lines(before or "")
    new = whole_lines(after or "")
    runs = changed_runs(old, new)
    splices = []
    for run in runs:
        added = "".join(line.removesuffix("\n") + "\n" for line in new[run.new_start : run.new_end])
        splices.append(Splice(run.new_start + 1, run.old_end - run.old_start, added))
    source = "/dev/null" if before is None else f"a/{name}"
    target = "/dev/null" if after is None else f"b/{name}"
    lines = (line for group in _groups(runs) for line in _hunk(old, new, group))
    body = "".join(line if line[-1] == "\n" else f"{line}\n\\ No newline at end of file\n" for line in lines)
    return FileEdit(name, tuple(splices), f"--- {source}\n+++ {target}\n{body}")


def _groups(runs: list[Run]) -> list[list[Run]]:
    groups: list[list[Run]] = []
    for run in runs:
        if not groups or run.old_start - groups[-1][-1].old_end > 2 * _CONTEXT:
            groups.append([])
        groups[-1].append(run)
    return groups


def _hunk(old: list[str], new: list[str], runs: list[Run]) -> Iterator[str]:
    first = runs[0]
    last = runs[-1]
    above = min(_CONTEXT, first.old_start)
    below = min(_CONTEXT, len(old) - last.old_end)

    def span(start: int, end: int) -> str:
        count = end - start + above + below
        return f"{start - above + bool(count)},{count}"

    yield f"@@ -{span(first.old_start, last.old_end)} +{span(first.new_start, last.new_end)} @@\n"
    position = first.old_start - above
    for run in runs:
        yield from (f" {line}" for line in old[position : run.old_start])
        yield from (f"-{line}" for line in old[run.old_start : run.old_end])
        yield from (f"+{line}" for line in new[run.new_start : run.new_end])
        position = run.old_end
    yield from (f" {line}" for line in old[position : position + below])
