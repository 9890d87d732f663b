"""Keeps the start and the end of a command's output in bounded memory, and shows it as it arrives."""

from collections.abc import Callable

from agent.workspace.secrets import KEY_HEADER, Redactor

KEPT_BYTES = 4 * 2**20
_HALF = KEPT_BYTES // 2
_LONGEST_SECRET = 16 * 1024


class Capture:
    """The output of one command."""

    def __init__(self, redactor: Redactor, on_output: Callable[[str], None] | None = None):
        self._redactor = redactor
        self._on_output = on_output
        self._head = bytearray()
        self._tail = bytearray()
        self._size = 0
        self._shown = 0
        self._open_key = ""

    def add(self, data: bytes) -> None:
        self._size += len(data)
        start = len(self._head)
        self._head += data[: _HALF - start]
        self._tail += data[_HALF - start :]
        del self._tail[:-_HALF]
        self._show(self._head.rfind(b"\n", start) + 1)

    def finish(self) -> str:
        if not self._tail:
            self._show(len(self._head))
        if self._size <= KEPT_BYTES:
            return self._redacted(self._head + self._tail)
        # Half a secret is not recognised, so what lies next to the cut goes too.
        head = self._redacted(self._head)[:-_LONGEST_SECRET]
        tail = self._redacted(self._tail)[_LONGEST_SECRET:]
        head = head.rpartition("\n")[0] or head
        tail = tail.partition("\n")[2] or tail
        return f"{head}\n[The middle of {self._size:,} bytes of output was not kept.]\n{tail}"

    def _redacted(self, data: bytearray) -> str:
        return self._redactor.redact(data.decode(errors="replace"))

    def _show(self, end: int) -> None:
        if self._on_output is None or end <= self._shown:
            return
        # The lines of a private key are known by its header, which may have been shown already.
        earlier = self._open_key
        text = earlier + self._head[self._shown : end].decode(errors="replace")
        self._shown = end
        starts = [header.start() for header in KEY_HEADER.finditer(text, len(text) - _LONGEST_SECRET)]
        key = text[starts[-1] :] if starts else ""
        self._open_key = "" if "-----END" in key else key
        redacted = self._redactor.redact(text, search_source=False)
        self._on_output(redacted.split("\n", earlier.count("\n"))[-1])
