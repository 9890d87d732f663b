"""Which files belong in a snapshot, by the ignore rules of the repository and of those inside it."""

import os
import re
from codecs import BOM_UTF8
from collections.abc import Container
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from agent.core.errors import UsageError
from agent.workspace.git import Git
from agent.workspace.snapshots.store import Store

_JUNK = b"""
__pycache__/\n*.py[co]\n*.egg-info/\n.venv/\n.tox/\n.nox/\n.hypothesis/\n.coverage
.pytest_cache/\n.mypy_cache/\n.ruff_cache/\nnode_modules/\n.gradle/\n.DS_Store\n.*.sw[op]\n.farthing-*.tmp
"""
# Virtual environments and caches go by any name, but each holds one of these.
_JUNK_MARKS = ("/pyvenv.cfg", "/CACHEDIR.TAG")
_UNREADABLE = re.compile(r"could not open directory '(.*?)/?': ", re.DOTALL)


@dataclass
class Listing:
    files: set[str] = field(default_factory=set)
    left_out: set[str] = field(default_factory=set)
    """Files and whole folders."""
    tracked_anyway: set[str] = field(default_factory=set)
    """Names that git tracks within `left_out`. They may not exist."""


def lies_in(name: str, places: Container[str]) -> bool:
    while name and name not in places:
        name = name.rpartition("/")[0]
    return bool(name)


class Lister:
    def __init__(self, root: Path, store: Store):
        self._root = root
        self._store = store
        self._rule_files: dict[tuple[Path, bool], list[Path]] = {}

    def listing(self, scratch: Path) -> Listing:
        listing, pending = Listing(), [""]
        while pending:
            prefix = pending.pop()
            folder = self._root / prefix
            files, left_out = self._survey(folder, scratch)
            nested = {name for name in files if name.endswith("/")}
            files -= nested
            pending += [prefix + name for name in nested if not lies_in(name, left_out)]
            listing.files.update((prefix + name for name in files) if prefix else files)
            listing.left_out.update(prefix + name for name in left_out)
            if left_out and (folder / ".git").exists():
                tracked = set(Git(folder).lookup("ls-files", "-z").split("\0")) - files
                listing.tracked_anyway.update(prefix + name for name in tracked if lies_in(name, left_out))
        return listing

    def names(self, scratch: Path, prefix: str = "") -> list[str]:
        """The files that are tracked or not ignored. It is quicker than `listing`."""
        folder = self._root / prefix
        rules = scratch / "excludes"
        rules.write_bytes(self._rules(folder))
        arguments = ("ls-files", "-z", "--cached", "--others", "--exclude-standard")
        settings = {"core.excludesFile": str(rules)}
        if (folder / ".git").exists():
            with suppress(UsageError):
                return Git(folder).with_settings(settings).names(*arguments)
        git = self._store.git(folder).with_index(scratch / "empty")
        return git.with_settings(settings).names(*arguments)

    def _survey(self, folder: Path, scratch: Path) -> tuple[set[str], set[str]]:
        """Against an empty index git calls every file untracked or ignored, and opens none of them."""
        rules = scratch / "excludes"
        rules.write_bytes(self._rules(folder))
        git = self._store.git(folder).with_index(scratch / "empty")
        done = git.with_settings({"core.excludesFile": str(rules)}).run(
            "status", "--porcelain", "-z", "--untracked-files=all", "--ignored=matching"
        )
        entries = os.fsdecode(done.stdout).split("\0")
        files = {entry[3:] for entry in entries if entry.startswith("?")}
        left_out = {entry[3:].removesuffix("/") for entry in entries if entry.startswith("!")}
        left_out.update(_UNREADABLE.findall(os.fsdecode(done.stderr)))
        if junk := {name.rpartition("/")[0] for name in files | left_out if name.endswith(_JUNK_MARKS)}:
            files = {name for name in files if not lies_in(name, junk)}
        return files, left_out | junk

    def _rules(self, folder: Path) -> bytes:
        """Those that are in no .gitignore: ours, the user's, and this clone's."""
        is_repository = (folder / ".git").exists()
        if (folder, is_repository) not in self._rule_files:
            git = Git(folder)
            usual = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config") / "git" / "ignore"
            users = git.lookup("config", "--path", "core.excludesFile") or usual
            clones = git.lookup("rev-parse", "--git-path", "info/exclude") if is_repository else ""
            self._rule_files[folder, is_repository] = [folder / users, folder / clones]
        rules = [_JUNK]
        for path in self._rule_files[folder, is_repository]:
            with suppress(OSError):
                rules.append(path.read_bytes().removeprefix(BOM_UTF8) if path.is_file() else b"")
        return b"\n".join(rules)
