"""Chooses the system text and the tools, which then stay byte for byte the same."""

from collections.abc import Sequence
from dataclasses import replace

from agent.context.blocks import schema_tokens
from agent.core.policy import Policy
from agent.core.resources import phrases, prompt_text
from agent.engine.workflows.kinds import WORKFLOWS
from agent.events import Configured, Kind, ModelProfile
from agent.settings.schema import Settings
from agent.tools.base import Setup
from agent.tools.registry import Tool, select


def choose_prefix(
    kind: Kind, model: ModelProfile, policy: Policy, settings: Settings, has_tests: bool, skills: str
) -> Configured:
    tools = choose_tools(kind, policy, settings, has_tests)
    configured = configure(kind, model, policy, tools, _extra_lines(tools, settings, skills))
    spare = spare_tools(kind, policy, settings, has_tests)
    hidden = tuple(tool.schema(policy) for tool in spare)
    return replace(configured, hidden_tool_tokens=schema_tokens(hidden))


def choose_tools(kind: Kind, policy: Policy, settings: Settings, has_tests: bool) -> list[Tool]:
    """The tools that go in the prompt."""
    spare = spare_tools(kind, policy, settings, has_tests)
    return [tool for tool in _permitted(kind, Setup(settings, policy, has_tests)) if tool not in spare]


def spare_tools(kind: Kind, policy: Policy, settings: Settings, has_tests: bool) -> list[Tool]:
    """The tools that answer a call, although they are not worth their tokens in every request."""
    setup = Setup(settings, policy, has_tests)
    if _chosen_groups(kind, setup) or not policy.hide_spare_tools:
        return []
    return [tool for tool in _permitted(kind, setup) if tool.declaration.is_spare(setup)]


def waiting_tools(kind: Kind, policy: Policy, settings: Settings) -> list[Tool]:
    """The tools that answer a call, and are offered once a message calls for them."""
    groups = _chosen_groups(kind, Setup(settings, policy, has_tests=False)) or WORKFLOWS[kind].tool_groups
    return [tool for tool in select(groups) if tool.declaration.is_called_for]


def _chosen_groups(kind: Kind, setup: Setup) -> Sequence[str] | None:
    if not WORKFLOWS[kind].tools_can_be_chosen:
        return None
    return setup.settings.tools or setup.policy.tools


def _permitted(kind: Kind, setup: Setup) -> list[Tool]:
    workflow = WORKFLOWS[kind]
    groups = _chosen_groups(kind, setup) or workflow.tool_groups
    tools = [tool for tool in select(groups) if tool.declaration.is_useful(setup)]
    if workflow.read_only:
        return [tool for tool in tools if tool.traits.effect in ("read", "state")]
    return tools


def _extra_lines(tools: list[Tool], settings: Settings, skills: str) -> list[str]:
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
    activities = {tool.traits.activity for tool in tools}
    # The tool that finishes says this itself.
    if "test" in activities and "finish" not in activities:
        task_rule += " " + rules["checked"]
    system = "\n".join([*lines, task_rule, *extra_lines])
    schemas = tuple(tool.schema(policy) for tool in tools)
    return Configured(model, policy, system, schemas, kind)
