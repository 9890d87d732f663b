"""Finds the set-up that is kept for Claude Code, and holds back what needs trust.

Its readers are imported only where there is such a file.
"""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from agent.settings.hook_scripts import hook_scripts
from agent.settings.locations import CLAUDE_SETTINGS, MCP_FILE, claude_folder
from agent.settings.schema import Settings
from agent.settings.trust import is_setup_trusted, setup_digest

if TYPE_CHECKING:
    from agent.settings.imported.source import Source

# Any other setting from a repository's file needs trust.
_TIGHTENING = ("deny", "ask", "ask_edits", "protect", "hide")


@dataclass(frozen=True)
class Setup:
    """The imported files, and whether the repository's part of them may allow and run things."""

    sources: "list[Source]" = field(default_factory=list)
    digest: str = ""
    """What trust would be given to. Empty where there are neither such files nor hooks."""
    is_trusted: bool = True

    @property
    def layers(self) -> Iterator[tuple[str, dict[str, Any]]]:
        """Each file's name, and those of its settings that apply."""
        for source in self.sources:
            yield (
                source.name,
                {key: value for key, value in source.values.items() if key not in source.withheld},
            )

    @property
    def withheld(self) -> dict[str, dict[str, Any]]:
        return {source.name: _loosening(source) for source in self.sources if source.withheld}

    @property
    def warnings(self) -> list[str]:
        mistakes = [warning for source in self.sources for warning in source.warnings]
        untrusted = [
            f"{name} is not trusted, so these settings from it are ignored: {', '.join(values)}. "
            "Read the file, then pass --trust to use them."
            for name, values in self.withheld.items()
        ]
        return mistakes + untrusted

    def guarding(self, settings: Settings, root: Path) -> Settings:
        """Protects the files with which a model could lift a rule, or run code outside the sandbox."""
        names = [source.name for source in self.sources if source.values and source.name in CLAUDE_SETTINGS]
        if settings.hooks:
            names += hook_scripts((hook.command for hook in settings.hooks), root)
        globs = ("/" + re.sub(r"[\[\]*?\\]", r"\\\g<0>", name) for name in names)
        return settings.model_copy(update={"protect": (*settings.protect, *globs)})


def setup_files(root: Path) -> list[Path]:
    """Those that exist, with the lowest precedence first."""
    own_folder = claude_folder()
    files = [own_folder / "settings.json"] if own_folder else []
    files += [root / name for name in (*CLAUDE_SETTINGS, MCP_FILE)]
    return list(filter(os.path.exists, dict.fromkeys(files)))


def find_setup(
    root: Path, settings: Settings, config_hooks: Iterable[Mapping[str, Any]], trust: bool
) -> Setup:
    """`config_hooks` are those of the repository's config.toml, whose scripts need the same trust."""
    files = setup_files(root) if settings.import_setup else []
    hooks = list(config_hooks)
    if not (files or hooks or settings.hooks):
        return Setup()
    from agent.settings.imported.claude import read_setup

    sources = read_setup(files, root, own_servers=settings.mcp)
    foreign = [source for source in sources if not source.is_own and _loosening(source)]
    hooks += [hook for source in foreign for hook in source.values.get("hooks", ())]
    scripts = hook_scripts((hook["command"] for hook in hooks), root) if hooks else []
    digest = setup_digest(root, [_loosening(source) for source in foreign], scripts)
    is_trusted = trust or not (foreign or scripts) or is_setup_trusted(root, digest)
    if not is_trusted:
        for source in foreign:
            source.withheld.update(_loosening(source))
    return Setup(sources, digest, is_trusted)


def _loosening(source: "Source") -> dict[str, Any]:
    return {key: value for key, value in source.values.items() if key not in _TIGHTENING}
