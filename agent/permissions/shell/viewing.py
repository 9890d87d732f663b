"""Tells a command that prints files from one that prints a log. It decides wording, never permission."""

from agent.core.errors import ToolError
from agent.permissions.shell.parse import Command, parse

_VIEWERS = {"awk", "cat", "cut", "grep", "head", "nl", "rg", "sed", "tail"}
_COMPANIONS = {"cd", "echo", "find", "ls", "printf", "pwd", "sort", "uniq", "wc"}
_GIT_VIEWERS = {"blame", "diff", "grep", "log", "ls-files", "show", "status"}


def only_views(text: str) -> bool:
    """Then the middle of its output was asked for as much as the ends."""
    try:
        commands = parse(text).commands
    except ToolError:
        return False
    others = [command for command in commands if not _views(command)]
    return len(others) < len(commands) and all(_program(command) in _COMPANIONS for command in others)


def _views(command: Command) -> bool:
    if _program(command) == "git":
        return bool(_GIT_VIEWERS.intersection(command.words[1:3]))
    return _program(command) in _VIEWERS


def _program(command: Command) -> str:
    return command.words[0] if command.words else ""
