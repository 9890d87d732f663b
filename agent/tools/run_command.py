"""Runs a shell command in the repository."""

import asyncio
from dataclasses import replace

from agent.core.errors import ToolError
from agent.core.outcome import Outcome
from agent.core.tokens import fits
from agent.core.traits import Traits
from agent.events import Call
from agent.permissions.requests import RunCommand
from agent.permissions.shell.viewing import only_views
from agent.testing.logs.compact import compact
from agent.testing.logs.framing import framed, pointer, room, status
from agent.testing.logs.lines import relative_to, without_escapes
from agent.tools import job_control
from agent.tools.base import Declaration, ToolContext, tool
from agent.workspace.shell import Finished

MAX_TIMEOUT = 3600


def _action(
    context: ToolContext, command: str, timeout: float = 0, background: bool = False, network: bool = False
) -> RunCommand:
    # Where every command has the network, there is nothing more to approve.
    return RunCommand(command, background, network and context.workspace.shell.is_sealed)


def _controls_jobs(call: Call) -> bool:
    command = call.arguments.get("command")
    return isinstance(command, str) and job_control.is_control(command)


@tool(
    Declaration(
        Traits("execute", "command", shortens_output=True), action=_action, runs_nothing=_controls_jobs
    )
)
async def run_command(
    context: ToolContext, command: str, timeout: float = 120, background: bool = False, network: bool = False
) -> Outcome:
    if not command.strip():
        raise ToolError("command is empty.")
    if not timeout > 0:
        raise ToolError("timeout must be a positive number of seconds.")
    timeout = min(timeout, MAX_TIMEOUT)
    if job_control.is_control(command):
        return await job_control.control(context, command, timeout)
    if background:
        return await job_control.start(context, command, timeout, network)
    finished = await context.workspace.shell.run(command, timeout, context.on_output, network=network)
    advice = job_control.advice(context, command, finished.output)
    finished = replace(finished, hint="\n".join(filter(None, (finished.hint, advice))))
    outcome = await _describe(context, command, timeout, finished)
    return job_control.with_news(context, outcome)


async def _describe(context: ToolContext, command: str, timeout: float, finished: Finished) -> Outcome:
    raw = finished.output
    cap = context.policy.result_tokens
    ok = finished.exit_code == 0
    first = status(finished, timeout)
    if finished.exit_code is None and timeout < MAX_TIMEOUT:
        first += "; pass a larger timeout if it needs longer, or background: true if it is a server"
    whole = "\n".join(filter(None, (first, finished.hint, without_escapes(raw).removesuffix("\n"))))
    if not context.policy.compact_tool_result or fits(whole, cap):
        return Outcome((whole,), ok=ok)
    if (
        context.policy.show_viewed_text
        and only_views(command)
        and fits(whole, context.policy.read_tokens // 3)
    ):
        return Outcome((whole,), ok=ok)
    last = pointer(raw)
    shortened = relative_to(context.paths.root, raw)
    report = await asyncio.to_thread(compact, shortened, room(cap, first, finished.hint, last))
    body = "\n".join(filter(None, (finished.hint, report.text)))
    return Outcome((framed(first, body, last, cap),), ok=ok, raw=raw)
