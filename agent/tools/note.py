"""Lets the model add to the task state."""

from agent.core.errors import ToolError
from agent.core.outcome import Note, Outcome
from agent.core.tokens import fits
from agent.core.traits import Traits
from agent.tools.base import Declaration, Setup, ToolContext, tool


def _is_useful(setup: Setup) -> bool:
    """Where nothing is ever folded away, nothing needs keeping."""
    return setup.policy.context_summary or bool(setup.settings.tools)


def _is_spare(setup: Setup) -> bool:
    """Folds by price are rare. A policy that folds to a rhythm relies on notes."""
    return setup.policy.fold == "priced"


@tool(Declaration(Traits("state", "note", title_arguments=()), is_useful=_is_useful, is_spare=_is_spare))
def note(context: ToolContext, finding: str = "", next_steps: str = "") -> Outcome:
    if not (finding.strip() or next_steps.strip()):
        raise ToolError("Give a finding, next_steps or both.")
    if not fits(finding + next_steps, context.policy.result_tokens):
        raise ToolError(f"Too long: keep a note under {context.policy.result_tokens} tokens.")
    return Outcome(("Noted.",), note=Note(finding.strip(), next_steps.strip()))
