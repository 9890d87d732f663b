"""The private git directory of one repository."""

import os
import shutil
import time
import zlib
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from hashlib import sha256
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory

from agent.core.errors import UsageError
from agent.workspace.git import Git
from agent.workspace.snapshots.states import FILE, Version, blob_of

# This outranks the repository's .gitattributes, so that bytes are stored as they are.
_ATTRIBUTES = "* -text -eol -filter -ident -working-tree-encoding diff=stored\n"
_UNCONFIGURED = {
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_CONFIG_COUNT": "0",
    "GIT_CONFIG_PARAMETERS": "",
}
_SETTINGS = {
    "core.bare": "false",
    "core.fileMode": "true",
    "core.symlinks": "true",
    "core.ignoreCase": "false",
    "core.protectNTFS": "false",
    "core.looseCompression": "1",
}
_ABANDONED_SECONDS = 24 * 3600
_SMALLEST_FILE_BYTES = 4096
_BLOBS_READ_AT_ONCE = 32


class Store:
    """Holds each version of a file once, as a loose git object."""

    def __init__(self, root: Path, shared: Path):
        self._root = root
        self.folder = shared.absolute() / sha256(os.fsencode(root)).hexdigest()[:16]
        self.index = self.folder / "git" / "index"
        """What the files were like at the last snapshot, which spares reading them again."""

    def git(self, work_tree: Path | None = None) -> Git:
        work_tree = work_tree or self._root
        places = {"GIT_DIR": str(self.index.parent), "GIT_WORK_TREE": str(work_tree)}
        return Git(work_tree, _UNCONFIGURED | places, _SETTINGS)

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        """A folder for one operation. Git's locks are taken in it, so none is shared or outlives a crash."""
        try:
            self.folder.parent.mkdir(0o700, parents=True, exist_ok=True)
            self.folder.mkdir(0o700, exist_ok=True)
            self._sweep()
            with TemporaryDirectory(prefix="scratch-", dir=self.folder, ignore_cleanup_errors=True) as name:
                if not self.index.parent.exists():
                    self._create(Path(name) / "git")
                yield Path(name)
        except OSError as error:
            raise UsageError(f"Cannot keep snapshots in {self.folder}: {error.strerror}.") from None

    def _create(self, draft: Path) -> None:
        (self.folder / ".gitignore").write_text("*\n")  # In case we lie inside the repository.
        Git(draft.parent, _UNCONFIGURED).run("init", "--bare", "--template=", "--object-format=sha1", "git")
        (draft / "info").mkdir()
        (draft / "info" / "attributes").write_text(_ATTRIBUTES)
        try:
            draft.rename(self.index.parent)
        except OSError:
            if not self.index.parent.exists():  # Otherwise another agent was quicker.
                raise

    def _sweep(self) -> None:
        for folder in self.folder.glob("scratch-*"):
            with suppress(OSError):
                if time.time() - folder.stat().st_mtime > _ABANDONED_SECONDS:
                    shutil.rmtree(folder)

    def read(self, blobs: Iterable[str]) -> dict[str, bytes]:
        """Leaves out those that are missing."""
        if not self.index.parent.exists():
            return {}
        asked = "".join(f"{blob}\n" for blob in set(blobs)).encode()
        output = BytesIO(self.git().run("cat-file", "--batch", stdin=asked).stdout)
        found = {}
        while header := output.readline().split():
            if header[-1].isdigit():
                found[header[0].decode()] = output.read(int(header[-1]) + 1)[:-1]
        return found

    def read_all(self, blobs: Collection[str]) -> dict[str, bytes]:
        found = self.read(blobs)
        if not found.keys() >= set(blobs):
            raise UsageError(f"A snapshot is missing from {self.folder}.")
        return found

    def keep(self, version: Version) -> str:
        """Stores a file's content as git would, without starting git. Returns its state."""
        state = version.state
        path = self.object_path(blob_of(state))
        with self.scratch() as scratch:
            packed = zlib.compress(version.as_object(), level=1)
            (scratch / "object").write_bytes(packed)
            path.parent.mkdir(exist_ok=True)
            (scratch / "object").replace(path)
            self.count_growth(max(len(packed), _SMALLEST_FILE_BYTES))
        return state

    def adopt(self, blobs: Iterable[str]) -> None:
        """Makes copies of our own of those that are only borrowed from the repository."""
        borrowed = [blob for blob in blobs if not self.has(blob)]
        for start in range(0, len(borrowed), _BLOBS_READ_AT_ONCE):
            for data in self.read(borrowed[start : start + _BLOBS_READ_AT_ONCE]).values():
                self.keep(Version(FILE, data))

    def object_path(self, name: str) -> Path:
        return self.index.parent / "objects" / name[:2] / name[2:]

    def objects(self) -> Iterator[tuple[str, Path]]:
        return ((path.parent.name + path.name, path) for path in self.index.parent.glob("objects/??/*"))

    def has(self, name: str) -> bool:
        return self.object_path(name).is_file()

    def renew(self, names: Iterable[str]) -> None:
        """Objects are dropped by the age of their files."""
        for name in names:
            with suppress(OSError):
                os.utime(self.object_path(name))

    def growth(self) -> int:
        """About how many bytes were added since the store was last measured."""
        try:
            return int((self.folder / "growth").read_text())
        except (OSError, ValueError):
            return 0

    def count_growth(self, added: int) -> None:
        (self.folder / "growth").write_text(str(self.growth() + added))

    def forget_growth(self) -> None:
        (self.folder / "growth").unlink(missing_ok=True)
