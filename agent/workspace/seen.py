"""Remembers each file as the model last saw it, to notice changes made by someone else."""

from hashlib import sha256


class SeenFiles:
    def __init__(self) -> None:
        self._digests: dict[str, bytes] = {}

    def __contains__(self, name: str) -> bool:
        return name in self._digests

    def record(self, name: str, data: bytes) -> None:
        self._digests[name] = sha256(data).digest()

    def forget(self, name: str) -> None:
        self._digests.pop(name, None)

    def changed_since(self, name: str, data: bytes) -> bool:
        return name in self._digests and self._digests[name] != sha256(data).digest()
