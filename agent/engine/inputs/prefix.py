"""Chooses the system text and the tools, which then stay byte for byte the same."""

from collections.abc import Sequence

from agent.core.policy import Policy
from agent.core.resources import phrases, prompt_text
from agent.events import Configured, Kind, ModelProfile
from agent.settings.schema import Settings
from agent.tools.registry import Tool, all_tools, select

_GROUPS: dict[Kind, tuple[str, ...]] = {
    "fix": ("read", "edit", "test", "shell", "plan", "note", "explore", "mcp"),
    "chat": ("read", "edit", "test", "shell", "plan", "note", "explore", "mcp"),
    "ask": ("read", "note", "explore"),
    "explore": ("read",),
}


def choose_tools(kind: Kind, policy: Policy, settings: Settings, has_tests: bool) -> list[Tool]:
    tools = select(_GROUPS[kind] if kind == "explore" else settings.tools or policy.tools or _GROUPS[kind])
    tools = [tool for tool in tools if settings.mcp or tool.name != "mcp"]
    if kind == "ask":
        tools = [tool for tool in tools if tool.effect in ("read", "state")]
    if settings.tools:
        return tools
    return [
        tool
        for tool in tools
        if (has_tests or tool.name != "run_test") and (policy.context_summary or tool.name != "note")
    ]


def extras(tools: list[Tool], settings: Settings, skills: str) -> list[str]:
    """Lines for the system text on what the user has added. With nothing added, there are none."""
    names = {tool.name for tool in tools}
    lines = [skills] if skills and "read_file_lines" in names else []
    if "mcp" in names:
        lines.append(phrases("guidance")["servers"].format(names=", ".join(sorted(settings.mcp))))
    return lines


def configure(
    kind: Kind, model: ModelProfile, policy: Policy, tools: list[Tool], extra_lines: Sequence[str] = ()
) -> Configured:
    names, rules = {tool.name for tool in tools}, phrases("rules")
    lines = [prompt_text("system" if policy.slim_system_prompt else "system_full")]
    if any(tool.effect == "write" for tool in tools):
        lines.append(rules["edit"])
    lines.append(rules[kind] + (f" {rules['checked']}" if "run_test" in names else ""))
    schemas = tuple(tool.schema(slim=policy.slim_tool_definition) for tool in tools)
    return Configured(model, policy, "\n".join([*lines, *extra_lines]), schemas, kind)


def mounted_tools(configured: Configured) -> list[Tool]:
    return [all_tools()[schema["name"]] for schema in configured.tools if schema["name"] in all_tools()]
