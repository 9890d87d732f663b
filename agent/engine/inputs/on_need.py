"""Offers a tool once a message calls for it, in the way that keeps the provider's cache."""

from dataclasses import replace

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
    for tool in needed:
        if not any(isinstance(event, Notice) and event.topic == tool.name for event in recorder.events):
            recorder.notify(tool.name, lasting=True)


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
