"""A session's MCP servers. Each starts when it is first needed, and its failure is never the session's."""

import asyncio
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from agent.core.errors import ToolError
from agent.settings.schema import McpServer, Settings
from agent.workspace.environment import child_environment

if TYPE_CHECKING:
    from mcp.types import Tool

    from agent.tools.mcp_servers.client import Connection


class Servers:
    """A session's MCP servers, each started when it is first needed."""

    def __init__(self, settings: Settings, root: Path, warn: Callable[[str], None] = lambda _: None):
        self.configured: dict[str, McpServer] = settings.mcp
        self._root = root
        self._pass_env = settings.pass_env
        self._warn = warn
        self._connections: dict[str, Connection] = {}

    async def tools(self, server: str, restart: bool = False) -> "list[Tool]":
        """A server that would not start is tried again only with `restart`: it may take long to fail."""
        # It takes about a second, for which a front end must not stand still.
        await asyncio.to_thread(import_module, "agent.tools.mcp_servers.client")
        from agent.tools.mcp_servers.client import Connection

        connection = self._connections.get(server)
        if connection is None or (connection.ended and (restart or connection.worked)):
            environment = child_environment(self._root, self._pass_env)
            connection = Connection(self.configured[server], self._root, environment)
            self._connections[server] = connection
        try:
            return await connection.tools()
        except ToolError as error:
            raise self._failure(server, str(error)) from None

    async def call(self, server: str, tool: str, arguments: dict[str, Any]) -> tuple[str, bool]:
        """The result's text, and whether the tool succeeded. `tools` must have been asked first."""
        try:
            return await self._connections[server].call(tool, arguments)
        except ToolError as error:
            raise self._failure(server, str(error)) from None

    def instructions(self, server: str) -> str:
        connection = self._connections.get(server)
        return connection.instructions if connection else ""

    async def aclose(self) -> None:
        await asyncio.gather(*(connection.close() for connection in self._connections.values()))

    def _failure(self, server: str, problem: str) -> ToolError:
        message = f"The MCP server {server} {problem}"
        self._warn(message)
        return ToolError(message)
