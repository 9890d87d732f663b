"""Finds out whether a phrase stands in the repository's committed source, and so is no secret."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from agent.core.errors import UsageError
from agent.workspace.git import Git
from agent.workspace.secret_files import is_secret_file

_MOST_PHRASES_AT_ONCE = 200
_GREP = ("grep", "-z", "-I", "-F", "-w", "-o", "--no-color", "--no-line-number", "--no-column", "-f", "-")


class CommittedText:
    """The commit is fixed at the start, so that committing a secret does not make it visible."""

    def __init__(self, root: Path):
        self._git = Git(root)
        self._files: dict[str, set[str]] = {}
        try:
            self._commit = (
                self._git.lookup("rev-parse", "--verify", "HEAD") if (root / ".git").exists() else ""
            )
        except UsageError:
            self._commit = ""

    def look_up(self, phrases: Iterable[str]) -> None:
        """Searches the commit once for all the phrases that have not been looked for yet."""
        new = sorted({phrase for phrase in phrases if phrase.isprintable()} - self._files.keys())
        found: dict[str, set[str]] = {phrase: set() for phrase in new[:_MOST_PHRASES_AT_ONCE]}
        if not (found and self._commit):
            return
        output = self._git.attempt(*_GREP, self._commit, stdin="\n".join(found).encode()).stdout
        for row in set(os.fsdecode(output).split("\n")):
            place, _, match = row.partition("\0")
            if not place.startswith(f"{self._commit}:") or is_secret_file(name := place.partition(":")[2]):
                continue
            # Git prints only the longest of the phrases that overlap.
            for phrase, files in found.items():
                if phrase in match and re.search(rf"(?<!\w){re.escape(phrase)}(?!\w)", match):
                    files.add(name)
        self._files |= found

    def files_with(self, phrase: str) -> set[str]:
        """Empty for a phrase that has not been looked up. Secret files do not count."""
        return self._files.get(phrase, set())
