"""Where our own files live."""

import os
from pathlib import Path

import platformdirs

REPOSITORY_CONFIG = Path(".farthing/config.toml")
CLAUDE_SETTINGS = (".claude/settings.json", ".claude/settings.local.json")
MCP_FILE = ".mcp.json"


def _home_or(usual: Path) -> Path:
    home = os.environ.get("FARTHING_HOME")
    return Path(home).expanduser().resolve() if home else usual


def config_folder() -> Path:
    return _home_or(platformdirs.user_config_path("farthing"))


def claude_folder() -> Path | None:
    """Where the user keeps Claude Code's set-up. FARTHING_HOME shuts it out, with all else of theirs."""
    if os.environ.get("FARTHING_HOME"):
        return None
    return Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude")


def state_folder() -> Path:
    """Holds the ledger, the snapshots and the record of trust."""
    return _home_or(platformdirs.user_data_path("farthing"))


def cache_folder() -> Path:
    """Holds what can be made again, such as quantised weights."""
    return platformdirs.user_cache_path("farthing")
