"""Lets the model add to the task state."""

from agent.core.errors import ToolError
from agent.core.outcome import Note, Outcome
from agent.core.tokens import fits
from agent.tools.base import ToolContext


def note(context: ToolContext, finding: str = "", next_steps: str = "") -> Outcome:
    if not (finding.strip() or next_steps.strip()):
        raise ToolError("Give a finding, next_steps or both.")
    if not fits(finding + next_steps, context.policy.result_tokens):
        raise ToolError(f"Too long: keep a note under {context.policy.result_tokens} tokens.")
    return Outcome(("Noted.",), note=Note(finding.strip(), next_steps.strip()))
