"""Runs git on a repository's history and files, without the repository's settings.

Many settings make git run a program or read a file: diff drivers, filters, pagers, signature checks, and
more with each release. So they are not switched off one by one. Git is given a scratch directory that links
to the repository's objects and refs, and whose config holds only settings that are known to be harmless.
"""

import os
import re
import shutil
import subprocess
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile

from agent.core.errors import ToolError, UsageError
from agent.workspace.git import Git

TIME_LIMIT = 60
MAX_OUTPUT_BYTES = 4 * 2**20
# How the repository is stored, how its files were checked out, and what `@{upstream}` means.
_HARMLESS = re.compile(
    r"core\.(autocrlf|eol|filemode|ignorecase|symlinks|precomposeunicode|sparsecheckout(cone)?)"
    r"|branch\..+\.(remote|merge)|remote\..+\.fetch"
)
_FORMAT = re.compile(r"extensions\.(objectformat|refstorage)")
_LINKED = ("objects", "refs", "packed-refs", "reftable", "logs", "shallow", "info", "*_HEAD", "sharedindex.*")
# Git may refresh the index even as it reads, so it gets a copy.
_COPIED = ("HEAD", "index")
_ENVIRONMENT = {
    "LC_ALL": "C",
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_ATTR_NOSYSTEM": "1",
    "GIT_OPTIONAL_LOCKS": "0",
    "GIT_ALLOW_PROTOCOL": "none",
}
# Without HOME, git does not read the user's settings either, whose drivers a .gitattributes could name.
_INHERITED = ("PATH", "TZ", "GIT_EXEC_PATH", "DEVELOPER_DIR")


@dataclass(frozen=True)
class Output:
    """What one git command printed."""

    data: bytes
    is_whole: bool


@dataclass(frozen=True)
class GitReader:
    """Git with no settings that could run a program. The caller answers for the arguments."""

    root: Path
    environment: dict[str, str]

    def run(self, *arguments: str, limit: int = MAX_OUTPUT_BYTES) -> Output:
        """Git is stopped once it has printed `limit` bytes."""
        command = ["git", "--no-pager", "-c", "core.quotePath=false", *arguments]
        with (
            TemporaryFile() as complaints,
            subprocess.Popen(
                command,
                cwd=self.root,
                env=self.environment,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=complaints,
                start_new_session=True,
            ) as process,
        ):
            assert process.stdout
            deadline = threading.Timer(TIME_LIMIT, process.kill)
            deadline.daemon = True
            deadline.start()
            try:
                data = process.stdout.read(limit + 1)
                if len(data) > limit:
                    process.kill()
                    return Output(data[:limit], is_whole=False)
                code = process.wait()
            finally:
                deadline.cancel()
            complaints.seek(0)
            complaint = " ".join(complaints.read(2000).decode(errors="replace").split())
        if code < 0:
            raise ToolError(f"git {arguments[0]} did not finish in {TIME_LIMIT} seconds. Ask for less.")
        if code:
            raise ToolError(f"git {arguments[0]} failed: {complaint[:400] or f'exit code {code}'}")
        return Output(data, is_whole=True)

    def names(self, *arguments: str) -> list[str]:
        """The whole output of a command that was given -z."""
        output = self.run(*arguments, limit=16 * MAX_OUTPUT_BYTES)
        if not output.is_whole:
            raise ToolError(f"git {arguments[0]} lists too many files. Ask for less.")
        return os.fsdecode(output.data).split("\0")[:-1]

    def commit(self, revision: str) -> str | None:
        """The id of the commit that a revision names, if it names one."""
        # After a colon comes a path, and that leads to a file's content.
        if ":" in revision or revision.startswith("-"):
            return None
        try:
            found = self.run("rev-parse", "--verify", "--quiet", f"{revision}^{{commit}}")
        except ToolError:
            return None
        return found.data.decode().strip()


@contextmanager
def reading_git(root: Path) -> Iterator[GitReader]:
    if not (root / ".git").exists():
        raise ToolError(f"{root} is not a git repository.")
    git = Git(root)
    try:
        own = root / git.text("rev-parse", "--git-dir")
        common = root / git.text("rev-parse", "--git-common-dir")
        settings = [entry.partition("\n")[::2] for entry in git.names("config", "-z", "--list")]
    except UsageError as error:
        raise ToolError(str(error)) from None

    with TemporaryDirectory(prefix="farthing-git-") as scratch:
        folder = Path(scratch) / "common"
        _mirror(common, folder)
        (folder / "config").write_text(_storage_config(settings), encoding="utf-8")
        if own != common:
            # A linked work tree has a HEAD and an index of its own.
            folder = Path(scratch) / "own"
            _mirror(own, folder)
            (folder / "commondir").write_text("../common\n", encoding="utf-8")
        inherited = {name: os.environ[name] for name in _INHERITED if name in os.environ}
        places = {"GIT_DIR": str(folder), "GIT_WORK_TREE": str(root)}
        yield GitReader(root, inherited | _ENVIRONMENT | places | _as_variables(settings))


def _mirror(source: Path, target: Path) -> None:
    target.mkdir()
    for pattern in _LINKED:
        for path in source.glob(pattern):
            (target / path.name).symlink_to(path)
    for name in _COPIED:
        if (source / name).is_file():
            # With its time, by which git tells whether a file may have changed since.
            shutil.copy2(source / name, target / name)


def _storage_config(settings: list[tuple[str, str]]) -> str:
    """Git takes these from the file alone."""
    lines = ["[core]", "repositoryformatversion = 1", "[extensions]"]
    for key, value in settings:
        if _FORMAT.fullmatch(key) and value.isalnum():
            lines.append(f"{key.partition('.')[2]} = {value}")
    return "\n".join(lines) + "\n"


def _as_variables(settings: list[tuple[str, str]]) -> dict[str, str]:
    harmless = [(key, value) for key, value in settings if _HARMLESS.fullmatch(key)]
    variables = {"GIT_CONFIG_COUNT": str(len(harmless))}
    for number, (key, value) in enumerate(harmless):
        variables[f"GIT_CONFIG_KEY_{number}"] = key
        # A key that stands alone means true.
        variables[f"GIT_CONFIG_VALUE_{number}"] = value or "true"
    return variables
