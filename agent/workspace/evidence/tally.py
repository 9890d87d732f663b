"""Matches what a command announced against what then happened on disk.

The command's calls say which files it is about to write. The folders' events say what was written, by anyone.
An event that no call accounts for is someone else's, and the file is then logged as shared.
"""

import os
import stat
from collections import Counter

from agent.workspace.evidence import inotify, log
from agent.workspace.evidence.intents import Intent, is_folder

# Some file systems round times down by as much as this.
_CLOCK_SLACK_NANOSECONDS = 2 * 10**9
_MOST_COPIED_BYTES = 100_000_000
_EXPECTED_EVENT = {
    "open": inotify.CLOSED_AFTER_WRITING,
    "truncate": inotify.MODIFIED,
    "link": inotify.CREATED,
    "remove": inotify.DELETED,
}


class Tally:
    """Keeps the log of one command. Each line is written at once, so that a kill loses none."""

    def __init__(self, job: log.Job, folder: str, log_file: int):
        self._job = job
        self._folder = folder
        self._log_file = log_file
        self._prefix = os.path.join(job.root, "")
        self._events = inotify.FolderEvents()
        self._touched: set[str] = set()
        self._shared: set[str] = set()
        self._expected: Counter[tuple[int, str]] = Counter()
        self._copied_bytes = 0

    def announce(self, intent: Intent) -> None:
        """Called while the command is paused, just before it acts."""
        self.catch_up()
        if intent.action == "move" and is_folder(intent.path):
            self._move_folder(intent.path, intent.destination)
        elif intent.action == "move":
            self._expect(inotify.MOVED_AWAY, intent.path)
            self._expect(inotify.MOVED_HERE, intent.destination)
            self._carry_over(intent.path, intent.destination)
        elif not is_folder(intent.path):
            self._expect(_EXPECTED_EVENT.get(intent.action), intent.path)

    def catch_up(self) -> None:
        """Accounts for everything that has happened on disk so far."""
        for event, path in self._events.drain():
            if event & inotify.OVERFLOWED:
                os.write(self._log_file, log.line("failed", "", "too many files changed at once"))
            elif path in self._touched:
                self._account_for(event, path)

    def finish(self) -> None:
        # Signatures come first: a save that slips in between is then still caught as an event.
        for path in self._touched:
            self._write("left", path, log.signature(path))
        self.catch_up()

    def _account_for(self, event: int, path: str) -> None:
        is_open = self._expected[inotify.CLOSED_AFTER_WRITING, path] > 0
        if self._expected[event, path]:
            self._expected[event, path] -= 1
            self._write("left", path, log.signature(path))
        elif not (is_open and event in (inotify.CREATED, inotify.MODIFIED)):
            self._share(path)

    def _expect(self, event: int | None, path: str) -> None:
        if not self._is_of_interest(path):
            return
        # The watch comes first, so that no write falls between the look at the file and the first event.
        watched = self._events.watch(os.path.dirname(path))
        self._touch(path)
        if not watched:
            self._share(path)
        if event:
            self._expected[event, path] += 1

    def _move_folder(self, source: str, destination: str) -> None:
        """The files inside have no events of their own, and keep their signatures."""
        if destination.startswith(self._prefix):
            self._touch(destination)
        if not (self._is_of_interest(source) or self._is_of_interest(destination)):
            return
        self._events.watch(source, known_as=destination)
        for name in os.listdir(source):
            old_path = f"{source}/{name}"
            new_path = f"{destination}/{name}"
            if is_folder(old_path):
                self._move_folder(old_path, new_path)
                continue
            for path, signature in ((old_path, log.ABSENT), (new_path, log.signature(old_path))):
                if self._is_of_interest(path):
                    self._touch(path)
                    self._write("left", path, signature)
            self._carry_over(old_path, new_path)

    def _carry_over(self, source: str, destination: str) -> None:
        """A file that is still open will be closed under its new name. A shared one stays shared."""
        still_open = self._expected.pop((inotify.CLOSED_AFTER_WRITING, source), 0)
        self._expected[inotify.CLOSED_AFTER_WRITING, destination] += still_open
        if source in self._shared and destination in self._touched:
            self._share(destination)

    def _is_of_interest(self, path: str) -> bool:
        return path.startswith(self._prefix) and log.is_watched(self._name(path))

    def _touch(self, path: str) -> None:
        if path not in self._touched:
            self._touched.add(path)
            self._write("found", path, self._look_at(path))

    def _look_at(self, path: str) -> str:
        """Copies a file that may have been saved since the snapshot, before the command can overwrite it."""
        try:
            found = os.lstat(path)
        except OSError:
            return log.ABSENT
        if stat.S_ISDIR(found.st_mode):
            return log.ABSENT
        if found.st_ctime_ns < self._job.snapshot_time - _CLOCK_SLACK_NANOSECONDS:
            return log.OLD
        room = min(self._job.largest_copy, _MOST_COPIED_BYTES - self._copied_bytes)
        name = f"copy-{os.getpid()}-{len(self._touched)}"
        if found.st_size <= room and _copy(path, f"{self._folder}/{name}", found.st_mode):
            self._copied_bytes += found.st_size
            return name
        return log.OLD if found.st_ctime_ns < self._job.snapshot_time else log.RECENT

    def _share(self, path: str) -> None:
        if path not in self._shared:
            self._shared.add(path)
            self._write("shared", path)

    def _name(self, path: str) -> str:
        return path.removeprefix(self._prefix)

    def _write(self, kind: log.Kind, path: str, value: str = "") -> None:
        os.write(self._log_file, log.line(kind, self._name(path), value))


def _copy(source: str, destination: str, mode: int) -> bool:
    try:
        if stat.S_ISLNK(mode):
            os.symlink(os.readlink(source), destination)
        elif stat.S_ISREG(mode):
            with open(source, "rb") as original, open(destination, "wb") as copy:
                copy.write(original.read())
            os.chmod(destination, 0o600 | mode & stat.S_IXUSR)
        else:
            return False
    except OSError:
        return False
    return True
