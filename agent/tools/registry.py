"""Joins each tool's function to the words that describe it, and mounts tools by group."""

import asyncio
import inspect
from collections.abc import Iterable
from dataclasses import replace
from functools import cache, cached_property, partial
from importlib import import_module
from types import ModuleType
from typing import Any, cast

from agent.core.config_files import Schema, read_toml, validate
from agent.core.errors import ToolError, UsageError
from agent.core.outcome import Outcome
from agent.core.resources import data_folder
from agent.events import Call, Effect
from agent.tools.arguments import Signature
from agent.tools.base import ToolContext


class Wording(Schema):
    group: str
    effect: Effect
    reads_without: str | None = None
    """A call without this argument only reads, whatever the effect."""
    description: str
    full_description: str
    arguments: dict[str, str]
    required: list[str] | None = None
    aliases: dict[str, list[str]] = {}
    other_names: list[str] = []


class Tool:
    def __init__(self, name: str, wording: Wording):
        self.name, self.wording, self.effect = name, wording, wording.effect

    @cached_property
    def _module(self) -> ModuleType:
        return import_module(f"agent.tools.{self.name}")

    @cached_property
    def _signature(self) -> Signature:
        return Signature(getattr(self._module, self.name), self.wording.aliases)

    def schema(self, slim: bool) -> dict[str, Any]:
        properties = {
            name: self._signature.types[name] | ({} if slim else {"description": words})
            for name, words in self.wording.arguments.items()
        }
        parameters: dict[str, Any] = {"type": "object", "properties": properties}
        if required := self.wording.required or self._signature.required:
            parameters["required"] = required
        description = self.wording.description if slim else self.wording.full_description
        return {"name": self.name, "description": description, "parameters": parameters}

    def check(self, call: Call) -> Call:
        """The call with its real name and arguments."""
        usage = f"{self.name}({', '.join(self.wording.arguments)})"
        return replace(call, name=self.name, arguments=self._signature.check(call.arguments, usage))

    def effect_of(self, call: Call) -> Effect:
        deciding = self.wording.reads_without
        return "read" if deciding and not call.arguments.get(deciding) else self.effect

    def preview(self, context: ToolContext, call: Call) -> Outcome:
        """What a writing tool would do."""
        outcome: Outcome = self._module.preview(context, **call.arguments)
        return outcome

    async def run(self, context: ToolContext, call: Call) -> Outcome:
        work = partial(getattr(self._module, self.name), context, **call.arguments)
        if inspect.iscoroutinefunction(work):
            return cast(Outcome, await work())
        # A write is not put on a thread, where an interrupt could not tell whether it had happened.
        return cast(Outcome, await asyncio.to_thread(work) if self.effect == "read" else work())


@cache
def all_tools() -> dict[str, Tool]:
    files = sorted(data_folder("tools").glob("*.toml"))
    return {path.stem: Tool(path.stem, validate(Wording, read_toml(path), path)) for path in files}


def select(groups: Iterable[str]) -> list[Tool]:
    """The tools that these group names and tool names stand for, always in one order."""
    wanted = set(groups)
    tools = all_tools().values()
    known = {tool.wording.group for tool in tools}
    if unknown := wanted - known - all_tools().keys() - {"all"}:
        choices = ", ".join(sorted(known))
        raise UsageError(f"No tool or group {min(unknown)}. The groups are: {choices}.")
    return [tool for tool in tools if wanted & {"all", tool.name, tool.wording.group}]


def find_tool(name: str, mounted: list[Tool]) -> Tool:
    # Any shortened result may point at read_output, so it answers even where it is not advertised.
    for tool in (*mounted, all_tools()["read_output"]):
        if name.lower() in (tool.name, *tool.wording.other_names):
            return tool
    raise ToolError(f"No tool {name!r:.40} here. Use one of: {', '.join(tool.name for tool in mounted)}.")
