"""Chooses the code that survives a fold. An edit to text that the model cannot see costs a turn."""

import math
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import groupby
from operator import itemgetter

from agent.context.code import Line
from agent.context.comments import long_comments
from agent.context.state import TaskState
from agent.core.file_kinds import is_prose_or_data, is_test_file
from agent.core.outcome import Code
from agent.core.policy import Policy

# A header costs about as much as this many lines, so a smaller gap is filled.
_SMALL_GAP = 3
# A model that asks for more lines than this is browsing, and each line is less likely to matter.
_FOCUSED_READ = 50
_PACE_OF_CHANGED_FILES = 1 / 3
_PACE_OF_TESTS = 2
_PACE_OF_PROSE = 5
_PACE_OF_COMMENTS = 5


@dataclass
class _Passage:
    """Neighbouring lines with one history, which stay or go together."""

    path: str
    numbers: list[int]
    tokens: int
    staleness: float
    pinned: bool


def retain(state: TaskState, dropped: Callable[[int], bool], through: int, policy: Policy) -> list[Code]:
    """The code for a new layer. Lines that stay visible elsewhere count against the budget too."""
    moving: dict[str, set[int]] = {}
    for passage in _chosen(state, through, policy):
        known = state.code.files[passage.path]
        moving.setdefault(passage.path, set()).update(n for n in passage.numbers if dropped(known[n].home))
    return [code for path in sorted(moving) for code in _merge(path, moving[path], state.code.files[path])]


def live_tokens(state: TaskState, through: int, policy: Policy) -> Counter[int]:
    """For each step, the tokens of its code that a fold would keep."""
    tokens: Counter[int] = Counter()
    for passage in _chosen(state, through, policy):
        for number in passage.numbers:
            line = state.code.files[passage.path][number]
            tokens[line.home] += line.tokens
    return tokens


def _chosen(state: TaskState, through: int, policy: Policy) -> Iterator[_Passage]:
    budget = policy.state_code_tokens
    for passage in sorted(_passages(state, through), key=lambda passage: passage.staleness):
        if passage.pinned:
            yield passage
        elif passage.tokens <= budget and passage.staleness <= policy.state_code_steps:
            budget -= passage.tokens
            yield passage


def _passages(state: TaskState, through: int) -> Iterator[_Passage]:
    for path, known in state.code.files.items():
        old = {number: known[number] for number in sorted(known) if known[number].home <= through}
        comments = long_comments({number: line.text for number, line in old.items()})
        histories = (
            (number - index, line.used, line.read_size, number in comments)
            for index, (number, line) in enumerate(old.items())
        )
        for (_, used, size, is_comment), group in groupby(zip(histories, old, strict=True), itemgetter(0)):
            numbers = [number for _, number in group]
            staleness = _staleness(state, path, used, size) * (_PACE_OF_COMMENTS if is_comment else 1)
            # A kept step says "shown above" of these lines, which must stay true.
            pinned = used > through
            yield _Passage(path, numbers, sum(known[n].tokens for n in numbers), staleness, pinned)


def _staleness(state: TaskState, path: str, used: int, read_size: int) -> float:
    """Steps since the model's mind was on these lines, counted faster for what is seldom edited."""
    since_read = state.step - used
    since_named = state.step - max(used, state.last_touched.get(path, 0))
    pace = math.sqrt(max(read_size / _FOCUSED_READ, 1))
    pace *= _PACE_OF_PROSE if is_prose_or_data(path) else _PACE_OF_TESTS if is_test_file(path) else 1
    pace *= _PACE_OF_CHANGED_FILES if path in state.files_changed else 1
    return pace * (1 + (2 * since_named + since_read) / 3)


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
