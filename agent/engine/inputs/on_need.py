"""Offers a tool once a message calls for it, in the way that keeps the provider's cache."""

from dataclasses import replace

from agent.core.hints import hint
from agent.engine.inputs.prefix import waiting_tools
from agent.engine.runtime import Runtime
from agent.events import Configured, Notice, UserMessage
from agent.tools.registry import Tool, mounted_tools


def offer_tools(runtime: Runtime) -> None:
    """Before the first request a tool joins the prompt. After it, a notice says how to reach it."""
    recorder = runtime.recorder
    configured = recorder.transcript.configured
    needed = _needed(runtime, configured)
    if needed and not recorder.transcript.state.step:
        recorder.emit(replace(with_needed_tools(runtime, configured), reason="needed"))
        return
    given = {event.topic for event in recorder.events if isinstance(event, Notice)}
    mounted = {tool.name for tool in mounted_tools(configured)}
    for tool in needed:
        way = hint(tool.name)
        if tool.name not in given and way.tool in mounted:
            recorder.emit(Notice(tool.name, way.text, lasting=True))


def with_needed_tools(runtime: Runtime, configured: Configured) -> Configured:
    schemas = (tool.schema(configured.policy) for tool in _needed(runtime, configured))
    return replace(configured, tools=(*configured.tools, *schemas))


def _needed(runtime: Runtime, configured: Configured) -> list[Tool]:
    messages = [event.text for event in runtime.recorder.events if isinstance(event, UserMessage)]
    needed = []
    for tool in waiting_tools(configured.kind, configured.policy, runtime.settings):
        is_called_for = tool.declaration.is_called_for
        if is_called_for and tool not in mounted_tools(configured) and any(map(is_called_for, messages)):
            needed.append(tool)
    return needed
