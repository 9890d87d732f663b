"""A user who saves files at an exact moment of a command or a test run."""

import shlex
import threading
import time
from contextlib import contextmanager

import pytest

from agent.workspace.evidence.watch import why_unwatchable

needs_watcher = pytest.mark.skipif(bool(why_unwatchable()), reason=f"needs the watcher: {why_unwatchable()}")


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


class Meanwhile:
    """`pause` is a line of shell that waits while this process acts."""

    def __init__(self, folder):
        self._flag = folder / "paused"
        flag = shlex.quote(str(self._flag))
        self.pause = f"touch {flag}; while test -e {flag}; do sleep 0.01; done"
        self.pauses = 0

    @contextmanager
    def doing(self, act):
        """Calls `act` at each pause."""
        is_over = threading.Event()

        def serve():
            while not is_over.wait(0.005):
                if self._flag.exists():
                    self.pauses += 1
                    try:
                        act()
                    finally:
                        self._flag.unlink()

        thread = threading.Thread(target=serve, daemon=True)
        thread.start()
        try:
            yield
        finally:
            is_over.set()
            thread.join()
