"""Hands a question to a read-only sub-agent."""

from agent.core.errors import ToolError
from agent.core.outcome import Outcome
from agent.core.traits import Traits
from agent.tools.base import Declaration, Setup, ToolContext, tool


def _is_spare(setup: Setup) -> bool:
    """Whoever sets a model for the helper wants it used."""
    return not setup.settings.explore_model


@tool(Declaration(Traits("read", "search"), is_spare=_is_spare))
async def explore(context: ToolContext, question: str) -> Outcome:
    if context.delegate is None:
        raise ToolError("explore needs a model. Use: agent ask QUESTION")
    if not question.strip():
        raise ToolError("The question is empty.")
    return Outcome((await context.delegate(question),))
