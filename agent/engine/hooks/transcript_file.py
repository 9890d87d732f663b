"""The file at `transcript_path`, where hooks look for what has been said."""

import json
import tempfile
from collections.abc import Sequence
from typing import Any

from agent.core.outcome import join_parts
from agent.events import ClosingWords, Event, Reply, ToolResult, UserMessage


class TranscriptFile:
    """Messages as JSON lines, in a private file that lasts as long as the session is open."""

    def __init__(self) -> None:
        self._file = tempfile.NamedTemporaryFile("w", prefix="farthing-", suffix=".jsonl")  # noqa: SIM115
        self._written = 0

    def updated(self, events: Sequence[Event]) -> str:
        """Adds the events that are new, and gives the file's path."""
        for event in events[self._written :]:
            if message := _message(event):
                self._file.write(json.dumps({"type": message["role"], "message": message}) + "\n")
        self._file.flush()
        self._written = len(events)
        return self._file.name

    def close(self) -> None:
        self._file.close()


def _message(event: Event) -> dict[str, Any] | None:
    match event:
        case UserMessage():
            return {"role": "user", "content": event.text}
        case ClosingWords():
            return {"role": "assistant", "content": [{"type": "text", "text": event.text}]}
        case Reply():
            blocks: list[dict[str, Any]] = [{"type": "text", "text": event.text}] if event.text else []
            for call in event.calls:
                blocks.append({"type": "tool_use", "id": call.id, "name": call.name, "input": call.arguments})
            return {"role": "assistant", "content": blocks}
        case ToolResult():
            result = {"type": "tool_result", "tool_use_id": event.call.id, "content": join_parts(event.shown)}
            return {"role": "user", "content": [result | {"is_error": not event.outcome.ok}]}
    return None
