"""Which policy a session runs under."""

from pathlib import Path

from agent.core.policy import Policy, load_policy
from agent.settings.load import expand
from agent.settings.schema import Settings


def named_policy(settings: Settings, root: Path, directory: Path) -> str | None:
    """The policy that the settings ask for in this folder, if they ask for one."""
    folders = {
        (root / expand(folder)).resolve(): name for folder, name in settings.policy_by_directory.items()
    }
    nearest = next((folder for folder in (directory, *directory.parents) if folder in folders), None)
    return folders[nearest] if nearest else settings.policy


def choose_policy(name: str | None, settings: Settings, model: str, resumed: Policy | None = None) -> Policy:
    if name is None and resumed:
        return resumed.with_settings(settings.set)
    embedded = model.partition("/")[0] == "local"
    return load_policy(name or ("small" if embedded else "default"), settings.set)
