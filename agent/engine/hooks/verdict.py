"""What a hook has said, read from its exit code and its output."""

import json
from dataclasses import dataclass
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, ValidationError
from pydantic.alias_generators import to_camel

from agent.core.clipping import clip
from agent.permissions.requests import Ruling

_BLOCKING_EXIT_CODE = 2
_NO_REASON = "It gave no reason."
# For any other event, plain output is only a log.
_PLAIN_TEXT_EVENTS = ("SessionStart", "UserPromptSubmit")


@dataclass(frozen=True)
class Ran:
    """One run of a hook's command."""

    exit_code: int | None
    """None when the time limit ended it."""
    output: str
    errors: str


@dataclass(frozen=True)
class Verdict:
    """What one hook wants."""

    objection: str = ""
    """Why it blocks, if it does."""
    context: str = ""
    """Text for the model."""
    message: str = ""
    """Text for the user."""
    halt: str = ""
    """Why the whole run must end, if it must."""
    ruling: Ruling | None = None
    new_input: dict[str, Any] | None = None


class BrokenHookError(Exception):
    """The message completes the sentence "The hook ..."."""


class _Json(BaseModel):
    """Keys are in camel case, and those that we do not know are left alone."""

    model_config = ConfigDict(alias_generator=to_camel, defer_build=True)


class _Specific(_Json):
    """The object `hookSpecificOutput`."""

    additional_context: str | None = None
    permission_decision: Literal["allow", "deny", "ask", "defer"] | None = None
    permission_decision_reason: str | None = None
    updated_input: dict[str, Any] | None = None
    updated_tool_output: Any = None


class _Answer(_Json):
    """All that a hook may print."""

    decision: Literal["block", "approve"] | None = None
    reason: str | None = None
    stop_reason: str | None = None
    system_message: str | None = None
    hook_specific_output: _Specific | None = None


def read_verdict(event: str, ran: Ran) -> Verdict:
    """Raises BrokenHookError, which as in Claude Code blocks nothing."""
    if ran.exit_code is None:
        raise BrokenHookError("ran out of time, and was stopped")
    if ran.exit_code == _BLOCKING_EXIT_CODE:
        return Verdict(objection=ran.errors.strip() or _NO_REASON)
    if ran.exit_code != 0:
        last_line = ran.errors.strip().rpartition("\n")[2]
        said = f" ({clip(last_line, 300)})" if last_line else ""
        raise BrokenHookError(f"failed with exit code {ran.exit_code}{said}; only exit code 2 blocks")
    text = ran.output.strip()
    if not text.startswith("{"):
        return Verdict(context=text if event in _PLAIN_TEXT_EVENTS else "")
    try:
        document = json.loads(text)
        answer = _Answer.model_validate(document)
    except ValidationError as error:
        problem = error.errors()[0]
        key = ".".join(map(str, problem["loc"]))
        raise BrokenHookError(f"printed a bad value for {key} ({problem['msg']})") from None
    except (ValueError, RecursionError) as error:
        if event in _PLAIN_TEXT_EVENTS and not text.endswith("}"):
            return Verdict(context=text)
        raise BrokenHookError(f"printed JSON that is not valid ({error!s:.100})") from None
    return _verdict(answer, goes_on=document.get("continue") is not False)


def _verdict(answer: _Answer, goes_on: bool) -> Verdict:
    specific = answer.hook_specific_output or _Specific()
    decision = specific.permission_decision
    objection = ""
    ruling: Ruling | None = None
    if decision == "deny" or answer.decision == "block":
        objection = (specific.permission_decision_reason or answer.reason or "").strip() or _NO_REASON
    elif decision in ("ask", "defer"):
        ruling = "ask"
    elif decision == "allow" or answer.decision == "approve":
        ruling = "allow"
    messages = [answer.system_message]
    if ruling == "ask":
        messages.append(specific.permission_decision_reason)
    if specific.updated_tool_output is not None:
        messages.append("It gave updatedToolOutput, which Farthing does not use.")
    return Verdict(
        objection,
        context=(specific.additional_context or "").strip(),
        message=" ".join(filter(None, messages)),
        halt="" if goes_on else answer.stop_reason or _NO_REASON,
        ruling=ruling,
        new_input=specific.updated_input,
    )
