"""What a tool says of itself, so that nothing outside the tools needs to know one by name."""

import json
from dataclasses import dataclass
from typing import Any, Literal

from agent.core.clipping import clip

Effect = Literal["read", "write", "execute", "state"]
Activity = Literal[
    "read", "lookup", "search", "page", "edit", "test", "command", "plan", "note", "finish", "fetch", "other"
]

_TITLE_LENGTH = 100


@dataclass(frozen=True)
class Traits:
    """Facts about a tool. They are stored with each of its calls, so a journal explains itself."""

    effect: Effect = "state"
    """Reads may run together. Writes and commands run alone, need permission and can be undone."""
    activity: Activity = "other"
    """What a person would say that it does. To "read" is to read a file, to "lookup" is to find a
    definition, and to "page" is to read a stored output."""
    title_arguments: tuple[str, ...] | None = None
    """The arguments that name a call on the screen and in the task state. None means all of them."""
    deduplicate: bool = True
    """Whether lines that the model can already see may be left out of a result."""
    shortens_output: bool = False
    """The result is a shortened form of the stored output, which a policy may ask to have whole."""

    def title(self, name: str, arguments: dict[str, Any]) -> str:
        """A call in a few words."""
        words = [name]
        for key, value in arguments.items():
            is_wanted = self.title_arguments is None or key in self.title_arguments
            if not is_wanted or value is None or value is False:
                continue
            if value is True:
                words.append(f"({key})")
            else:
                words.append(value if isinstance(value, str) else json.dumps(value))
        return clip(" ".join(words), _TITLE_LENGTH)
