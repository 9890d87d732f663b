"""Presents our calls as the uses of Claude Code's tools that existing hooks look for."""

import json
import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from pathspec import GitIgnoreSpec

from agent.core.outcome import FileEdit, Outcome
from agent.core.traits import Traits
from agent.events import Call
from agent.permissions.requests import Action, RunCommand, RunTests, UseService
from agent.permissions.shell.rules import first_match, readings
from agent.settings.imported.rules import EDITING_TOOLS, command_glob, parse_rule, path_globs
from agent.settings.imported.source import PassedOverError

_LIST_OF_NAMES = re.compile(r"[\w|, -]*")
_SERVICE = "mcp "


@dataclass(frozen=True)
class Use:
    """A call, or one file's part of it, as a hook is told of it."""

    name: str
    input: dict[str, Any]
    own_name: str
    """That of our tool, which a matcher may give as well."""

    def fits(self, condition: str, root: Path) -> bool:
        """Whether a rule such as `Bash(git *)` is about this use. In doubt it is: a hook may be a guard."""
        try:
            tool, specifier = parse_rule(condition)
            both_edit = tool in EDITING_TOOLS and self.name in EDITING_TOOLS
            if not (both_edit or tool in (self.name, self.own_name) or self.name.startswith(f"{tool}__")):
                return False
            if specifier and self.name == "Bash":
                patterns = [command_glob(specifier)]
                return any(first_match(text, patterns) for text in readings(self.input["command"]))
            if specifier and "file_path" in self.input:
                globs = GitIgnoreSpec.from_lines(path_globs(specifier, root, root))
                return globs.match_file(Path(self.input["file_path"]).relative_to(root))
        except PassedOverError:
            return False
        except ValueError:
            return True
        return True


def matches(matcher: str, *names: str) -> bool:
    """A plain matcher lists whole names. Any other is a regular expression, which may match anywhere."""
    if matcher in ("", "*"):
        return True
    if _LIST_OF_NAMES.fullmatch(matcher):
        return any(name.strip() in names for name in re.split("[|,]", matcher))
    return any(re.search(matcher, name) for name in names)


def read_use(call: Call, traits: Traits, root: Path) -> Use:
    given = call.arguments
    path = str((root / given.get("path", "")).resolve()) if "\0" not in given.get("path", "") else ""
    if "command" in given:
        # Git that only reads is still a command to a hook, and may come without its first word.
        return Use("Bash", {"command": "git " + given["command"].strip().removeprefix("git ")}, call.name)
    if traits.activity == "fetch":
        return Use("WebFetch", {"url": given["url"], "prompt": given.get("prompt", "")}, call.name)
    if traits.activity == "read":
        return Use("Read", {"file_path": path, **_line_range(given)}, call.name)
    if traits.activity == "lookup" or (traits.activity == "search" and "pattern" in given):
        return Use(
            "Grep", {"pattern": given.get("pattern") or given.get("name", ""), "path": path}, call.name
        )
    if traits.activity == "search" and given.keys() <= {"path"}:
        return Use("Glob", {"pattern": "**/*", "path": path}, call.name)
    return Use(call.name, given, call.name)


def _line_range(given: dict[str, Any]) -> dict[str, int]:
    start = given.get("start_line") or 1
    lines = {"offset": start} if start > 1 else {}
    if start > 0 and (given.get("end_line") or 0) >= start:
        lines["limit"] = given["end_line"] - start + 1
    return lines


def edit_use(call: Call, edit: FileEdit, root: Path) -> Use:
    """However the model put the edit, the hook is given the whole lines that go and that come."""
    path = str(root / edit.path)
    if "content" in call.arguments:
        return Use("Write", {"file_path": path, "content": call.arguments["content"]}, call.name)
    hunks = edit.diff.partition("\n@@")[2].split("\n")
    removed = "".join(f"{line[1:]}\n" for line in hunks if line.startswith("-"))
    added = "".join(f"{line[1:]}\n" for line in hunks if line.startswith("+"))
    if not (root / edit.path).exists():
        return Use("Write", {"file_path": path, "content": added}, call.name)
    return Use("Edit", {"file_path": path, "old_string": removed, "new_string": added}, call.name)


def action_use(call: Call, action: Action) -> Use:
    if isinstance(action, RunCommand):
        manner = {"run_in_background": True} if action.background else {}
        return Use("Bash", {"command": action.command, **manner}, call.name)
    if isinstance(action, UseService) and action.name.startswith(_SERVICE):
        server, _, tool = action.name.removeprefix(_SERVICE).partition(".")
        return Use(f"mcp__{server}__{tool}", json.loads(action.arguments), call.name)
    return Use(call.name, call.arguments, call.name)


def with_input(call: Call, action: Action | None, use: Use, new_input: dict[str, Any]) -> Call | None:
    """The call as a hook has rewritten it, or None if it cannot be made that way."""
    if isinstance(action, RunTests) or (action is None and use.name == "Bash"):
        # Neither the test command nor git that only reads is a line of the model's own for the shell.
        return call
    if use.name == "Bash":
        command = new_input.get("command", use.input["command"])
        can_change = isinstance(command, str) and "command" in call.arguments
        return replace(call, arguments=call.arguments | {"command": command}) if can_change else None
    if use.name.startswith("mcp__"):
        return replace(call, arguments=call.arguments | {"arguments": new_input})
    return call if use.input | new_input == use.input else None


def response(use: Use, outcome: Outcome) -> dict[str, Any]:
    """What a hook is told of a call that succeeded."""
    if use.name == "Bash":
        return {"stdout": outcome.text, "stderr": "", "interrupted": False}
    if use.name in EDITING_TOOLS:
        return {"filePath": use.input["file_path"], "success": True}
    return {"content": outcome.text}
