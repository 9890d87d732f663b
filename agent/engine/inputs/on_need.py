"""Offers a tool once a message calls for it, in the way that keeps the provider's cache."""

from dataclasses import replace

from agent.engine.inputs.prefix import waiting_tools
from agent.engine.runtime import Runtime
from agent.events import Notice
from agent.tools.registry import mounted_tools


def offer_tools(runtime: Runtime, message: str) -> None:
    """Before the first request the tool joins the prompt. After it, a notice says how to reach it."""
    recorder = runtime.recorder
    transcript = recorder.transcript
    for tool in waiting_tools(transcript.configured.kind, runtime.policy, runtime.settings):
        configured = transcript.configured
        is_called_for = tool.declaration.is_called_for
        if tool in mounted_tools(configured) or not (is_called_for and is_called_for(message)):
            continue
        if not transcript.state.step:
            recorder.emit(replace(configured, tools=(*configured.tools, tool.schema(configured.policy))))
        elif not any(isinstance(event, Notice) and event.topic == tool.name for event in recorder.events):
            recorder.notify(tool.name, lasting=True)
