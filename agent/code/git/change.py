"""Finds what is to be reviewed: the files that differ from a commit, each as it was and as it is."""

from dataclasses import dataclass, field

from agent.core.errors import ToolError, UsageError
from agent.workspace.git import Git
from agent.workspace.git_reader import GitReader, reading_git
from agent.workspace.paths import Paths
from agent.workspace.text import as_shown

MAX_FILE_BYTES = 1_000_000
_ABSENT = "000000"
_PLAIN = "100644"
_PROGRAM = "100755"
_MOST_SUBJECTS = 20
_LOCK_FILES = (".lock", "-lock.json", "-lock.yaml", "go.sum")


@dataclass(frozen=True)
class ChangedFile:
    """One text file before and after. None stands for no file."""

    path: str
    before: str | None
    after: str | None
    remarks: tuple[str, ...] = ()
    """What the texts do not show, such as an earlier name."""


@dataclass
class Change:
    """All that differs between a commit and the work tree."""

    title: str
    files: list[ChangedFile] = field(default_factory=list)
    left_out: dict[str, str] = field(default_factory=dict)
    """Why each of these files is not to be shown to a model."""
    subjects: list[str] = field(default_factory=list)
    """Those of a branch's latest commits, which say what it is meant to do."""


@dataclass(frozen=True)
class _Entry:
    """One file of git's listing."""

    path: str
    old_path: str
    old_mode: str = _ABSENT
    new_mode: str = _PLAIN
    old_blob: str = ""


def read_change(paths: Paths, base: str | None) -> Change:
    """The uncommitted change; or with `base`, all since the branch left it, committed or not."""
    try:
        with reading_git(paths.root) as git:
            return _read(git, paths, base)
    except ToolError as error:
        raise UsageError(f"Cannot review: {error}") from None


def _read(git: GitReader, paths: Paths, base: str | None) -> Change:
    # The user's own ignore rules count here, and listing files runs nothing.
    untracked = Git(paths.root).names("ls-files", "-z", "--others", "--exclude-standard")
    if base is None:
        change = Change("the uncommitted changes")
        start = git.commit("HEAD") or _text(git, "hash-object", "-t", "tree", "--stdin")
        entries = [*_entries(git, start), *(_Entry(name, name) for name in untracked)]
    else:
        change = Change(f"the changes since {base}")
        start = _fork_point(git, base)
        entries = _entries(git, start)
        change.left_out = dict.fromkeys(untracked, "not tracked by git")
        subjects = _text(git, "log", f"-n{_MOST_SUBJECTS}", "--no-merges", "--format=%s", f"{start}..HEAD")
        change.subjects = subjects.splitlines()
    for entry in sorted(entries, key=lambda entry: entry.path):
        try:
            change.files.append(_changed_file(git, paths, entry))
        except ToolError as error:
            change.left_out[entry.path] = str(error)
    return change


def _text(git: GitReader, *arguments: str) -> str:
    return as_shown(git.run(*arguments).data).strip()


def _fork_point(git: GitReader, base: str) -> str:
    commit = git.commit(base)
    if commit is None:
        raise UsageError(f"No branch or commit {base}. In CI, fetch it and name it as origin/NAME.")
    try:
        return _text(git, "merge-base", commit, "HEAD")
    except ToolError:
        raise UsageError(
            f"{base} and HEAD have no commit in common. In a shallow clone, run: git fetch --unshallow"
        ) from None


def _entries(git: GitReader, start: str) -> list[_Entry]:
    flags = ("--raw", "-z", "--no-abbrev", "--find-renames", "--ignore-submodules=dirty")
    fields = iter(git.names("diff", *flags, start, "--"))
    entries = []
    for record in fields:
        old_mode, new_mode, old_blob, _, status = record.removeprefix(":").split()
        old_path = next(fields)
        path = next(fields) if status.startswith("R") else old_path
        entries.append(_Entry(path, old_path, old_mode, new_mode, old_blob))
    return entries


def _changed_file(git: GitReader, paths: Paths, entry: _Entry) -> ChangedFile:
    """A ToolError says why the file is left out."""
    file = paths.root / entry.path
    if paths.is_secret(entry.path) or paths.is_secret(entry.old_path):
        raise ToolError("may hold secrets")
    if entry.path.endswith(_LOCK_FILES):
        raise ToolError("a lock file")
    is_file = entry.new_mode == _ABSENT or (file.is_file() and file.resolve() == file)
    if not is_file or {entry.old_mode, entry.new_mode} - {_ABSENT, _PLAIN, _PROGRAM}:
        raise ToolError("a symbolic link or a submodule")

    before = None
    if entry.old_mode != _ABSENT:
        before = _as_text(git.run("cat-file", "blob", entry.old_blob, limit=MAX_FILE_BYTES + 1).data)
    after = None
    if entry.new_mode != _ABSENT:
        try:
            with file.open("rb") as stream:
                after = _as_text(stream.read(MAX_FILE_BYTES + 1))
        except OSError as error:
            raise ToolError(f"cannot be read: {error.strerror}") from None

    remarks = []
    if entry.old_path != entry.path:
        remarks.append(f"renamed from {entry.old_path}")
    if {entry.old_mode, entry.new_mode} == {_PLAIN, _PROGRAM}:
        remarks.append("now executable" if entry.new_mode == _PROGRAM else "no longer executable")
    if before == after and not remarks:
        raise ToolError("only line ends or the encoding changed")
    return ChangedFile(entry.path, before, after, tuple(remarks))


def _as_text(data: bytes) -> str:
    if b"\0" in data:
        raise ToolError("binary")
    if len(data) > MAX_FILE_BYTES:
        raise ToolError(f"over {MAX_FILE_BYTES:,} bytes")
    return as_shown(data)
