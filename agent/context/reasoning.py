"""What the context must know of reasoning: how much room it takes, and which of it survives a fold."""

from typing import Any

from agent.context.messages import Reasoning
from agent.core.accounting import Usage
from agent.core.tokens import count_tokens
from agent.events import Reply

# In these fields the text is only a summary, or absent. The provider restores the whole from a signature.
_HIDDEN = ("thinking_blocks", "reasoning_items", "reasoning_details", "provider_specific_fields")
_PLAIN = ("reasoning_content", "reasoning")


def reasoning_of(reply: Reply, origin: str, usage: Usage | None, written_tokens: int) -> Reasoning | None:
    """`usage` is what the reply was billed, and `written_tokens` our count of its text and calls."""
    if not reply.extras:
        return None
    tokens = 0
    if any(name in reply.extras for name in _HIDDEN):
        tokens = max(_billed_reasoning(usage, written_tokens), count_tokens(reply.reasoning))
    elif any(name in reply.extras for name in _PLAIN):
        tokens = count_tokens(reply.reasoning)
    return Reasoning(origin, reply.extras, tokens)


def without_bound_reasoning(extras: dict[str, Any]) -> dict[str, Any]:
    """Claude's thinking is signed over all that came before it, so it cannot outlive a rewrite."""
    kept = {name: value for name, value in extras.items() if name != "thinking_blocks"}
    details = kept.pop("reasoning_details", ())
    if unbound := [detail for detail in details if not _is_claudes(detail)]:
        kept["reasoning_details"] = unbound
    return kept


def _billed_reasoning(usage: Usage | None, written_tokens: int) -> int:
    if usage is None:
        return 0
    if usage.reasoning_tokens is not None:
        return usage.reasoning_tokens
    return usage.completion_tokens - written_tokens


def _is_claudes(detail: dict[str, Any]) -> bool:
    """For OpenRouter's details. Gemini's are signed too, but they must stay."""
    if form := detail.get("format"):
        return str(form).startswith("anthropic")
    return bool(detail.get("signature"))
