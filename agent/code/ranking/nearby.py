"""Chooses the files that a ranking may look at, so that its cost does not grow with the repository."""

import heapq
import math
import os
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from agent.code.ranking.words import names_in, terms
from agent.code.ripgrep import repository_files
from agent.core.errors import UsageError
from agent.core.file_kinds import is_vendored
from agent.core.outcome import Failure
from agent.workspace.git import Git
from agent.workspace.paths import Paths

_LARGE_REPOSITORY = 4000
_FILES_OF_LARGE = 500
_MOST_CLUES = 24
_MOST_WORDS = 16
_SEARCHED_BYTES = 200_000
# What a path gains when a failure names its file, when it lies at the root, and for each folder less.
_IN_FAILURE = 100
_AT_ROOT = 5
_PER_FOLDER = 0.01


@dataclass(frozen=True)
class Nearby:
    """The project's own files."""

    names: list[str]
    is_whole: bool
    """False in a large repository, where these are only the files whose paths are nearest to the task."""


def files_near(paths: Paths, task: str, failures: Sequence[Failure]) -> Nearby:
    names = _tracked(paths)
    if len(names) <= _LARGE_REPOSITORY:
        names = repository_files(paths)
    is_whole = len(names) <= _LARGE_REPOSITORY
    if not is_whole:
        nearest = _nearest_by_path(names, task, failures)
        names = sorted(name for name in nearest if _is_plain_file(paths, name))
    return Nearby([name for name in names if not is_vendored(name)], is_whole)


def word_hits(paths: Paths, names: Sequence[str], task: str) -> defaultdict[str, float]:
    """How well the text of each file matches the task's most telling words. Nothing is parsed for this."""
    words = _telling_words(task)[:_MOST_WORDS]
    counts: dict[str, dict[str, int]] = {word: {} for word in words}
    for name in names:
        try:
            with (paths.root / name).open("rb") as file:
                content = file.read(_SEARCHED_BYTES).lower()
        except OSError:
            continue
        for word in words:
            if count := content.count(word.encode(errors="replace")):
                counts[word][name] = count
    hits: defaultdict[str, float] = defaultdict(float)
    for by_file in counts.values():
        for name, count in by_file.items():
            hits[name] += math.log(1 + len(names) / len(by_file)) * count / (count + 1)
    return hits


def _tracked(paths: Paths) -> list[str]:
    """Git lists a large tree far faster than a walk does. Empty where there is no git."""
    try:
        return Git(paths.root).names("ls-files", "-z")
    except UsageError:
        return []


def _is_plain_file(paths: Paths, name: str) -> bool:
    path = paths.root / name
    return name.isprintable() and not paths.is_secret(name) and path.is_file() and not path.is_symlink()


def _telling_words(task: str) -> list[str]:
    """In lower case: what the task spells as code, and then its longest words."""
    words = [part.lower() for name in names_in(task) for part in name.split(".")]
    words += sorted(terms(task), key=len, reverse=True)
    return [word for word in dict.fromkeys(words) if len(word) > 2]


def _nearest_by_path(names: list[str], task: str, failures: Sequence[Failure]) -> list[str]:
    spellings = [place.path for failure in failures for place in failure.locations]
    spellings += [failure.name.partition("::")[0] for failure in failures]
    failing_files = dict.fromkeys(os.path.basename(spelling) for spelling in spellings)  # noqa: PTH119
    # The source of `test_orders.py` is likely to have "order" in its path.
    clues = [*_telling_words(task)[:_MOST_WORDS], *terms(" ".join(failing_files))]
    scores = [_AT_ROOT if "/" not in name else -_PER_FOLDER * name.count("/") for name in names]
    lowered = [name.lower() for name in names]
    for clue in list(dict.fromkeys(clues))[:_MOST_CLUES]:
        places = [at for at, name in enumerate(lowered) if clue in name]
        rarity = math.log(len(names) / max(len(places), 1))
        for at in places:
            scores[at] += rarity
    endings = tuple(f"/{name}" for name in failing_files)
    for at, name in enumerate(names if failures else ()):
        if name in failing_files or name.endswith(endings[:_MOST_CLUES]):
            scores[at] += _IN_FAILURE
    return [names[at] for at in heapq.nlargest(_FILES_OF_LARGE, range(len(names)), key=scores.__getitem__)]
