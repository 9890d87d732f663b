"""Joins each tool's function to the words that describe it, and mounts tools by group."""

import asyncio
import inspect
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from functools import cache, cached_property, partial
from importlib import import_module
from typing import Any, cast

from agent.core.config_files import Schema, read_toml, validate
from agent.core.errors import ToolError, UsageError
from agent.core.outcome import Outcome
from agent.core.policy import Policy
from agent.core.resources import data_folder
from agent.core.traits import Traits
from agent.events import Call, Configured
from agent.tools.arguments import Signature
from agent.tools.base import Declaration, ToolContext


class Variant(Schema):
    """Another way to present a tool, used where the policy's `switch` is on."""

    switch: str
    description: str
    full_description: str
    parameters: dict[str, Any]


class Wording(Schema):
    """A tool's TOML file: all that a model reads about it, and the other spellings that are forgiven."""

    group: str
    description: str
    full_description: str
    arguments: dict[str, str]
    required: list[str] | None = None
    aliases: dict[str, list[str]] = {}
    other_names: list[str] = []
    hints: dict[str, str] = {}
    variant: Variant | None = None


class Tool:
    """One tool. Its module is imported when it is first needed."""

    def __init__(self, name: str, wording: Wording):
        self.name = name
        self.wording = wording

    @cached_property
    def _function(self) -> Callable[..., Any]:
        module = import_module(f"agent.tools.{self.name}")
        return cast(Callable[..., Any], getattr(module, self.name))

    @cached_property
    def _signature(self) -> Signature:
        return Signature(self._function, self.wording.aliases)

    @property
    def declaration(self) -> Declaration:
        return cast(Declaration, vars(self._function)["declaration"])

    @property
    def traits(self) -> Traits:
        return self.declaration.traits

    def traits_of(self, call: Call) -> Traits:
        deciding = self.declaration.reads_without
        if deciding and not call.arguments.get(deciding):
            return replace(self.traits, effect="read")
        if self.declaration.runs_nothing(call):
            return replace(self.traits, effect="state")
        return self.traits

    def schema(self, policy: Policy) -> dict[str, Any]:
        slim = policy.slim_tool_definition
        variant = self.wording.variant
        if variant and getattr(policy, variant.switch):
            description = variant.description if slim else variant.full_description
            return {"name": self.name, "description": description, "parameters": variant.parameters}
        properties = {}
        for name, words in self.wording.arguments.items():
            kind = self._signature.types[name]
            properties[name] = kind if slim else {**kind, "description": words}
        parameters: dict[str, Any] = {"type": "object", "properties": properties}
        if required := self.wording.required or self._signature.required:
            parameters["required"] = required
        description = self.wording.description if slim else self.wording.full_description
        return {"name": self.name, "description": description, "parameters": parameters}

    def check(self, call: Call) -> Call:
        """The call with its real name and arguments."""
        usage = f"{self.name}({', '.join(self.wording.arguments)})"
        return replace(call, name=self.name, arguments=self._signature.check(call.arguments, usage))

    async def run(self, context: ToolContext, call: Call) -> Outcome:
        work = partial(self._function, context, **call.arguments)
        if inspect.iscoroutinefunction(work):
            return cast(Outcome, await work())
        if self.traits.effect == "read":
            return cast(Outcome, await asyncio.to_thread(work))
        # A write is not put on a thread, where an interrupt could not tell whether it had happened.
        return cast(Outcome, work())


@cache
def all_tools() -> dict[str, Tool]:
    files = sorted(data_folder("tools").glob("*.toml"))
    return {path.stem: Tool(path.stem, validate(Wording, read_toml(path), path)) for path in files}


def select(groups: Collection[str]) -> list[Tool]:
    """The tools that these group names and tool names stand for, always in one order."""
    check_tool_names(groups)
    return [tool for tool in all_tools().values() if {"all", tool.name, tool.wording.group} & set(groups)]


def check_tool_names(groups: Collection[str]) -> None:
    known_groups = {tool.wording.group for tool in all_tools().values()}
    if unknown := set(groups) - known_groups - all_tools().keys() - {"all"}:
        choices = ", ".join(sorted(known_groups))
        raise UsageError(f"No tool or group {min(unknown)}. The groups are: {choices}.")


def mounted_tools(configured: Configured) -> list[Tool]:
    known = all_tools()
    return [known[schema["name"]] for schema in configured.tools if schema["name"] in known]


def find_tool(name: str, mounted: list[Tool], spare: Sequence[Tool] = ()) -> Tool:
    for tool in all_tools().values():
        is_meant = name.lower() in (tool.name, *tool.wording.other_names)
        if is_meant and (tool in mounted or tool in spare or tool.declaration.always_answers):
            return tool
    raise ToolError(f"No tool {name!r:.40} here. Use one of: {', '.join(tool.name for tool in mounted)}.")


def stand_in(tool: Tool, call: Call, available: Sequence[Tool], is_read_only: bool) -> Tool:
    """The tool that answers a call. Mostly it is the one that was called."""
    if is_read_only and tool.traits.effect == "execute":
        available = list(all_tools().values())
    elif tool.traits.effect != "read":
        return tool
    for other in available:
        if other.declaration.stands_in and other.declaration.stands_in(tool.traits, call):
            return other
    return tool
