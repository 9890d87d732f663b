"""Builds the bubblewrap command line, and explains the failures that it causes."""

import os
import platform
import re
import shutil
import subprocess
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal

from agent.core.hints import hint
from agent.settings.load import expand
from agent.settings.locations import REPOSITORY_CONFIG, cache_folder, config_folder, state_folder
from agent.settings.schema import Settings
from agent.workspace.paths import Paths, is_within, real
from agent.workspace.sandbox.git_layout import GitLayout
from agent.workspace.sandbox.places import hidden_places, scratch_places
from agent.workspace.secret_files import is_login_file

MAX_PROTECTED_MOUNTS = 500

_Access = Literal["write", "read", "none"]
_REFUSED_WRITE = re.compile(r"[Rr]ead-only file system|EROFS|[Rr]esource busy|Invalid cross-device link")
_NO_NETWORK = re.compile(
    r"[Nn]etwork is unreachable|ENETUNREACH|[Cc]onnection refused|ECONNREFUSED|EAI_AGAIN|ENOTFOUND"
    r"|failure in name resolution|(?:not|n't) resolve (?:host|proxy)|UnknownHostException"
    r"|(?:Failed|n't) (?:to )?connect"
)
_OWN_ADDRESS = re.compile(r"localhost|127\.0\.0\.1|::1\b")
_REFUSED_CONNECTION = re.compile(r"[Cc]onnection refused|ECONNREFUSED")


def _isolation(own_network: bool) -> list[str]:
    arguments = ["bwrap", "--die-with-parent", "--unshare-pid", "--unshare-ipc", "--cap-drop", "ALL"]
    if os.geteuid() == 0:  # Root could undo the mounts, but must still reach a checkout that is not its own.
        arguments += ["--cap-add", "CAP_DAC_OVERRIDE", "--cap-add", "CAP_FOWNER"]
    if own_network:
        arguments.append("--unshare-net")
    return [*arguments, "--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"]


