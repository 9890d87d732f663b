"""What single providers refuse in Chat Completions, beyond the rules that all share."""

import re

from tests.scripted.conversation import count_marks
from tests.scripted.meter import sizes
from tests.scripted.rules import require
from tests.scripted.turns import HttpError

# Groq's limit on its free plan.
TOKENS_A_MINUTE = 8000
_STANDARD_FIELDS = {"role", "content", "name", "tool_calls", "tool_call_id"}


def _assistant_messages(body):
    return [message for message in body["messages"] if message["role"] == "assistant"]


def _only_standard_fields(body):
    for message in body["messages"]:
        unknown = sorted(message.keys() - _STANDARD_FIELDS)
        require(not unknown, f"The properties {unknown} of a message are unknown.")


def deepseek(body, conversation):
    if body.get("thinking") == {"type": "disabled"} or not body.get("tools"):
        return
    require(body.get("reasoning_effort") != "none", "reasoning_effort: unknown variant `none`.")
    for message in _assistant_messages(body):
        require(
            "reasoning_content" in message,
            "The `reasoning_content` in the thinking mode must be passed back to the API.",
        )


def groq(body, conversation):
    _only_standard_fields(body)
    requested = sum(sizes(conversation)) + (body.get("max_completion_tokens") or body["max_tokens"])
    if requested > TOKENS_A_MINUTE:
        raise HttpError(
            413,
            f"Request too large for model `{body['model']}` on tokens per minute (TPM): "
            f"Limit {TOKENS_A_MINUTE}, Requested {requested}, please reduce your message size and try again.",
            "rate_limit_exceeded",
        )


def mistral(body, conversation):
    _only_standard_fields(body)
    require(not body.keys() & {"seed", "stream_options"}, "Extra inputs are not permitted.")
    for message in conversation.messages:
        for call in message.calls:
            require(re.fullmatch(r"[A-Za-z0-9]{9}", call.id), "A call id must be 9 letters or digits.")


def openai(body, conversation):
    _only_standard_fields(body)
    require("max_tokens" not in body, "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens'.")


def openrouter(body, conversation):
    """Claude's thinking comes through it as `reasoning_details`, and is still bound to what came before."""
    require(count_marks(body) <= 4, "A maximum of 4 blocks with cache_control may be provided.")
    first = len(conversation.messages) - len(body["messages"])
    for place, message in enumerate(body["messages"], first):
        for detail in message.get("reasoning_details", ()):
            is_bound = detail["signature"] == conversation.prefixes[place]
            require(is_bound, "Invalid `signature` in `thinking` block.")


DIALECTS = {check.__name__: check for check in (deepseek, groq, mistral, openai, openrouter)}
