"""One writer to a session: two would interleave their turns in its journal."""

import fcntl
from collections.abc import Iterator
from contextlib import contextmanager

from agent.core.errors import UsageError
from agent.settings.locations import state_folder


@contextmanager
def session_lock(session: str) -> Iterator[None]:
    """The system releases the lock if the process is killed."""
    path = state_folder() / "locks" / session
    try:
        path.parent.mkdir(exist_ok=True)
        file = path.open("w")
    except OSError as error:
        raise UsageError(f"Cannot write to {path.parent}: {error.strerror}.") from None
    with file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise UsageError(f"Session {session} is open in another process. Stop that first.") from None
        try:
            yield
        finally:
            path.unlink(missing_ok=True)
