"""Trees of files: packed into bytes, checked out as a repository with one commit, and compared."""

import io
import os
import subprocess
import tarfile
from collections.abc import Iterable
from pathlib import Path

from agent.bench.tasks import BrokenTaskError

# Neither the user's git settings nor the date may make two checkouts of a tree differ.
_NEUTRAL_GIT = {
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_AUTHOR_NAME": "Farthing",
    "GIT_AUTHOR_EMAIL": "bench@farthing.invalid",
    "GIT_AUTHOR_DATE": "2000-01-01T00:00:00Z",
    "GIT_COMMITTER_NAME": "Farthing",
    "GIT_COMMITTER_EMAIL": "bench@farthing.invalid",
    "GIT_COMMITTER_DATE": "2000-01-01T00:00:00Z",
}
_LEFTOVERS = ("__pycache__", ".pytest_cache")


def run_tool(*argv: str | Path, stdin: bytes = b"", env: dict[str, str] | None = None) -> bytes:
    """The output of a program that setting up a task depends on."""
    try:
        done = subprocess.run(argv, input=stdin, capture_output=True, env=env)
    except OSError as error:
        raise BrokenTaskError(f"{argv[0]} could not be started: {error.strerror}") from None
    if done.returncode:
        raise BrokenTaskError(f"{Path(argv[0]).name}: {done.stderr.decode(errors='replace').strip()[-500:]}")
    return done.stdout


def git(root: Path, *arguments: str | Path, stdin: bytes = b"") -> bytes:
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    command = ("git", "-C", root, "-c", f"core.excludesFile={os.devnull}", *arguments)
    return run_tool(*command, stdin=stdin, env=inherited | _NEUTRAL_GIT)


def pack(folder: Path) -> bytes:
    """Without any history, which could hold the answer."""

    def wanted(member: tarfile.TarInfo) -> tarfile.TarInfo | None:
        return None if Path(member.name).name in (".git", *_LEFTOVERS) else member

    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as archive:
        archive.add(folder.resolve(), ".", filter=wanted)
    return packed.getvalue()


def unpack(tree: bytes, folder: Path) -> None:
    try:
        with tarfile.open(fileobj=io.BytesIO(tree)) as archive:
            # Filters came with Python 3.11.4.
            archive.extraction_filter = getattr(tarfile, "data_filter", None)
            archive.extractall(folder)
    except tarfile.TarError as error:
        raise BrokenTaskError(f"its source cannot be unpacked: {error}") from None


def check_out(tree: bytes, root: Path) -> None:
    unpack(tree, root)
    git(root, "init", "--quiet", "--template=", "--initial-branch=main")
    (root / ".git/info").mkdir()
    (root / ".git/info/exclude").write_text("\n".join(_LEFTOVERS) + "\n")
    git(root, "add", "--all", "--force")
    git(root, "commit", "--quiet", "--allow-empty", "--message=Start")


def apply_patch(root: Path, patch: bytes) -> None:
    if patch:
        git(root, "apply", "--whitespace=nowarn", stdin=patch)


class Changes:
    """How a folder differs from a fresh checkout.

    The folder's own .git is not consulted, since anything may have been done to it.
    """

    def __init__(self, checkout: Path, folder: Path):
        self._checkout = checkout
        git(folder, "--git-dir", checkout / ".git", "--work-tree", folder, "add", "--all")

    def patch(self, without: Iterable[str] = ()) -> bytes:
        return self._diff("--binary", "--", ".", *(f":(exclude,glob){glob}" for glob in without))

    def names(self, kinds: str = "ADMT", among: Iterable[str] = ("**",)) -> tuple[str, ...]:
        """Kinds are git's letters: added, deleted, modified, changed in type."""
        globs = [f":(glob){glob}" for glob in among]
        if not globs:
            return ()
        listed = self._diff("--name-only", "-z", f"--diff-filter={kinds}", "--", *globs)
        return tuple(listed.decode(errors="replace").split("\0")[:-1])

    def _diff(self, *arguments: str) -> bytes:
        return git(self._checkout, "diff", "--cached", "--no-renames", *arguments)
