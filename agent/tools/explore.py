"""Hands a question to a read-only sub-agent."""

from agent.core.errors import ToolError
from agent.core.outcome import Outcome
from agent.core.traits import Traits
from agent.tools.base import Declaration, ToolContext, tool


@tool(Declaration(Traits("read", "search")))
async def explore(context: ToolContext, question: str) -> Outcome:
    if context.delegate is None:
        raise ToolError("explore needs a model. Use: agent ask QUESTION")
    if not question.strip():
        raise ToolError("The question is empty.")
    return Outcome((await context.delegate(question),))
