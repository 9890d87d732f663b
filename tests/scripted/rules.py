"""What real providers refuse in either format. Each format's module adds its own rules."""

import json
import re

from tests.scripted.turns import HttpError


def require(condition, reason):
    if not condition:
        raise HttpError(400, reason)


def check_history(conversation):
    messages = [message for message in conversation.messages if message.role != "tools"]
    if messages and messages[0].role == "system":
        messages = messages[1:]
    require(all(message.role != "system" for message in messages), "Only the first message may be system.")
    require(messages and messages[0].role == "user", "The conversation must begin with a user message.")
    require(messages[-1].role != "assistant", "The conversation must not end with an assistant message.")
    ids = set()
    waiting = set()
    previous = None
    for message in messages:
        require(message.text.strip() or message.calls, f"A message of role {message.role} has empty content.")
        require(message.role != previous or previous == "tool", f"Roles must alternate: {previous} twice.")
        previous = message.role
        if message.role == "tool":
            require(message.answers in waiting, f"The result for {message.answers} answers no open call.")
            waiting.remove(message.answers)
            continue
        require(not waiting, f"Calls without a result: {sorted(waiting)}.")
        for call in message.calls:
            require(call.id and call.id not in ids, f"The call id {call.id!r} is empty or a duplicate.")
            require(re.fullmatch(r"[A-Za-z0-9_-]{1,64}", call.name), f"Invalid call name {call.name!r}.")
            require(_is_object(call.arguments), f"The arguments of {call.id} are not a JSON object.")
            ids.add(call.id)
            waiting.add(call.id)
    require(not waiting, f"Calls without a result: {sorted(waiting)}.")


def _is_object(arguments):
    def refuse(constant):
        raise ValueError(constant)

    try:
        return isinstance(json.loads(arguments, parse_constant=refuse), dict)
    except ValueError:
        return False
