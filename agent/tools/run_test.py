"""Runs the project's tests."""

from agent.core.outcome import Outcome
from agent.core.traits import Traits
from agent.permissions.requests import RunTests
from agent.tools.base import Declaration, Setup, ToolContext, tool
from agent.tools.job_control import with_news


def _action(context: ToolContext, filter: str = "") -> RunTests:
    return RunTests(context.suite.command_with(filter))


def _is_useful(setup: Setup) -> bool:
    return setup.has_tests or bool(setup.settings.tools)


@tool(Declaration(Traits("execute", "test", shortens_output=True), action=_action, is_useful=_is_useful))
async def run_test(context: ToolContext, filter: str = "") -> Outcome:
    outcome = await context.suite.run(context.policy, filter, context.on_output, names_command=True)
    # Tests that use a server may have failed because of what happened in it.
    return outcome if outcome.ok else with_news(context, outcome)
