"""Puts a command under the watcher, and reads what the watcher found."""

import fcntl
import json
import os
import re
import shutil
import stat
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO

from agent.core.errors import UsageError
from agent.workspace.evidence import log
from agent.workspace.snapshots.states import MAX_FILE_BYTES

_OLDEST_KERNEL = (5, 8)
_MACHINES = ("x86_64", "aarch64")
_PATIENCE_SECONDS = 3
_PACKAGE_FOLDER = Path(__file__).parents[3]
_START_WATCHER = (
    "import sys; sys.path.append(sys.argv[1]); "
    "from agent.workspace.evidence.watcher import main; main(sys.argv[2])"
)
_GAINS_PRIVILEGES = re.compile(r"(?<![\w.-])(?:sudo|doas|pkexec|su|podman|buildah|snap|crontab)(?![\w.-])")
_REFUSED_PRIVILEGES = re.compile(r"no new privileges|effective uid is not 0|newuidmap|snap-confine")


def why_unwatchable(command: str = "", confined: bool = False) -> str | None:
    """Why there can be no evidence of what this command writes."""
    system = os.uname()
    version = tuple(int(number) for number in re.findall(r"\d+", system.release)[:2])
    if system.sysname != "Linux" or system.machine not in _MACHINES or version < _OLDEST_KERNEL:
        return "that takes Linux 5.8 or newer on x86-64 or ARM64"
    if not (sys.executable and os.access(sys.executable, os.X_OK) and Path(__file__).is_file()):
        return "Python cannot be started from here"
    # A watched process cannot gain privileges. It is better to lose the evidence than to break the command.
    if os.geteuid() == 0:
        return None
    if confined:
        bubblewrap = Path(shutil.which("bwrap") or os.devnull)
        return "bubblewrap is installed setuid" if bubblewrap.stat().st_mode & stat.S_ISUID else None
    if program := _GAINS_PRIVILEGES.search(command):
        return f"{program[0]} would not work under watch"
    return None


def explain_failure(output: str) -> str:
    """What to tell the user about a failed command, if watching it may be the cause."""
    if _REFUSED_PRIVILEGES.search(output):
        return (
            'A watched command cannot gain privileges. The setting command_changes = "uncertain" allows it.'
        )
    return ""


@dataclass
class Evidence:
    """What is known of the files that one command wrote."""

    root: Path
    folder: Path
    """Holds the copies that the watcher made."""
    found: dict[str, str] = field(default_factory=dict)
    """How each file was just before the command first touched it. See `log.Kind`."""
    left: dict[str, str] = field(default_factory=dict)
    """Each file's signature after the command's last write."""
    shared: set[str] = field(default_factory=set)
    is_partial: bool = False
    """Some of the command's calls could not be read."""
    missing_because: str | None = None

    @property
    def doubt(self) -> str:
        """Why a change may be uncertain, for the user."""
        if self.missing_because:
            return f"the command was not watched: {self.missing_because}"
        return "someone else may have written them too"

    def wrote_alone(self, name: str) -> bool:
        """Whether the file is as the command left it, and nobody else wrote it once the command had."""
        if name in self.shared or self.found.get(name) in (None, log.RECENT):
            return False
        path = self.root / name
        # A folder in a file's place means that the file is gone. The folder's own signature says nothing.
        if path.is_dir() and not path.is_symlink():
            return True
        return self.left.get(name) == log.signature(str(path))

    def rules_out(self, name: str) -> bool:
        """Whether the command is known not to have touched the file."""
        return name not in self.found and not self.is_partial and log.is_watched(name)

    def found_missing(self, name: str) -> bool:
        return self.found.get(name) == log.ABSENT

    def copy_of(self, name: str) -> Path | None:
        """The file as the command found it, if it was so recent that the snapshot may not hold it."""
        found = self.found.get(name, log.ABSENT)
        return None if found in (log.ABSENT, log.OLD, log.RECENT) else self.folder / found


class Watch:
    """The folder in which the evidence for one call is gathered. It outlasts a crash."""

    def __init__(self, folder: Path, root: Path):
        self.folder = folder
        self._root = root
        self._snapshot_time = 0

    def begin(self, snapshot_time: int) -> None:
        self._snapshot_time = snapshot_time
        self.discard()
        try:
            self.folder.parent.mkdir(0o700, parents=True, exist_ok=True)
            self.folder.mkdir(0o700)
        except OSError as error:
            raise UsageError(f"Cannot write to {self.folder.parent}: {error.strerror}.") from None

    def discard(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)

    def around(self, argv: Sequence[str]) -> list[str]:
        """The command line that runs `argv` under the watcher."""
        job = log.Job(list(argv), str(self._root), self._snapshot_time, MAX_FILE_BYTES)
        (self.folder / log.JOB_FILE).write_text(json.dumps(job))
        # -I and -S keep the repository's modules out, and make Python start quickly.
        return [sys.executable, "-I", "-S", "-c", _START_WATCHER, str(_PACKAGE_FOLDER), str(self.folder)]

    def give_up(self, reason: str) -> None:
        with (self.folder / log.LOG_FILE).open("ab") as file:
            file.write(log.line("failed", "", reason))

    def evidence(self) -> Evidence:
        """Waits for the watcher, which after a kill may still be finishing its log."""
        try:
            with (self.folder / log.LOG_FILE).open("rb") as file:
                _wait_for_lock(file)
                lines = file.readlines()
        except OSError:
            return Evidence(self._root, self.folder, missing_because="it did not run in the shell")
        evidence = Evidence(self._root, self.folder)
        for line in lines:
            # A kill may have cut the last line short.
            with suppress(ValueError):
                _add(evidence, *json.loads(line))
        return evidence


def _add(evidence: Evidence, kind: log.Kind, name: str, value: str) -> None:
    match kind:
        case "found":
            evidence.found.setdefault(name, value)
        case "left":
            evidence.left[name] = value
        case "shared":
            evidence.shared.add(name)
        case "missed":
            evidence.is_partial = True
        case "failed":
            evidence.missing_because = value


def _wait_for_lock(file: BinaryIO) -> None:
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while time.monotonic() < deadline:
        try:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            time.sleep(0.002)
        else:
            return
