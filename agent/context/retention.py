"""Chooses the code that survives a fold. An edit to text that the model cannot see costs a turn."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import groupby

from agent.context.code import Line
from agent.context.state import TaskState
from agent.outcome import Code

# A header costs about as much as this many lines, so a smaller gap is filled.
_SMALL_GAP = 3


@dataclass
class _Passage:
    """Neighbouring lines with one history, which stay or go together."""

    path: str
    numbers: list[int]
    tokens: int
    worth: float
    pinned: bool


def retain(state: TaskState, dropped: Callable[[int], bool], through: int, budget: int) -> list[Code]:
    """The code for a new layer. Lines that stay visible elsewhere count against the budget too."""
    chosen: dict[str, set[int]] = {}
    for passage in sorted(_passages(state, through), key=lambda p: (not p.pinned, -p.worth)):
        if passage.pinned or passage.tokens <= budget:
            budget -= 0 if passage.pinned else passage.tokens
            known = state.code.files[passage.path]
            moving = {number for number in passage.numbers if dropped(known[number].home)}
            chosen.setdefault(passage.path, set()).update(moving)
    return [code for path in sorted(chosen) for code in _merge(path, chosen[path], state.code.files[path])]


def _passages(state: TaskState, through: int) -> Iterator[_Passage]:
    for path, known in state.code.files.items():
        old = [(number, line) for number, line in sorted(known.items()) if line.home <= through]
        for (_, used, size), group in groupby(
            enumerate(old), lambda item: (item[1][0] - item[0], item[1][1].used, item[1][1].read_size)
        ):
            numbers = [number for _, (number, _) in group]
            age = state.step - max(used, state.last_touched.get(path, 0))
            worth = (4 if path in state.files_changed else 1) / ((age + 5) * size**0.5)
            # A kept step says "shown above" of these lines, which must stay true.
            pinned = used > through
            yield _Passage(path, numbers, sum(known[n].tokens for n in numbers), worth, pinned)


def _merge(path: str, numbers: set[int], known: dict[int, Line]) -> Iterator[Code]:
    runs: list[list[int]] = []
    for number in sorted(numbers):
        gap = range(runs[-1][1] + 1, number) if runs else None
        if gap is not None and all(n in known and (len(gap) <= _SMALL_GAP or known[n].written) for n in gap):
            runs[-1][1] = number
        else:
            runs.append([number, number])
    for start, end in runs:
        yield Code(path, start, "".join(known[n].text + "\n" for n in range(start, end + 1)))
