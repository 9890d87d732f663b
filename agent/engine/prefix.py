"""Chooses the system text and the tools, which then stay byte for byte the same."""

from agent.events import Configured, Kind, ModelProfile
from agent.policy import Policy
from agent.resources import phrases, prompt_text
from agent.settings.schema import Settings
from agent.tools.registry import Tool, all_tools, select

_GROUPS: dict[Kind, tuple[str, ...]] = {
    "fix": ("read", "edit", "test", "shell", "plan", "note", "explore"),
    "chat": ("read", "edit", "test", "shell", "plan", "note", "explore"),
    "ask": ("read", "note", "explore"),
    "explore": ("read",),
}


def choose_tools(kind: Kind, policy: Policy, settings: Settings, has_tests: bool) -> list[Tool]:
    tools = select(_GROUPS[kind] if kind == "explore" else settings.tools or policy.tools or _GROUPS[kind])
    if kind == "ask":
        tools = [tool for tool in tools if tool.effect in ("read", "state")]
    if settings.tools:
        return tools
    return [
        tool
        for tool in tools
        if (has_tests or tool.name != "run_test") and (policy.context_summary or tool.name != "note")
    ]


def configure(kind: Kind, model: ModelProfile, policy: Policy, tools: list[Tool]) -> Configured:
    names, rules = {tool.name for tool in tools}, phrases("rules")
    lines = [prompt_text("system" if policy.slim_system_prompt else "system_full")]
    if any(tool.effect == "write" for tool in tools):
        lines.append(rules["edit"])
    lines.append(rules[kind] + (f" {rules['checked']}" if "run_test" in names else ""))
    schemas = tuple(tool.schema(slim=policy.slim_tool_definition) for tool in tools)
    return Configured(model, policy, "\n".join(lines), schemas, kind)


def mounted_tools(configured: Configured) -> list[Tool]:
    return [all_tools()[schema["name"]] for schema in configured.tools if schema["name"] in all_tools()]
