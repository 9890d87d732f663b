"""One connection to an MCP server, through the official SDK."""

import asyncio
import json
import logging
import os
import tempfile
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path
from typing import Any, TextIO

import httpx2
from mcp import Client, MCPError, StdioServerParameters, stdio_client, types
from mcp.client.streamable_http import streamable_http_client

from agent import __version__
from agent.core.errors import ToolError
from agent.settings.schema import McpServer
from agent.settings.variables import expand_variables

_LOG_TAIL_BYTES = 4096
# With no handler, the SDK's tracebacks would be printed over the screen. Failures are reported here.
logging.getLogger("mcp").addHandler(logging.NullHandler())


class Connection:
    """The SDK must be entered and left in one task, and cancels that task on a failure. So it has its own."""

    def __init__(self, server: McpServer, root: Path, environment: dict[str, str]):
        self.worked = False
        self._server = server
        self._root = root
        self._environment = environment
        self._client: Client | None = None
        self._problem = ""
        self._refused_status: int | None = None
        self._settled = asyncio.Event()
        self._closing = asyncio.Event()
        self._task = asyncio.create_task(self._hold())

    @property
    def ended(self) -> bool:
        return self._task.done()

    @property
    def instructions(self) -> str:
        """What the server says about how to use its tools."""
        return (self._client.instructions or "") if self._client and not self.ended else ""

    async def tools(self) -> list[types.Tool]:
        await self._settled.wait()
        tools: list[types.Tool] = []
        cursor = None
        async with self._request() as client:
            while True:
                page = await client.list_tools(cursor=cursor)
                tools += page.tools
                if not (cursor := page.next_cursor):
                    return tools

    async def call(self, name: str, arguments: dict[str, Any]) -> tuple[str, bool]:
        async with self._request() as client:
            result = await client.call_tool(name, arguments)
        text = "\n".join(map(_as_text, result.content))
        structured = result.structured_content
        if structured is not None and not (text and _is_told(structured, text)):
            text = f"{text}\n{json.dumps(structured, ensure_ascii=False)}".lstrip()
        return text, not result.is_error

    async def close(self) -> None:
        self._closing.set()
        if not self._settled.is_set():
            self._task.cancel()
        await asyncio.wait([self._task])

    @asynccontextmanager
    async def _request(self) -> AsyncIterator[Client]:
        if self._client is None or self.ended:
            raise ToolError(self._problem)
        try:
            async with asyncio.timeout(self._server.timeout):
                yield self._client
        except Exception as error:
            if isinstance(error, MCPError) and error.code == types.CONNECTION_CLOSED:
                await self.close()
            raise ToolError(self._problem or self._explain(error)) from None

    async def _hold(self) -> None:
        with tempfile.TemporaryFile("w+") as log:
            problem = "has stopped."
            try:
                async with AsyncExitStack() as stack:
                    async with asyncio.timeout(self._server.timeout):
                        self._client = await self._connect(stack, log)
                    self.worked = True
                    self._settled.set()
                    await self._closing.wait()
            except Exception as error:
                problem = self._explain(error)
            finally:
                self._problem = problem + _last_words(log)
                self._settled.set()

    async def _connect(self, stack: AsyncExitStack, log: TextIO) -> Client:
        server = self._server
        if server.url and not server.command:
            hooks = {"response": [self._note_refusal]}
            http = httpx2.AsyncClient(headers=_expanded(server.headers), timeout=None, event_hooks=hooks)
            url = expand_variables(server.url, "its url", bare_names=False)
            transport = streamable_http_client(url, http_client=await stack.enter_async_context(http))
        elif server.command and not server.url:
            own_variables = _expanded(server.env)
            known = {**os.environ, **own_variables}
            parameters = StdioServerParameters(
                command=os.path.expanduser(server.command),  # noqa: PTH111 - Path would drop a leading ./
                # A bare $NAME may be meant for a shell that the server is started through.
                args=[expand_variables(word, "an argument", known, bare_names=False) for word in server.args],
                env=self._environment | own_variables,
                cwd=self._root,
            )
            transport = stdio_client(parameters, log)
        else:
            raise ValueError("give it either a command or a url")
        about = types.Implementation(name="farthing", version=__version__)
        return await stack.enter_async_context(Client(transport, client_info=about))

    async def _note_refusal(self, response: httpx2.Response) -> None:
        """The SDK's error does not give the status."""
        if response.request.method == "POST":
            self._refused_status = response.status_code if response.status_code in (401, 403) else None

    def _explain(self, error: BaseException) -> str:
        if self._refused_status:
            return (
                f"wants credentials (HTTP {self._refused_status}). Give a token in its headers setting; "
                "signing in through a browser is not supported."
            )
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        if isinstance(error, TimeoutError):
            return f"did not answer within {self._server.timeout:g} s (its timeout setting)."
        return f"failed: {str(error).rstrip('.') or type(error).__name__:.500}."


def _expanded(values: dict[str, str]) -> dict[str, str]:
    """So that a key can stay in the environment, and out of the settings file."""
    return {name: expand_variables(value, name) for name, value in values.items()}


def _is_told(structured: object, text: str) -> bool:
    """Most servers repeat a structured result as text, and the model need not read it twice."""
    if isinstance(structured, dict):
        structured = list(structured.values())
    if isinstance(structured, list):
        return all(_is_told(item, text) for item in structured)
    spellings = (str(structured), json.dumps(structured), json.dumps(structured, ensure_ascii=False))
    return structured is None or any(spelling in text for spelling in spellings)


def _last_words(log: TextIO) -> str:
    size = os.fstat(log.fileno()).st_size
    tail = os.pread(log.fileno(), _LOG_TAIL_BYTES, max(size - _LOG_TAIL_BYTES, 0))
    lines = tail.decode(errors="replace").strip().splitlines()
    return f" It last wrote: {lines[-1]:.300}" if lines else ""


def _as_text(block: types.ContentBlock) -> str:
    match block:
        case (
            types.TextContent(text=text)
            | types.EmbeddedResource(resource=types.TextResourceContents(text=text))
        ):
            return text
        case types.ResourceLink():
            return f"{block.name}: {block.uri}"
    return f"[{block.type} left out]"
