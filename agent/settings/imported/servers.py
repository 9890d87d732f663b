"""Reads the servers of a `.mcp.json`."""

import os
from collections.abc import Collection
from pathlib import Path
from typing import Any

from agent.core.config_files import validate
from agent.core.errors import UsageError
from agent.settings.imported.source import Entry, PassedOverError, Source
from agent.settings.schema import McpServer
from agent.settings.variables import expand_variables

_SAME_KEYS = ("command", "args", "env", "url", "headers")
_TRANSPORTS = ("stdio", "http", "streamable-http")
_MILLISECONDS = 1000


def read_servers(source: Source, root: Path, unwanted: Collection[str], own: Collection[str]) -> None:
    """`own` names the servers that Farthing's settings already have."""
    try:
        document = source.parse(source.read_text())
    except UsageError as error:
        source.reject("the file", str(error))
        return
    if document and "mcpServers" not in document:
        source.reject("the file", 'its servers must stand in an object named "mcpServers"')
    for name, entry in source.expect("mcpServers", document.get("mcpServers"), dict).items():
        subject = f"the server {name}"
        try:
            if name in unwanted:
                raise PassedOverError("disabledMcpjsonServers lists it")
            if name in own:
                raise PassedOverError("config.toml has a server of that name")
            server = _server(entry, root)
        except PassedOverError as reason:
            source.pass_over(subject, str(reason))
        except UsageError as error:
            source.reject(subject, str(error).removeprefix(": "))
        else:
            source.values.setdefault("mcp", {})[name] = server.model_dump(exclude_unset=True)
            source.entries.append(Entry(subject, "mcp"))


def _server(entry: Any, root: Path) -> McpServer:
    if not isinstance(entry, dict):
        raise UsageError("it must be an object")
    if entry.get("disabled") is True:
        raise PassedOverError("it is disabled")
    if (transport := entry.get("type", "stdio")) not in _TRANSPORTS:
        raise PassedOverError(f"Farthing speaks stdio and http, not {transport}")
    if entry.get("oauth") or entry.get("headersHelper"):
        raise PassedOverError("Farthing can log in only with fixed headers")
    values = {key: entry[key] for key in _SAME_KEYS if entry.get(key) is not None}
    if isinstance(entry.get("timeout"), int | float) and entry["timeout"] >= _MILLISECONDS:
        values["timeout"] = entry["timeout"] / _MILLISECONDS
    server = validate(McpServer, values, "")
    if bool(server.command) == bool(server.url):
        raise UsageError("it needs either a command or a url")
    if not server.command:
        return server
    # The other fields are filled in when the server starts, so that no secret is shown or stored.
    variables = {**os.environ, "CLAUDE_PROJECT_DIR": str(root)}
    command = expand_variables(server.command, "its command", variables, bare_names=False)
    environment = {"CLAUDE_PROJECT_DIR": str(root), **server.env}
    return server.model_copy(update={"command": command, "env": environment})