def why_unavailable(settings: Settings) -> str | None:
    """The reason, and what the user can do about it."""
    if not shutil.which("bwrap"):
        if platform.system() != "Linux":
            return "bubblewrap is not installed, and exists only for Linux. For a sandbox, use a Linux VM"
        return "bubblewrap is not installed. For a sandbox, run `apt install bubblewrap` or the like"
    try:
        probe = subprocess.run(
            [*_isolation(not settings.sandbox_network), "true"],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=20,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        return f"bubblewrap does not work here ({error})"
    if probe.returncode == 0:
        return None
    complaint = probe.stderr.decode(errors="replace").strip()
    return f"bubblewrap does not work here ({complaint}). For a sandbox, let it create user namespaces"


class Sandbox:
    """What one command may write, see and reach."""

    def __init__(
        self,
        paths: Paths,
        settings: Settings,
        read_only: bool = False,
        network: bool = False,
        is_job: bool = False,
    ):
        self._has_network = network or settings.sandbox_network
        self._is_job = is_job
        self._is_with_jobs = False
        self._paths = paths
        self._read_only = read_only
        self._settings = settings
        self._hidden: list[Path] = []
        self._mounts: dict[Path, _Access] = {}

    @contextmanager
    def prefix(self, secret_files: Iterable[str], entry: Sequence[str] = ()) -> Iterator[list[str]]:
        """What to put before a command's arguments. It holds until the block ends.

        `entry` leads into the loopback that the session's jobs share, if there is one.
        """
        if self._has_network:
            entry = ()
        self._is_with_jobs = bool(entry)
        isolation = [*entry, *_isolation(own_network=not (self._has_network or entry))]
        root = self._paths.root
        git = GitLayout.find(root)
        with ExitStack() as cleanup:
            self._reserve(git, cleanup)
            stand_in = _stand_in(root / REPOSITORY_CONFIG.parent, cleanup)
            mounts = self._mounts = self._plan(git, secret_files)
            self._hidden = [path for path, access in mounts.items() if access == "none"]
            arguments = [word for path in sorted(mounts) for word in _mount(path, mounts[path])]
            sealed = (word for path in self._hidden if path.is_dir() for word in ("--remount-ro", str(path)))
            yield [*isolation, *arguments, *sealed, *stand_in, "--chdir", str(root), "--"]

    def _reserve(self, git: GitLayout | None, cleanup: ExitStack) -> None:
        """Only what exists can be mounted, so a command could otherwise be the one to create these."""
        for folder in (
            config_folder(),
            state_folder(),
            cache_folder(),
            *([git.store / "hooks"] if git else []),
        ):
            with suppress(OSError):
                folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        # This one would point git at another config. It cannot be reserved, as git rejects an empty one.
        if git and not (git.store / "commondir").exists():
            cleanup.callback(_remove, git.store / "commondir")

    def _plan(self, git: GitLayout | None, secret_files: Iterable[str]) -> dict[Path, _Access]:
        paths, root = self._paths, self._paths.root
        chosen = _existing(root / expand(name) for name in self._settings.sandbox_writable)
        writable = [*_existing([root, *scratch_places(), *([git.store] if git else [])]), *chosen]
        read_only = [root / REPOSITORY_CONFIG.parent, root / REPOSITORY_CONFIG, cache_folder()]
        read_only += paths.protected_files()[:MAX_PROTECTED_MOUNTS]
        if self._read_only:
            read_only.append(root)
        logins = [name for name in secret_files if is_login_file(name) and paths.is_secret(name)]
        if git:
            read_only += git.steering_files()
            # What steers git and cannot be reserved is removed when a command ends. A job may never end.
            read_only += [git.store] if self._is_job else []
            logins = list(git.untracked(logins))
        hidden = _existing([*hidden_places(), *(root / name for name in logins)])
        hidden = [path for path in hidden if not any(place.is_relative_to(path) for place in writable)]
        hidden += _existing(paths.private)

        mounts: dict[Path, _Access] = dict.fromkeys(writable, "write")
        guarded = [path for path in _existing(read_only) if is_within(path, writable)]
        # A mount point cannot be renamed. Without this, a guarded path could be moved away with its folder.
        for folder in {folder for path in (root, *guarded, *hidden) for folder in path.parents}:
            if is_within(folder, writable) and not is_within(folder, guarded):
                mounts[folder] = "write"
        mounts.update(dict.fromkeys(guarded, "read"))
        mounts.update(dict.fromkeys(hidden, "none"))
        return {path: access for path, access in mounts.items() if not is_within(path.parent, hidden)}

    def kept_read_only(self, path: Path) -> bool:
        nearest = next((place for place in (path, *path.parents) if place in self._mounts), None)
        return nearest is not None and self._mounts[nearest] == "read"

    def withheld_network(self, output: str) -> bool:
        return not self._has_network and _NO_NETWORK.search(output) is not None

    def explain(self, output: str) -> str:
        """What to tell the user about a failed command, if the sandbox may be the cause."""
        if output.startswith(("bwrap: ", "nsenter: ")):
            return 'The sandbox failed to start. The setting sandbox = "off" runs commands without it.'
        if self._is_job and _REFUSED_WRITE.search(output) and ".git/" in output:
            return "A background job cannot write to git's folder. Run this in the foreground."
        if _REFUSED_WRITE.search(output):
            return (
                "The sandbox allows writes only to the repository (not protected files, settings, or git's "
                "hooks and config), temporary folders and caches. The setting sandbox_writable adds folders."
            )
        is_local = _OWN_ADDRESS.search(output) or _REFUSED_CONNECTION.search(output)
        if self._is_with_jobs and is_local and self.withheld_network(output):
            return (
                f"No job listens there, and the sandbox has no other network. {hint('ask_for_network').text}"
            )
        if self.withheld_network(output):
            return (
                f"The sandbox has no network but its own loopback. {hint('ask_for_network').text} "
                "The setting sandbox_network = true shares the host's."
            )
        for path in self._hidden:
            if path not in self._paths.private and self._paths.name(path) in output:
                return f"The sandbox hides {path}. Listing it in the setting sandbox_writable reveals it."
        return ""


def _stand_in(folder: Path, cleanup: ExitStack) -> list[str]:
    """Occupies a missing folder. It ignores itself, or `git clean` and `git stash -u` would trip on it."""
    try:
        source = cleanup.enter_context(TemporaryDirectory(prefix="farthing-", ignore_cleanup_errors=True))
        Path(source, ".gitignore").write_text("*\n")
        # An empty one is there for as long as a job holds it.
        if folder.is_symlink() or not folder.is_dir() or any(folder.iterdir()):
            folder.mkdir()
            cleanup.callback(_remove, folder)
    except OSError:
        return []
    return ["--ro-bind", source, str(folder)]


def _existing(paths: Iterable[Path]) -> list[Path]:
    return [path for path in map(real, paths) if os.access(path, os.F_OK)]


def _mount(path: Path, access: _Access) -> tuple[str, ...]:
    if access != "none":
        return ("--bind" if access == "write" else "--ro-bind-try", str(path), str(path))
    return ("--tmpfs", str(path)) if path.is_dir() else ("--dev-bind", os.devnull, str(path))


def _remove(path: Path) -> None:
    """A folder goes only if it is empty."""
    with suppress(OSError):
        (path.rmdir if path.is_dir() and not path.is_symlink() else path.unlink)()
