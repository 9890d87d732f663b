"""Git's history and diffs, with no approval, as nothing can be run or written through it."""

import re

from agent.code.git.asking import ask_git, spelt_out
from agent.core.errors import ToolError
from agent.core.outcome import Outcome
from agent.core.traits import Traits
from agent.events import Call
from agent.permissions.shell.rules import first_match
from agent.tools.answers import paged
from agent.tools.base import Declaration, ToolContext, tool

# A log has no natural end, and its start is what is wanted.
_LOG_WITHOUT_PATCHES = re.compile(r"git log(?!.* (-[puL]|--patch)).*")


def _stands_in(traits: Traits, call: Call) -> bool:
    """In plan mode the tool list must stay as it is, so git arrives as a call of the shell."""
    command = call.arguments.get("command")
    return traits.activity == "command" and isinstance(command, str) and command.split()[:1] == ["git"]


@tool(Declaration(Traits("read", "search"), stands_in=_stands_in))
def read_git(context: ToolContext, command: str, timeout: float = 0) -> Outcome:
    """`timeout` comes along with a call of the shell. The time limit here is fixed."""
    commands = spelt_out(command)
    settings = context.workspace.settings
    for each in commands:
        # Nobody is asked about a read, so a rule to ask first refuses it as well.
        if rule := first_match(each, (*settings.deny, *settings.ask)):
            raise ToolError(f"Denied: the user's settings forbid `{rule}`. Do the task without it.")
    lines = ask_git(context.paths, command)
    policy = context.policy
    cap = policy.read_tokens // 2
    if policy.compact_tool_result and all(map(_LOG_WITHOUT_PATCHES.fullmatch, commands)):
        cap = min(cap, 2 * policy.result_tokens)
    # Redacted first, or a page could end in the middle of a private key.
    return paged(context.workspace.redact("\n".join(lines) or "(no output)").split("\n"), cap)
