"""Runs a shell command in the repository."""

import asyncio

from agent.core.errors import ToolError
from agent.core.outcome import Outcome
from agent.core.tokens import fits
from agent.core.traits import Traits
from agent.permissions.requests import RunCommand
from agent.permissions.shell.viewing import only_views
from agent.testing.logs.compact import compact
from agent.testing.logs.framing import framed, pointer, room, status
from agent.testing.logs.lines import relative_to, without_escapes
from agent.tools.base import Declaration, ToolContext, tool

MAX_TIMEOUT = 3600


def _action(context: ToolContext, command: str, timeout: float = 0) -> RunCommand:
    return RunCommand(command)


@tool(Declaration(Traits("execute", "command", shortens_output=True), action=_action))
async def run_command(context: ToolContext, command: str, timeout: float = 120) -> Outcome:
    if not command.strip():
        raise ToolError("command is empty.")
    if not timeout > 0:
        raise ToolError("timeout must be a positive number of seconds.")
    timeout = min(timeout, MAX_TIMEOUT)
    finished = await context.workspace.shell.run(command, timeout, context.on_output)
    raw = finished.output
    cap = context.policy.result_tokens
    ok = finished.exit_code == 0
    first = status(finished, timeout)
    if finished.exit_code is None and timeout < MAX_TIMEOUT:
        first += "; pass a larger timeout if it needs longer"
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
