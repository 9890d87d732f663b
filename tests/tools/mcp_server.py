"""A real MCP server with over a hundred tools: on stdio, or over HTTP on the socket given as argument."""

import asyncio
import json
import os
import socket
import sys

import uvicorn
from mcp.server.mcpserver import Context, MCPServer
from mcp.types import CallToolResult, TextContent

server = MCPServer("shop", instructions="Prices are in pence.")


@server.tool()
def add(a: int, b: int) -> int:
    """Sum two numbers."""
    return a + b


@server.tool()
def variables(names: list[str]) -> str:
    return " ".join(os.environ.get(name, "unset") for name in names)


@server.tool()
def header(name: str, context: Context) -> str:
    return context.request_context.request.headers[name]


@server.tool()
def catalogue() -> str:
    return json.dumps([{"item": f"item {number}"} for number in range(5000)])


@server.tool()
def stock() -> CallToolResult:
    return CallToolResult(content=[TextContent(text="Counted.")], structured_content={"pears": 12})


@server.tool()
def pid() -> int:
    return os.getpid()


@server.tool()
async def hang() -> None:
    await asyncio.sleep(600)


@server.tool()
def crash() -> None:
    print("out of stock", file=sys.stderr, flush=True)
    os._exit(1)


for number in range(100):
    server.add_tool(lambda title: title, f"filler_{number}", description="Repeat the title. " * 10)

if sys.argv[1:]:
    config = uvicorn.Config(server.streamable_http_app(), log_level="error")
    uvicorn.Server(config).run([socket.socket(fileno=int(sys.argv[1]))])
else:
    server.run()
