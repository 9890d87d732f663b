"""Runs the project's tests."""

from agent.core.outcome import Outcome
from agent.core.traits import Traits
from agent.permissions.requests import RunTests
from agent.tools.base import Declaration, Setup, ToolContext, tool


def _action(context: ToolContext, filter: str = "") -> RunTests:
    return RunTests(context.suite.command_with(filter))


def _is_useful(setup: Setup) -> bool:
    return setup.has_tests or bool(setup.settings.tools)


@tool(Declaration(Traits("execute", "test", shortens_output=True), action=_action, is_useful=_is_useful))
async def run_test(context: ToolContext, filter: str = "") -> Outcome:
    return await context.suite.run(context.policy, filter, context.on_output, names_command=True)
