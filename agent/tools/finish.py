"""Ends the task in the same reply as its last edits, so that no request is spent on the summary alone."""

from agent.core.errors import ToolError
from agent.core.outcome import Outcome
from agent.core.traits import Traits
from agent.tools.base import Declaration, Setup, ToolContext, tool


def _is_useful(setup: Setup) -> bool:
    return setup.policy.finish_with_edits


@tool(Declaration(Traits("state", "finish", title_arguments=()), is_useful=_is_useful))
def finish(context: ToolContext, summary: str) -> Outcome:
    """The engine then checks the work, just as it does after an answer without calls."""
    if not summary.strip():
        raise ToolError("The summary is empty.")
    return Outcome(("Accepted, unless a failed check follows.",), closing_words=summary.strip())
