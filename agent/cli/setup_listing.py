"""The part of `agent doctor` that lists what is taken from the user's set-up, and what it costs."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from agent.context.blocks import schema_tokens
from agent.core.policy import load_policy
from agent.core.tokens import count_tokens
from agent.engine.inputs.instruction_files import CLAUDE_FILES, Reader, files_in, user_file
from agent.engine.inputs.skills import offer_skills
from agent.settings.load import Loaded
from agent.settings.schema import Settings
from agent.tools.registry import select
from agent.workspace.workspace import Workspace

_UNREAD_FOLDERS = {
    ".claude/rules": "rule files are not read; import one from your instructions with @",
    ".claude/commands": "commands are not read; a skill does the same",
    ".claude/agents": "Farthing has no custom sub-agents",
}


@dataclass(frozen=True)
class Item:
    """One thing in the set-up."""

    file: str
    what: str
    passed_over: str = ""
    """Why, if it was."""
    tokens: int | None = 0
    """What it adds to every request. None for a hook, which costs only what it says."""


def list_setup(root: Path, directory: Path, loaded: Loaded) -> list[Item]:
    """People paste this into bug reports, so secrets are taken out."""
    workspace = Workspace(root, loaded.settings)
    items = [*_instructions(workspace, directory), *_skills(workspace), *_imported(loaded)]
    items += _from_config(loaded)
    for name, reason in _UNREAD_FOLDERS.items():
        if (root / name).is_dir():
            items.append(Item(name, "the folder", reason))
    clean = workspace.redact
    return [Item(item.file, clean(item.what), clean(item.passed_over), item.tokens) for item in items]


def _instructions(workspace: Workspace, directory: Path) -> Iterator[Item]:
    """Those that a session in this folder starts with."""
    settings = workspace.settings
    reader = Reader(workspace.paths, settings, workspace.redact)
    folders = [
        folder
        for folder in (*reversed(directory.parents), directory)
        if folder.is_relative_to(workspace.root)
    ]
    own = user_file(settings)
    files = [own] if own else []
    files += [file for folder in folders for file in files_in(folder, settings)]
    model = settings.models.get(settings.model or "")
    for file in files:
        for reading in reader.read(file, file == own, model.context_window if model else None):
            warnings = " ".join(reading.warnings)
            if reading.text:
                what = f"instructions. {warnings}" if warnings else "instructions"
                yield Item(reading.name, what, tokens=count_tokens(reading.text))
            else:
                yield Item(reading.name, "instructions", warnings)
    for file in (folder / name for folder in folders for name in CLAUDE_FILES):
        if file.is_file() and file not in files and not reader.has_read(file):
            reason = "AGENTS.md is read in its place" if settings.import_setup else "import_setup is off"
            yield Item(workspace.paths.name(file), "instructions", reason)


def _skills(workspace: Workspace) -> Iterator[Item]:
    warnings: list[str] = []
    if listing := offer_skills(workspace.paths, warnings.append):
        yield Item("SKILL.md files", "the list of skills", tokens=count_tokens(listing))
    yield from (Item("SKILL.md files", "a skill", warning) for warning in warnings)


def _imported(loaded: Loaded) -> Iterator[Item]:
    for source in loaded.setup.sources:
        for entry in source.entries:
            if entry.key in source.withheld:
                yield Item(source.name, entry.subject, "it needs trust")
            else:
                yield Item(source.name, entry.subject, entry.reason, None if entry.key == "hooks" else 0)


def _from_config(loaded: Loaded) -> Iterator[Item]:
    settings = loaded.settings
    imported = [hook for source in loaded.setup.sources for hook in source.values.get("hooks", ())]
    for hook in settings.hooks:
        if hook.model_dump() not in imported:
            yield Item("config.toml", f"the {hook.event} hook `{hook.command:.60}`", tokens=None)
    if settings.mcp:
        yield Item("MCP servers", "the one tool that reaches them all", tokens=_gateway_tokens(settings))


def _gateway_tokens(settings: Settings) -> int:
    (gateway,) = select(["mcp"])
    assert gateway.declaration.introduction
    schema = gateway.schema(load_policy("default"))
    return schema_tokens((schema,)) + count_tokens(gateway.declaration.introduction(settings))
