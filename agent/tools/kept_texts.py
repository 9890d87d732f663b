"""Holds the new text of failed edits, so that a model can try again without writing it again."""

import re

from agent.core.errors import ToolError
from agent.core.outcome import handle_of

_REFERENCE = re.compile(r"kept:[0-9a-f]{5}")
_MOST_TEXTS = 500


class KeptTexts:
    """One session's kept texts. They are named by content, so no name can come to mean another text."""

    def __init__(self) -> None:
        self._texts: dict[str, str] = {}

    def keep(self, text: str) -> str:
        """Returns what to send as `new` in place of the text."""
        reference = f"kept:{handle_of(text)[:5]}"
        self._texts[reference] = text
        if len(self._texts) > _MOST_TEXTS:
            del self._texts[next(iter(self._texts))]
        return reference

    def resolve(self, new: str) -> str:
        """The text that `new` stands for, which is usually itself."""
        reference = new.strip()
        if not _REFERENCE.fullmatch(reference):
            return new
        if reference not in self._texts:
            raise ToolError(f"{reference} is no longer kept. Send the text itself.")
        return self._texts[reference]
