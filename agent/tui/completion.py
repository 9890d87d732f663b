"""What to offer for a half-typed command, file or symbol."""

import asyncio
import heapq
import time
from pathlib import Path

from agent.code.completion import symbols_starting
from agent.code.ripgrep import repository_files
from agent.core.errors import FarthingError
from agent.settings.schema import Settings
from agent.tui.commands import summaries
from agent.tui.widgets.composer import Suggestion
from agent.workspace.paths import Paths

_MOST_FILES, _MOST_SYMBOLS = 20, 10
_LISTING_SECONDS = 10
_PAUSE_SECONDS = 0.05


class Completer:
    def __init__(self, root: Path, settings: Settings):
        self._paths = Paths(root, allow_secret_files=settings.allow_secret_files)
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
            self._files, self._listed = repository_files(self._paths), time.monotonic()
        wanted = typed.casefold()
        ranked = ((rank, len(f), f) for f in self._files if (rank := _rank(f.casefold(), wanted)) is not None)
        best = heapq.nsmallest(_MOST_FILES, ranked)
        files = [
            (rank, Suggestion(f'@"{f}"' if " " in f else f"@{f}")) for rank, _, f in best if f.isprintable()
        ]
        symbols = [Suggestion(f"@{name}", "symbol") for name in symbols_starting(self._paths, typed)]
        close, loose = [s for rank, s in files if rank < 3], [s for rank, s in files if rank == 3]
        # A word that is already whole comes first, so that Enter sends it as it is.
        return sorted([*close, *symbols[:_MOST_SYMBOLS], *loose], key=lambda s: s.text != f"@{typed}")


def _rank(path: str, wanted: str) -> int | None:
    """Lower is better. The last resort is the same letters in the same order, in the file's own name."""
    name = path.rpartition("/")[2]
    letters = iter(path if "/" in wanted else name)
    if name.startswith(wanted) or path.startswith(wanted):
        return 0
    if wanted in path:
        return 1 if wanted in name else 2
    return 3 if all(letter in letters for letter in wanted) else None
