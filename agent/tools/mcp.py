"""The one gateway to MCP servers' tools, whose schemas so stay out of the prompt until they are wanted."""

import asyncio
import json
import re
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from agent.context.blocks import compact_json
from agent.context.shaping import cut
from agent.core.clipping import clip
from agent.core.errors import ToolError
from agent.core.hints import hint
from agent.core.outcome import Outcome, handle_of
from agent.core.tokens import fits
from agent.core.traits import Traits
from agent.permissions.requests import UseService
from agent.settings.schema import Settings
from agent.tools.base import Declaration, Setup, ToolContext, tool
from agent.tools.mcp_servers.servers import Servers

if TYPE_CHECKING:
    from mcp.types import Tool

_MOST_IN_FULL = 3
_LONGEST_INSTRUCTIONS = 1000
# Unlike a log, the result is all that the model asked for, and we cannot tell which part matters.
_RESULT_CAPS = 3


def _action(
    context: ToolContext, query: str = "", tool: str = "", arguments: dict[str, Any] | None = None
) -> UseService:
    return UseService(f"mcp {tool}", compact_json(arguments or {}))


def _is_useful(setup: Setup) -> bool:
    return bool(setup.settings.mcp)


def _introduction(settings: Settings) -> str:
    return hint("mcp_servers", names=", ".join(sorted(settings.mcp))).text


@tool(
    Declaration(
        Traits("execute"),
        action=_action,
        reads_without="tool",
        is_useful=_is_useful,
        introduction=_introduction,
    )
)
async def mcp(
    context: ToolContext, query: str = "", tool: str = "", arguments: dict[str, Any] | None = None
) -> Outcome:
    if not context.servers.configured:
        raise ToolError("No MCP server is configured. Add an [mcp.NAME] table to config.toml.")
    if tool:
        text, ok = await _call(context.servers, tool, arguments or {})
    else:
        text, ok = await _find(context.servers, query)
    # Before the cut, which could leave half of a secret to go unrecognised.
    text = context.workspace.redact(text)
    cap = _RESULT_CAPS * context.policy.result_tokens
    if fits(text, cap):
        return Outcome((text,), ok=ok)
    with suppress(ValueError, RecursionError):
        # Outputs are cut and paged by line, and JSON often comes as one.
        text = json.dumps(json.loads(text), ensure_ascii=False, indent=0)
    return Outcome(tuple(cut([text], cap, handle_of(text))), ok=ok, raw=text)


async def _call(servers: Servers, name: str, arguments: dict[str, Any]) -> tuple[str, bool]:
    """Only a whole, exact name is taken, since that is what the user's rules were held against."""
    server = max((s for s in servers.configured if name.startswith(f"{s}.")), key=len, default=None)
    if server is None:
        raise ToolError(f"Name the tool as server.tool. The servers are: {', '.join(servers.configured)}.")
    tools = {f"{server}.{tool.name}": tool for tool in await servers.tools(server, restart=True)}
    if name not in tools:
        return f"No tool {name:.100}. Nearest:\n{_matches(tools, name.removeprefix(server))}", False
    text, ok = await servers.call(server, tools[name].name, arguments)
    missing = set(tools[name].input_schema.get("required") or ()) - arguments.keys()
    return (f"{text}\n{_in_full(name, tools[name])}" if missing and not ok else text), ok


async def _find(servers: Servers, query: str) -> tuple[str, bool]:
    tools: dict[str, Tool] = {}
    problems = []
    answers = await asyncio.gather(*map(servers.tools, servers.configured), return_exceptions=True)
    for server, answer in zip(servers.configured, answers, strict=True):
        if isinstance(answer, BaseException):
            problems.append(str(answer))
        else:
            tools |= {f"{server}.{tool.name}": tool for tool in answer}
    found = [_matches(tools, query)] if tools else []
    for server in servers.configured:
        if found and f"{server}." in found[0] and (advice := servers.instructions(server)):
            found.append(f"About {server}: {clip(advice, _LONGEST_INSTRUCTIONS)}")
    return "\n".join([*problems, *found]) or "The servers have no tools.", bool(tools)


def _matches(tools: "dict[str, Tool]", query: str) -> str:
    """The best few with their arguments, and others by name."""
    words = set(re.findall(r"[^\W_]+", query.lower()))
    texts = {name: f"{name} {tool.description or ''}".lower() for name, tool in tools.items()}
    # A word that few tools have tells more, and more again in a name.
    weights = {word: 1 / count for word in words if (count := sum(word in text for text in texts.values()))}
    scores = {
        name: sum(weight * ((word in text) + (word in name.lower())) for word, weight in weights.items())
        for name, text in texts.items()
    }
    ranked = sorted(filter(scores.__getitem__, tools), key=lambda name: -scores[name])
    if query in tools:
        ranked = [query]
    elif len(tools) <= _MOST_IN_FULL:
        ranked = ranked or list(tools)
    if not ranked:
        return "All tools (give one as query for its arguments):\n" + "\n".join(tools)
    lines = [_in_full(name, tools[name]) for name in ranked[:_MOST_IN_FULL]]
    if others := ranked[_MOST_IN_FULL:]:
        lines.append(f"{len(others)} more: {clip(', '.join(others), 300)}")
    return "\n".join(lines)


def _in_full(name: str, tool: "Tool") -> str:
    schema = json.loads(json.dumps(tool.input_schema), object_hook=_without_title)
    return f"{name}: {(tool.description or '').strip()}\narguments: {compact_json(schema)}"


def _without_title(schema: dict[str, Any]) -> dict[str, Any]:
    """Generated schemas repeat each name as a title. An argument called title has a schema, not a string."""
    return {k: v for k, v in schema.items() if not (k in ("title", "$schema") and isinstance(v, str))}
