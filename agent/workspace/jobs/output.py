"""Keeps a job's output in bounded memory, and knows which part of it the model has yet to read."""

from agent.workspace.capture import Capture
from agent.workspace.secrets import Redactor

_RECENT_BYTES = 2**18
_LONGEST_LINE = 2**16


class JobOutput:
    """It gives out whole lines only, since half of a secret would not be recognised."""

    def __init__(self, redactor: Redactor):
        self._redactor = redactor
        self._unread = Capture(redactor)
        self._recent = bytearray()
        self._open_line = b""

    def add(self, data: bytes) -> None:
        data = self._open_line + data
        end = max(data.rfind(b"\n"), data.rfind(b"\r")) + 1
        if len(data) - end > _LONGEST_LINE:
            end = len(data)
        self._keep(data[:end])
        self._open_line = data[end:]

    def finish(self) -> None:
        self._keep(self._open_line)
        self._open_line = b""

    def unread(self) -> str:
        return self._unread.finish()

    def mark_read(self) -> None:
        self._unread = Capture(self._redactor)

    def recent(self) -> str:
        """The last lines, for the user. Looking at them takes nothing from the model."""
        text = self._redactor.redact(self._recent.decode(errors="replace"))
        return text.partition("\n")[2] if len(self._recent) == _RECENT_BYTES else text

    def _keep(self, data: bytes) -> None:
        self._unread.add(data)
        self._recent += data
        del self._recent[:-_RECENT_BYTES]
