"""Commits the agent's changes and none of the user's, even where they share a file."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from agent.core.errors import UsageError
from agent.core.outcome import FileChange
from agent.workspace.git import Git, terminated
from agent.workspace.paths import Paths
from agent.workspace.snapshots import Snapshots
from agent.workspace.snapshots.chains import by_path, stretches
from agent.workspace.snapshots.states import FILE, LINK, PROGRAM

_UNFINISHED = {"MERGE_HEAD": "merge", "CHERRY_PICK_HEAD": "cherry-pick", "REVERT_HEAD": "revert"}

_Entries = dict[str, str | None]
"""By name: "mode blob" in the user's repository, or None for no file."""


def commit_changes(paths: Paths, snapshots: Snapshots, changes: Iterable[FileChange], message: str) -> str:
    """Returns the new commit's id. `changes` are in the order in which they happened, not netted."""
    try:
        with TemporaryDirectory() as scratch:
            return _commit(_open(paths.root), snapshots, by_path(changes), message, Path(scratch))
    except (UsageError, OSError) as error:
        raise UsageError(f"Nothing was committed: {error}") from None


def committed_among(root: Path, names: list[str]) -> set[str]:
    """Those that the last commit holds."""
    listing = Git(root).lookup("ls-tree", "-r", "-z", "--name-only", "HEAD") if names else ""
    return set(listing.split("\0")).intersection(names)


def committed_states(root: Path) -> dict[str, str]:
    """Each file of the last commit as "mode blob"."""
    rows = (row.partition("\t") for row in Git(root).lookup("ls-tree", "-r", "-z", "HEAD").split("\0"))
    return {name: entry.replace(" blob ", " ") for entry, _, name in rows if name}


def not_ignored(root: Path, names: list[str]) -> list[str]:
    # The prefix keeps a name that starts with a colon from being read as a pattern.
    asked = terminated(f"./{name}" for name in names)
    found = Git(root).attempt("check-ignore", "--no-index", "-z", "--stdin", stdin=asked).stdout
    ignored = set(os.fsdecode(found).split("\0"))
    return [name for name in names if f"./{name}" not in ignored]


def _open(root: Path) -> Git:
    if not (root / ".git").exists():
        raise UsageError(f"{root} is not a git repository.")
    git = Git(root)
    for name, work in _UNFINISHED.items():
        if git.lookup("rev-parse", "--quiet", "--verify", name):
            raise UsageError(f"a {work} is under way.")
    if git.text("ls-files", "--unmerged"):
        raise UsageError("the index has unresolved conflicts.")
    # Like a hook, a filter may be a script that the model has edited.
    keys = git.lookup("config", "--name-only", "--get-regexp", r"^filter\.").splitlines()
    return git.with_settings({key: "" for key in keys if not key.startswith("filter.lfs.")})


def _commit(
    git: Git, snapshots: Snapshots, chains: dict[str, list[FileChange]], message: str, scratch: Path
) -> str:
    head = git.lookup("rev-parse", "--quiet", "--verify", "HEAD")
    draft = git.with_index(scratch / "index").with_settings({"core.splitIndex": "false"})
    draft.run("read-tree", head or "--empty")
    old_tree = draft.text("write-tree")
    committed = _entries(draft)
    staged = _entries(git)

    replayer = _Replayer(git, snapshots, scratch, git.lookup("config", "--bool", "core.fileMode") != "false")
    to_commit: _Entries = {}
    to_stage: _Entries = {}
    for name in _committable(git, list(chains), committed | staged):
        was = committed.get(name)
        to_commit[name] = replayer.replay(chains[name], was)
        same = staged.get(name) == was
        to_stage[name] = to_commit[name] if same else replayer.replay(chains[name], staged.get(name))

    no_blob = "0" * len(old_tree)
    draft.set_entries(to_commit, no_blob)
    tree = draft.text("write-tree")
    if tree == old_tree:
        raise UsageError("the agent's changes leave the last commit as it is.")
    # A file that takes the place of a folder, or the reverse, pushes it out of the tree.
    for name in git.names("diff-tree", "-r", "-z", "--name-only", "--no-renames", old_tree, tree):
        if name not in to_commit:
            raise _inseparable(name)
    flags = ["-p", head] if head else []
    flags += ["-S"] if git.lookup("config", "--bool", "commit.gpgSign") == "true" else []
    text = message.replace("\0", "").strip().encode(errors="replace")
    commit = git.text("commit-tree", *flags, tree, stdin=text + b"\n")

    # The index goes first: a crash in between then leaves our changes staged, not staged for reversal.
    git.set_entries(to_stage, no_blob)
    try:
        subject = text.decode().partition("\n")[0][:200]
        git.run("update-ref", "-m", f"commit: {subject}", "HEAD", commit, head)
    except UsageError:
        git.set_entries({name: staged.get(name) for name in to_stage}, no_blob)
        raise
    return commit


