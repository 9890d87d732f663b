"""A large file or class in one answer, so that an outline need not be followed by a read."""

from agent.code.abridging import nearest_to_task, without_long_comments
from agent.code.ranking.pieces import File
from agent.core.outcome import Code, Part, join_parts
from agent.core.tokens import fits
from agent.tools.base import ToolContext

# Ranking a larger file takes longer than it is worth.
_LARGEST_RANKED = 400_000


def abridged(context: ToolContext, file: File, span: range) -> list[Part]:
    """All of its code, if that fits once long comments are left out. Otherwise nothing."""
    cap = min(context.policy.abridged_tokens, context.policy.read_tokens)
    if not cap or len(file.text) > _LARGEST_RANKED or not file.definitions:
        return []
    code = without_long_comments(file, span, context.task)
    if not fits(join_parts(code), cap):
        return []
    return [*code, "The gaps are comments."] if len(code) > 1 else [*code]


def beside_outline(context: ToolContext, file: File, span: range) -> list[Code]:
    """The code that the model would most likely ask for next."""
    if len(file.text) > _LARGEST_RANKED:
        return []
    return nearest_to_task(file, span, context.task, context.policy.abridged_tokens // 4)
