"""Reads Claude Code's settings files and `.mcp.json`."""

from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any, get_args

from agent.core.errors import UsageError
from agent.settings.imported.hooks import read_hooks
from agent.settings.imported.rules import Verdict, parse_rule, translate
from agent.settings.imported.servers import read_servers
from agent.settings.imported.source import Entry, PassedOverError, Source
from agent.settings.locations import MCP_FILE

_VERDICTS = get_args(Verdict)
_READ_KEYS = ("$schema", "permissions", "hooks", "disableAllHooks", "disabledMcpjsonServers")


def read_setup(files: Sequence[Path], root: Path, own_servers: Collection[str]) -> list[Source]:
    """`files` come in order of precedence, lowest first, with `.mcp.json` last."""
    sources: list[Source] = []
    unwanted_servers: list[str] = []
    for file in files:
        is_own = file.parent not in (root, root / ".claude") or root == Path.home()
        source = Source(file, str(file if is_own else file.relative_to(root)), is_own)
        if file.name == MCP_FILE:
            read_servers(source, root, unwanted_servers, own_servers)
        else:
            document = _settings_document(source)
            _read_settings(source, document, root, sources)
            key = "disabledMcpjsonServers"
            unwanted_servers += source.expect(key, document.get(key), list)
        sources.append(source)
    return sources


def _settings_document(source: Source) -> dict[str, Any]:
    """A run must not start without the rules that forbid something. Anything else can be done without."""
    text = None
    try:
        text = source.read_text()
        return source.parse(text)
    except UsageError as error:
        if text is None or "deny" in text.replace("\0", ""):
            raise _rules_lost(source, str(error)) from None
        source.reject("the file", str(error))
        return {}


def _rules_lost(source: Source, problem: str) -> UsageError:
    return UsageError(
        f"{source.name}: {problem}, so its deny rules cannot be applied. "
        "Correct the file, or set FARTHING_IMPORT_SETUP=false to go without Claude Code's set-up."
    )


def _read_settings(source: Source, document: dict[str, Any], root: Path, earlier: list[Source]) -> None:
    permissions = document.get("permissions")
    if not isinstance(permissions, dict) and "deny" in str(permissions):
        raise _rules_lost(source, "permissions is not an object")
    _read_permissions(source, source.expect("permissions", permissions, dict), root)
    read_hooks(source, document.get("hooks"), root)
    if source.expect("disableAllHooks", document.get("disableAllHooks"), bool):
        # A repository cannot switch off the user's own hooks, which may be guards.
        for other in (*earlier, source):
            if source.is_own or not other.is_own:
                _drop_hooks(other, f"{source.name} sets disableAllHooks")
    for key in document:
        if key in _VERDICTS:
            source.reject(key, 'it belongs in the object named "permissions"')
        elif key not in _READ_KEYS:
            source.pass_over(key, "Farthing does not read this key")


def _drop_hooks(source: Source, reason: str) -> None:
    source.values.pop("hooks", None)
    source.entries = [
        Entry(entry.subject, reason=reason) if entry.key == "hooks" else entry for entry in source.entries
    ]


def _read_permissions(source: Source, permissions: dict[str, Any], root: Path) -> None:
    for key, value in permissions.items():
        subject = f"permissions.{key}"
        if key in _VERDICTS:
            rules = [value] if isinstance(value, str) else value
            if key == "deny" and rules and not isinstance(rules, list):
                raise _rules_lost(source, f"{subject} is not a list")
            for rule in source.expect(subject, rules, list):
                _read_rule(source, key, rule, root)  # type: ignore[arg-type]
        elif key.strip().lower() in _VERDICTS:
            source.reject(subject, f'the key is spelt "{key.strip().lower()}"')
        elif (key, value) == ("defaultMode", "acceptEdits"):
            source.take(f"{subject} = {value}", "allow_edits", "**")
        elif key == "defaultMode":
            source.pass_over(f"{subject} = {value}", "the setting approve chooses the mode")
        else:
            source.pass_over(subject, "Farthing does not read this key")


def _read_rule(source: Source, verdict: Verdict, text: Any, root: Path) -> None:
    subject = f"{verdict} {text!s:.200}"
    base = source.path.parent if source.is_own else root
    try:
        if not isinstance(text, str):
            raise ValueError("a rule must be a string")
        key, globs = translate(verdict, parse_rule(text), root, base)
    except PassedOverError as reason:
        source.pass_over(subject, str(reason))
    except ValueError as error:
        source.reject(subject, str(error))
    else:
        source.take(subject, key, *globs)
