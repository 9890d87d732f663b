"""What can be told of a command's changes from its text."""

import os

from agent.core.errors import ToolError
from agent.permissions.requests import Action, RunCommand, RunTests
from agent.permissions.shell.parse import parse
from agent.permissions.shell.plain_edits import count_plain_edits
from agent.testing.command import updates_expectations
from agent.workspace.paths import Paths


def runs_tests(action: Action, test_command: str | None) -> bool:
    """A model may well type the project's test command into the shell."""
    if isinstance(action, RunTests):
        # A filter that has the runner rewrite its snapshots is the model's way of changing them.
        return not updates_expectations(action.command.replace(test_command or "", ""))
    if not isinstance(action, RunCommand) or action.background:
        return False
    return action.command.strip() == test_command


def plainly_edited(action: Action, paths: Paths) -> list[str]:
    """The files and folders that a command moves or removes, if that is all that it does."""
    if not isinstance(action, RunCommand) or action.background:
        return []
    try:
        script = parse(action.command)
    except ToolError:
        return []
    if not script.understood or count_plain_edits(script.commands, paths) < len(script.commands):
        return []
    names = []
    for command in script.commands:
        operands = [paths.root / word for word in command.words[1:] if not word.startswith("-")]
        if command.words[0] == "mv" and operands and operands[-1].is_dir():
            folder = operands.pop()
            operands += [folder / source.name for source in operands]
        names += [os.path.relpath(path, paths.root) for path in operands]
    return names
