"""Replaces files so that a crash leaves the old content or the new, and nothing beside them."""

import errno
import os
import stat
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from secrets import token_hex
from typing import Self

from agent.settings.locations import state_folder

_OPEN_FILES = Path("/proc/self/fd")
# A file that is a mount point, has another owner, or lies in a closed folder can still be written to.
_NOT_REPLACEABLE = {errno.EBUSY, errno.EXDEV, errno.EACCES, errno.EPERM}


class PendingWrite:
    """A file's next content, on disk but out of sight until `publish`. Failures are OSErrors.

    Entering does what is likely to fail, so several files can be made ready before any changes.
    `path` must not be a symbolic link. Its mode is kept, unless `executable` says otherwise.
    """

    def __init__(self, path: Path, data: bytes, executable: bool | None = None):
        self._path = path
        self._data = data
        self._executable = executable
        self._draft: int | None = None
        self._draft_name: Path | None = None

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            stack.enter_context(_folders_for(self._path))
            old = self._path.stat() if self._path.exists() else None
            if old and not (old.st_mode & 0o222 and os.access(self._path, os.W_OK)):
                raise PermissionError(errno.EACCES, "The file is read-only")
            # A new file in its place would part it from its other names.
            if old is None or old.st_nlink == 1:
                with _unless_irreplaceable():
                    self._draft = self._write_draft(stack, old)
            self._cleanup = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    def publish(self) -> None:
        if self._draft is not None:
            with _unless_irreplaceable():
                (self._draft_name or self._name_draft(self._draft)).replace(self._path)
                return
        self._overwrite()

    def _write_draft(self, stack: ExitStack, old: os.stat_result | None) -> int:
        draft = _open_unnamed(self._path.parent)
        if draft is None:
            self._draft_name = _draft_names(self._path)[0]
            draft = os.open(self._draft_name, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600 if old else 0o666)
            stack.callback(self._draft_name.unlink, missing_ok=True)
        stack.callback(os.close, draft)
        _write_at(draft, self._data, 0)
        new = os.fstat(draft)
        if old:
            if (old.st_uid, old.st_gid) != (new.st_uid, new.st_gid):
                os.fchown(draft, old.st_uid, old.st_gid)
            _copy_attributes(self._path, draft)
        self._set_mode(draft, (old or new).st_mode)
        os.fsync(draft)
        return draft

    def _name_draft(self, draft: int) -> Path:
        """No system call puts an unnamed file in another's place, so it has a name for a moment."""
        *hidden, beside = _draft_names(self._path)

        def link(name: Path) -> Path:
            # Only when given a descriptor does Python use linkat, which follows the link in /proc.
            os.link(_OPEN_FILES / str(draft), name, src_dir_fd=draft)
            self._cleanup.callback(name.unlink, missing_ok=True)
            return name

        for name in hidden:
            with suppress(OSError):
                return link(name)
        return link(beside)

    def _overwrite(self) -> None:
        with os.fdopen(os.open(self._path, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o666), "rb") as file:
            old, descriptor = file.read(), file.fileno()
            try:
                # Growing first meets a full disk before any old byte is gone.
                _write_at(descriptor, self._data[len(old) :], len(old))
                _write_at(descriptor, self._data[: len(old)], 0)
                os.fsync(descriptor)
            except OSError:
                os.ftruncate(descriptor, len(old))
                _write_at(descriptor, old, 0)
                raise
            os.ftruncate(descriptor, len(self._data))
            self._set_mode(descriptor, os.fstat(descriptor).st_mode)

    def _set_mode(self, descriptor: int, mode: int) -> None:
        if self._executable not in (None, bool(mode & stat.S_IXUSR)):
            mode = mode | (mode & 0o444) >> 2 if self._executable else mode & ~0o111
        if mode != os.fstat(descriptor).st_mode:
            os.fchmod(descriptor, stat.S_IMODE(mode))


def write_atomically(path: Path, data: bytes, executable: bool | None = None) -> None:
    with PendingWrite(path, data, executable) as pending:
        pending.publish()


@contextmanager
def _unless_irreplaceable() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno not in _NOT_REPLACEABLE:
            raise


@contextmanager
def _folders_for(path: Path) -> Iterator[None]:
    """Makes the missing folders, and takes them away again if they stay empty."""
    missing = [folder for folder in path.parents if not folder.exists()]
    try:
        if missing or not path.parent.is_dir():
            path.parent.mkdir(parents=True, exist_ok=True)
        yield
    finally:
        for folder in missing:
            with suppress(OSError):
                folder.rmdir()


def _open_unnamed(folder: Path) -> int | None:
    """A file that vanishes with the process, where the system has such a thing."""
    if hasattr(os, "O_TMPFILE") and _OPEN_FILES.is_dir():
        with suppress(OSError):
            return os.open(folder, os.O_TMPFILE | os.O_WRONLY, 0o666)
    return None


def _draft_names(path: Path) -> list[Path]:
    """Names from which a rename can reach `path`, the one outside the repository first."""
    name, drafts = f".farthing-{token_hex(8)}.tmp", state_folder() / "drafts"
    with suppress(OSError):
        drafts.mkdir(0o700, parents=True, exist_ok=True)
        if drafts.stat().st_dev == path.parent.stat().st_dev and os.access(drafts, os.W_OK):
            return [drafts / name, path.parent / name]
    return [path.parent / name]


def _write_at(descriptor: int, data: bytes, offset: int) -> None:
    done = 0
    while done < len(data):
        done += os.pwrite(descriptor, memoryview(data)[done:], offset + done)


def _copy_attributes(source: Path, descriptor: int) -> None:
    """Extended attributes hold access lists and security labels. Python reaches them on Linux only."""
    if hasattr(os, "listxattr"):
        with suppress(OSError):
            for name in os.listxattr(source):
                with suppress(OSError):
                    os.setxattr(descriptor, name, os.getxattr(source, name))
