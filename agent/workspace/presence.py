"""Lets agents that work in the same repository notice one another."""

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

_FORGOTTEN_AFTER_SECONDS = 24 * 3600


class Presence:
    """Each agent has a file, which it locks and touches whenever it writes or runs something."""

    def __init__(self, folder: Path, name: str):
        self._folder = folder
        self._name = name
        self._arrived = time.time()
        self._noticed = {name}

    @contextmanager
    def at_work(self) -> Iterator[None]:
        with ExitStack() as stack:
            # This is only a courtesy, so it must not stop the work.
            with suppress(OSError):
                self._folder.mkdir(0o700, parents=True, exist_ok=True)
                file = stack.enter_context((self._folder / self._name).open("w"))
                fcntl.flock(file, fcntl.LOCK_EX)
                stack.callback(os.utime, file.fileno())
            yield

    def newcomers(self) -> list[str]:
        """The agents that have been at work since this one arrived. Each is named once."""
        names = []
        for path in self._folder.glob("*"):
            with suppress(OSError):
                if path.name not in self._noticed and self._has_worked(path):
                    names.append(path.name)
        self._noticed.update(names)
        return sorted(names)

    def _has_worked(self, path: Path) -> bool:
        with path.open() as file:
            try:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
            except BlockingIOError:
                return True
        last_seen = path.stat().st_mtime
        if last_seen < self._arrived - _FORGOTTEN_AFTER_SECONDS:
            path.unlink()
        return last_seen > self._arrived
