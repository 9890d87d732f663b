"""Remembers each file as the model last saw it, to notice changes made by someone else."""

from collections.abc import Iterable
from hashlib import sha256


class SeenFiles:
    def __init__(self) -> None:
        self._digests: dict[str, bytes] = {}
        self._missed: set[str] = set()

    def __contains__(self, name: str) -> bool:
        return name in self._digests

    def record(self, name: str, data: bytes) -> None:
        self._digests[name] = sha256(data).digest()
        self._missed.discard(name)

    def record_edit(self, name: str, before: bytes | None, after: bytes) -> None:
        """The model knows its own edit, but learns nothing from it about other changes to the file."""
        missed = before is not None and (name in self._missed or self.changed_since(name, before))
        self.record(name, after)
        if missed:
            self._missed.add(name)

    def forget(self, name: str) -> None:
        if self._digests.pop(name, None):
            self._missed.add(name)

    def start_again(self, outdated: Iterable[str]) -> None:
        """For a model that no longer knows what it saw. The `outdated` files count as changed since."""
        self._digests.clear()
        self._missed.clear()
        for name in outdated:
            self.record(name, b"")

    def missed_a_change(self, name: str) -> bool:
        """Whether the file is known to have changed, by a command for instance, since it was last read."""
        return name in self._missed

    def changed_since(self, name: str, data: bytes) -> bool:
        return name in self._digests and self._digests[name] != sha256(data).digest()
