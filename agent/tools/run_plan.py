"""Several calls in one round trip. The engine runs them, as it does any other calls."""

from typing import Any

from agent.core.errors import ToolError
from agent.core.outcome import Outcome
from agent.core.traits import Traits
from agent.events import Call
from agent.tools.base import Declaration, Setup, ToolContext, tool

MOST_STEPS = 50


def plan_calls(plan: Call) -> list[Call]:
    steps = plan.arguments["steps"]
    if not 0 < len(steps) <= MOST_STEPS:
        raise ToolError(f"A plan has 1 to {MOST_STEPS} steps.")
    calls = []
    for number, step in enumerate(steps, 1):
        rest = dict(step)
        name = rest.pop("tool", None) or rest.pop("name", None)
        params = next((rest[key] for key in ("params", "arguments", "args") if key in rest), rest) or {}
        if not isinstance(name, str) or name.lower() == "run_plan" or not isinstance(params, dict):
            raise ToolError(f'Step {number} must be {{"tool": name, "params": {{...}}}}, and not a plan.')
        calls.append(Call(f"{plan.id}.{number}", name, params))
    return calls


def _is_spare(setup: Setup) -> bool:
    """Several calls in one reply do the same."""
    return setup.policy.parallel_tool_calls


@tool(Declaration(Traits("state", "plan", title_arguments=()), steps=plan_calls, is_spare=_is_spare))
def run_plan(context: ToolContext, steps: list[dict[str, Any]]) -> Outcome:
    """Called once every step has succeeded."""
    return Outcome((f"All {len(steps)} steps ran.",))
