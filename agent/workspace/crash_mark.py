"""Tells, after a crash, that work was under way and when it stopped."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from subprocess import DEVNULL, PIPE, Popen

from agent.core.errors import UsageError
from agent.settings.locations import state_folder

# Writes to the mark when its input closes: that is, when we die, even by kill -9.
_WITNESS = ("/bin/sh", "-c", 'read never; echo >> "$0"')


class CrashMark:
    def __init__(self, session: str):
        self._path = state_folder() / "unfinished" / (session or "no-session")

    @contextmanager
    def held(self) -> Iterator[None]:
        try:
            self._path.parent.mkdir(0o700, parents=True, exist_ok=True)
            self._path.touch()
            command = [*_WITNESS, str(self._path)]
            witness = Popen(
                command, stdin=PIPE, stdout=DEVNULL, stderr=DEVNULL, env={}, start_new_session=True
            )
        except OSError as error:
            raise UsageError(f"Cannot write to {self._path.parent}: {error.strerror}.") from None
        with witness:
            try:
                yield
            finally:
                witness.kill()
                self.clear()

    def crashed_at(self) -> int | None:
        """In nanoseconds. If the witness died too, as in a power cut, this is when the work began."""
        try:
            return self._path.stat().st_mtime_ns
        except OSError:
            return None

    def clear(self) -> None:
        self._path.unlink(missing_ok=True)


def touched_after(path: Path, moment: int) -> bool:
    """By the inode's time, which unlike the content's cannot be set back. A missing file has none."""
    try:
        return path.lstat().st_ctime_ns > moment
    except OSError:
        return False
