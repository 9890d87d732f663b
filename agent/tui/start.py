"""What the command line hands to the application."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from agent.ledger.database import Database
    from agent.settings.load import Loaded


@dataclass(frozen=True)
class Start:
    """Where to begin, and with what. The slow parts are functions, called once the screen is up."""

    directory: Path
    load_settings: Callable[[], "Loaded"]
    find_session: Callable[["Database"], str | None]
    """The session to resume, if any."""
    task: str = ""
