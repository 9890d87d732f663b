"""Chooses the system text and the tools, which then stay byte for byte the same."""

from collections.abc import Sequence

from agent.core.policy import Policy
from agent.core.resources import phrases, prompt_text
from agent.engine.workflows.kinds import WORKFLOWS
from agent.events import Configured, Kind, ModelProfile
from agent.settings.schema import Settings
from agent.tools.base import Setup
from agent.tools.registry import Tool, select


def choose_tools(kind: Kind, policy: Policy, settings: Settings, has_tests: bool) -> list[Tool]:
    workflow = WORKFLOWS[kind]
    groups = workflow.tool_groups
    if workflow.tools_can_be_chosen:
        groups = settings.tools or policy.tools or groups
    setup = Setup(settings, policy, has_tests)
    tools = [tool for tool in select(groups) if tool.declaration.is_useful(setup)]
    if workflow.read_only:
        return [tool for tool in tools if tool.traits.effect in ("read", "state")]
    return tools


def extras(tools: list[Tool], settings: Settings, skills: str) -> list[str]:
    """Lines for the system text on what the user has added. With nothing added, there are none."""
    lines = []
    if skills and any(tool.traits.activity == "read" for tool in tools):
        lines.append(skills)
    for tool in tools:
        if tool.declaration.introduction:
            lines.append(tool.declaration.introduction(settings))
    return lines


def configure(
    kind: Kind, model: ModelProfile, policy: Policy, tools: list[Tool], extra_lines: Sequence[str] = ()
) -> Configured:
    rules = phrases("rules")
    lines = [prompt_text("system" if policy.slim_system_prompt else "system_full")]
    if any(tool.traits.effect == "write" for tool in tools):
        lines.append(rules["edit"])
    task_rule = rules[kind]
    if any(tool.traits.activity == "test" for tool in tools):
        task_rule += " " + rules["checked"]
    system = "\n".join([*lines, task_rule, *extra_lines])
    schemas = tuple(tool.schema(slim=policy.slim_tool_definition) for tool in tools)
    return Configured(model, policy, system, schemas, kind)