def _entries(git: Git) -> _Entries:
    rows = (row.partition("\t") for row in git.names("ls-files", "--stage", "-z"))
    return {name: entry.rpartition(" ")[0] for entry, _, name in rows}


def _committable(git: Git, names: list[str], tracked: _Entries) -> list[str]:
    """Passes over ignored files, and refuses those that only the user can commit."""
    for name in names:
        if any((git.folder / folder / ".git").exists() for folder in Path(name).parents[:-1]):
            raise UsageError(f"{name} belongs to a repository inside this one. Commit it there.")
    new = set(not_ignored(git.folder, [name for name in names if name not in tracked]))
    names = [name for name in names if name in tracked or name in new]
    fields = git.names("check-attr", "-z", "--stdin", "filter", stdin=terminated(names))
    for name, driver in zip(fields[::3], fields[2::3], strict=True):
        if any(key.startswith(f"filter.{driver}.") for key in git.settings):
            raise UsageError(f"{name} goes through the git filter {driver}. Commit it yourself.")
    return names


def _inseparable(name: str) -> UsageError:
    return UsageError(f"the agent's changes to {name} cannot be separated from your uncommitted work on it.")


@dataclass(frozen=True)
class _Replayer:
    """Makes the agent's changes to a file again, on a version that lacks the user's."""

    git: Git
    snapshots: Snapshots
    scratch: Path
    trusts_modes: bool

    def replay(self, chain: list[FileChange], onto: str | None) -> str | None:
        name = chain[0].path
        # Git leaves line endings alone in a file that was committed with CRLF.
        verbatim = onto is not None and b"\r\n" in self._content(onto)
        for stretch in stretches(chain):
            # The store's limit may have dropped the versions in between.
            between = [state for state in stretch[1:-1] if not state or self.snapshots.holds_state(state)]
            states = [self._import(name, state, verbatim) for state in (stretch[0], *between, stretch[-1])]
            # A command of the agent's may have staged or committed a version on the way.
            onto = states[-1] if onto in states else self._merge(name, states[0], onto, states[-1])
        return onto

    def _import(self, name: str, state: str | None, verbatim: bool) -> str | None:
        if state is None:
            return None
        mode = state.partition(" ")[0]
        conversion = "--no-filters" if verbatim or mode == LINK else f"--path={name}"
        blob = self._store(self.snapshots.content(state), conversion)
        return f"{FILE if mode == PROGRAM and not self.trusts_modes else mode} {blob}"

    def _merge(self, name: str, base: str | None, ours: str | None, theirs: str | None) -> str:
        if not (base and ours and theirs):
            raise _inseparable(name)
        modes, blobs = zip(*(entry.split() for entry in (base, ours, theirs)), strict=True)
        if set(modes) - {FILE, PROGRAM}:
            raise _inseparable(name)
        mode = _changed_one(*modes)
        blob = _changed_one(*blobs)
        if blob:
            return f"{mode} {blob}"
        files = [self.scratch / side for side in ("ours", "base", "theirs")]
        for file, entry in zip(files, (ours, base, theirs), strict=True):
            file.write_bytes(self._content(entry))
        merged = self.git.attempt("merge-file", "--stdout", *map(str, files))
        if merged.returncode:
            raise _inseparable(name)
        return f"{mode} {self._store(merged.stdout, '--no-filters')}"

    def _store(self, data: bytes, conversion: str) -> str:
        return self.git.text("hash-object", "-w", "--stdin", conversion, stdin=data)

    def _content(self, entry: str) -> bytes:
        return self.git.run("cat-file", "blob", entry.partition(" ")[2]).stdout


def _changed_one(base: str, ours: str, theirs: str) -> str | None:
    """None if both sides changed, each in its own way."""
    if ours in (base, theirs):
        return theirs
    return ours if theirs == base else None
