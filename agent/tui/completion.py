"""What to offer for a half-typed command, file or symbol."""

import asyncio
import heapq
import time
from enum import IntEnum
from pathlib import Path

from agent.code.completion import symbols_starting
from agent.code.ripgrep import repository_files
from agent.core.errors import FarthingError
from agent.settings.schema import Settings
from agent.tui.commands import summaries
from agent.tui.widgets.composer import Suggestion
from agent.workspace.paths import Paths

_MOST_FILES = 20
_MOST_SYMBOLS = 10
_LISTING_SECONDS = 10
_PAUSE_SECONDS = 0.05


class _Match(IntEnum):
    """How well a path fits what was typed, from best to worst."""

    AT_THE_START = 0
    IN_THE_NAME = 1
    IN_THE_PATH = 2
    SAME_LETTERS_IN_ORDER = 3


class Completer:
    """Suggests commands after a `/`, and files and symbols after an `@`."""

    def __init__(self, root: Path, settings: Settings):
        self._paths = Paths(root, allow_secret_files=settings.allow_secret_files, hide=settings.hide)
        self._files: list[str] = []
        self._listed = float("-inf")

    async def suggest(self, word: str) -> list[Suggestion]:
        if word.startswith("/"):
            known = summaries(self._paths.root).items()
            found = [Suggestion(f"/{name}", words) for name, words in known if name.startswith(word[1:])]
            return sorted(found, key=lambda suggestion: suggestion.text != word)
        # The next key cancels this, before any search has begun.
        await asyncio.sleep(_PAUSE_SECONDS)
        try:
            return await asyncio.to_thread(self._mentions, word[1:])
        except FarthingError:
            return []

    def _mentions(self, typed: str) -> list[Suggestion]:
        if time.monotonic() - self._listed > _LISTING_SECONDS:
            self._files = repository_files(self._paths)
            self._listed = time.monotonic()
        best = self._best_files(typed.casefold())
        close = [_file(path) for match, path in best if match < _Match.SAME_LETTERS_IN_ORDER]
        loose = [_file(path) for match, path in best if match == _Match.SAME_LETTERS_IN_ORDER]
        symbols = [Suggestion(f"@{name}", "symbol") for name in symbols_starting(self._paths, typed)]
        found = [*close, *symbols[:_MOST_SYMBOLS], *loose]
        # A word that is already whole comes first, so that Enter sends it as it is.
        return sorted(found, key=lambda suggestion: suggestion.text != f"@{typed}")

    def _best_files(self, wanted: str) -> list[tuple[_Match, str]]:
        """Among equal matches, the shorter path comes first."""
        ranked = []
        for path in self._files:
            match = _match(path.casefold(), wanted)
            if match is not None:
                ranked.append((match, len(path), path))
        best = heapq.nsmallest(_MOST_FILES, ranked)
        return [(match, path) for match, _, path in best if path.isprintable()]


def _file(path: str) -> Suggestion:
    return Suggestion(f'@"{path}"' if " " in path else f"@{path}")


def _match(path: str, wanted: str) -> _Match | None:
    name = path.rpartition("/")[2]
    if name.startswith(wanted) or path.startswith(wanted):
        return _Match.AT_THE_START
    if wanted in name:
        return _Match.IN_THE_NAME
    if wanted in path:
        return _Match.IN_THE_PATH
    # Each `in` uses up the iterator as far as its letter, so the letters must come in order.
    letters = iter(path if "/" in wanted else name)
    if all(letter in letters for letter in wanted):
        return _Match.SAME_LETTERS_IN_ORDER
    return None
