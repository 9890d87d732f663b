"""Runs git with nothing that a repository could make it execute on the way: no hooks, monitor or fetch."""

import os
import signal
import subprocess
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from agent.core.errors import UsageError

_INERT = {"core.hooksPath": os.devnull, "core.fsmonitor": "false"}
_ENVIRONMENT = {"LC_ALL": "C", "GIT_OPTIONAL_LOCKS": "0", "GIT_ALLOW_PROTOCOL": "none"}
# The other variables choose a repository or an index, as they do when we are started from a hook.
_USERS_OWN = ("GIT_AUTHOR_", "GIT_COMMITTER_", "GIT_CONFIG_", "GIT_EXEC_PATH")


@dataclass(frozen=True)
class Git:
    """Git in one folder, with chosen variables and settings."""

    folder: Path
    variables: Mapping[str, str] = field(default_factory=dict)
    settings: Mapping[str, str] = field(default_factory=dict)

    def with_index(self, index: Path) -> "Git":
        return replace(self, variables={**self.variables, "GIT_INDEX_FILE": str(index)})

    def with_settings(self, settings: Mapping[str, str]) -> "Git":
        return replace(self, settings={**self.settings, **settings})

    def attempt(self, *arguments: str, stdin: bytes = b"") -> subprocess.CompletedProcess[bytes]:
        done = self._start(arguments, stdin)
        # An interrupt can still reach git in the instant before it leaves our process group.
        was_interrupted = done.returncode in (-signal.SIGINT, -signal.SIGTERM) and "-S" not in arguments
        return self._start(arguments, stdin) if was_interrupted else done

    def _start(self, arguments: tuple[str, ...], stdin: bytes) -> subprocess.CompletedProcess[bytes]:
        inherited = {
            name: value
            for name, value in os.environ.items()
            if name.startswith(_USERS_OWN) or not name.startswith("GIT_")
        }
        options = []
        for key, value in {**self.settings, **_INERT}.items():
            options += ["-c", f"{key}={value}"]
        try:
            return subprocess.run(
                ["git", *options, *arguments],
                cwd=self.folder,
                env={**inherited, **_ENVIRONMENT, **self.variables},
                input=stdin,
                capture_output=True,
                # Ctrl-C goes to the terminal's whole process group, and must not cost the record of a change.
                # A signing program, though, may need the terminal to ask for a passphrase.
                start_new_session="-S" not in arguments,
            )
        except OSError as error:
            if error.filename == "git":
                raise UsageError("Undo and --commit need git, which is not on PATH. Install it.") from None
            raise UsageError(f"Cannot run git in {self.folder}: {error.strerror}.") from None

    def run(self, *arguments: str, stdin: bytes = b"") -> subprocess.CompletedProcess[bytes]:
        done = self.attempt(*arguments, stdin=stdin)
        if done.returncode:
            complaint = " ".join(done.stderr.decode(errors="replace").split())[-500:]
            raise UsageError(f"git {arguments[0]} failed: {complaint or f'exit code {done.returncode}'}")
        return done

    def text(self, *arguments: str, stdin: bytes = b"") -> str:
        return os.fsdecode(self.run(*arguments, stdin=stdin).stdout).removesuffix("\n")

    def lookup(self, *arguments: str) -> str:
        """The answer to a question that may have none."""
        done = self.attempt(*arguments)
        return "" if done.returncode else os.fsdecode(done.stdout).removesuffix("\n")

    def names(self, *arguments: str, stdin: bytes = b"") -> list[str]:
        """The output of a command that was given -z."""
        return self.text(*arguments, stdin=stdin).split("\0")[:-1]

    def set_entries(self, entries: Mapping[str, str | None], no_blob: str = "0" * 40) -> None:
        """Gives names in the index a "mode blob", or removes them."""
        ordered = sorted(entries.items(), key=lambda pair: pair[1] is not None)
        lines = (f"{entry or f'0 {no_blob}'}\t{name}" for name, entry in ordered)
        self.run("update-index", "-z", "--index-info", stdin=terminated(lines))


def terminated(names: Iterable[str]) -> bytes:
    """The input of a command that was given -z."""
    return os.fsencode("".join(f"{name}\0" for name in names))
