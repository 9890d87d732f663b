"""Reads the `hooks` object of Claude Code's settings."""

import shlex
from difflib import get_close_matches
from pathlib import Path
from typing import Any, get_args

from agent.core.clipping import clip
from agent.core.config_files import validate
from agent.core.errors import UsageError
from agent.settings.imported.rules import parse_rule
from agent.settings.imported.source import Source
from agent.settings.schema import Hook, HookEvent

_EVENTS = get_args(HookEvent)
_OUR_NAMES = {"timeout": "timeout", "if": "only_if", "async": "background", "asyncRewake": "background"}


def read_hooks(source: Source, events: Any, root: Path) -> None:
    for event, groups in source.expect("hooks", events, dict).items():
        subject = f"hooks.{event}"
        if event in _EVENTS:
            for group in source.expect(subject, groups, list):
                _read_group(source, event, source.expect(f"an entry of {subject}", group, dict), root)
        elif meant := _misspelt(event):
            source.reject(subject, f"there is no such event; {meant} may be meant")
        else:
            source.pass_over(subject, "Farthing does not have this event")


def _misspelt(event: str) -> str | None:
    by_lower_case = {name.lower(): name for name in _EVENTS}
    near = get_close_matches(event.lower(), by_lower_case, n=1, cutoff=0.9)
    return by_lower_case[near[0]] if near else None


def _read_group(source: Source, event: str, group: dict[str, Any], root: Path) -> None:
    if group and "hooks" not in group:
        source.reject(f"an entry of hooks.{event}", 'its commands must stand in a list named "hooks"')
    for item in source.expect(f"a list of {event} hooks", group.get("hooks"), list):
        handler = source.expect(f"a {event} hook", item, dict)
        kind = handler.get("type", "command")
        if kind != "command":
            source.pass_over(f"a {event} hook of type {kind}", "only hooks of type command are run")
        elif handler.get("shell") == "powershell":
            source.pass_over(f"a {event} hook for PowerShell", "hooks are run by bash")
        elif isinstance(item, dict):
            _read_command(source, {"event": event, "matcher": group.get("matcher")}, handler, root)


def _read_command(source: Source, place: dict[str, Any], handler: dict[str, Any], root: Path) -> None:
    subject = f"the {place['event']} hook `{clip(str(handler.get('command', '')), 60)}`"
    values = {ours: handler[theirs] for theirs, ours in _OUR_NAMES.items() if handler.get(theirs)}
    try:
        values |= place | {"command": _command_line(handler, root)}
        given = {key: value for key, value in values.items() if value is not None}
        hook = validate(Hook, given, "")
        if hook.only_if:
            parse_rule(hook.only_if)
    except (UsageError, ValueError) as error:
        source.reject(subject, str(error).removeprefix(": "))
    else:
        source.take(subject, "hooks", hook.model_dump())


def _command_line(handler: dict[str, Any], root: Path) -> Any:
    """With `args`, the command is a program's name, and nothing in it is for a shell to read."""
    command: Any = handler.get("command")
    arguments = handler.get("args")
    if arguments is None:
        return command
    if not isinstance(arguments, list) or not all(isinstance(word, str) for word in (command, *arguments)):
        raise ValueError("command must be a string, and args a list of strings")
    return shlex.join(word.replace("${CLAUDE_PROJECT_DIR}", str(root)) for word in (command, *arguments))
