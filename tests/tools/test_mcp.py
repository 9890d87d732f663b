import json
import os
import socket
import subprocess
import sys
from contextlib import aclosing, asynccontextmanager
from pathlib import Path

import pytest

from agent.core.errors import ToolError
from agent.settings.schema import McpServer, Settings
from agent.tools.mcp import mcp
from tests.scripted import Provider, call
from tests.tool_context import tool_context

SERVER = str(Path(__file__).with_name("mcp_server.py"))
SHOP = f"[mcp.shop]\ncommand = {json.dumps(sys.executable)}\nargs = [{json.dumps(SERVER)}]\n"


def use(tool, **arguments):
    return call("mcp", tool=f"shop.{tool}", arguments=arguments)


@asynccontextmanager
async def connected(context, **servers):
    context = tool_context(context.paths.root, Settings(mcp=servers))
    async with aclosing(context.servers):
        yield context


def test_servers_cost_little_until_used_and_nothing_if_there_are_none(farthing):
    bare = farthing.fix(["Done."], "--tools", "all", test="true")
    farthing.configure(SHOP)
    with_servers = farthing.fix(["Done."], "--tools", "all", test="true")
    before, after = (run.result["usage"]["prompt_tokens"] for run in (bare, with_servers))
    assert "mcp" not in json.dumps(bare.provider.requests[0]["tools"]) and 0 < after - before < 150
    assert "mcp" not in json.dumps(farthing.ask(["Nothing."]).provider.requests[0]["tools"])


def test_a_session_finds_and_calls_tools_under_the_usual_guards(farthing, monkeypatch):
    monkeypatch.setenv("OTHER_API_KEY", "made-up-0123456789")
    monkeypatch.setenv("MY_SHOP_TOKEN", "made-up-9876543210")
    farthing.configure(SHOP + 'env = { SHOP_TOKEN = "${MY_SHOP_TOKEN}" }')
    script = [
        call("mcp", query="sum the numbers"),
        use("add", a=2, b=3),
        use("add", a=2),
        use("adds"),
        use("variables", names=["OTHER_API_KEY", "SHOP_TOKEN"]),
        use("catalogue"),
        use("crash"),
        use("pid"),
        "Done.",
    ]
    allowed = [f"--allow=mcp shop.{glob}" for glob in ("add*", "variables *", "catalogue *", "pid *")]
    run = farthing.fix(script, *allowed, test="true")
    found, total, incomplete, misspelt, variables, large, denied, pid = run.results
    assert found.startswith("shop.add: Sum two numbers.") and total == "5"
    assert '"required":["a","b"]' in incomplete and misspelt.startswith("No tool shop.adds")
    assert variables == "unset [REDACTED:secret]" and "Denied" in denied
    result = run.events("tool_result")[5]
    assert 1000 < result["shown_tokens"] <= 1800 and f'handle="{result["handle"]}"' in large
    rest = farthing("tool", "read_output", json.dumps({"handle": result["handle"], "pattern": "item 2500"}))
    assert "item 2500" in rest.out and "item 2500" not in large
    assert len({json.dumps(body["tools"]) for body in run.provider.requests}) == 1
    with pytest.raises(ProcessLookupError):
        os.kill(int(pid), 0)


def test_servers_that_do_not_start_are_reported_and_the_session_goes_on(farthing):
    farthing.configure(
        '[mcp.absent]\ncommand = "./no-such-server"\n'
        '[mcp.broken]\ncommand = "sh"\nargs = ["-c", "echo no licence >&2"]\n'
        '[mcp.slow]\ncommand = "sh"\nargs = ["-c", "cat > /dev/null"]\ntimeout = 0.2\n'
        "[mcp.empty]\n"
    )
    run = farthing.fix([call("mcp"), "Done."], test="true")
    assert run.code == 0 and "Traceback" not in run.err
    for cause in ("no-such-server", "no licence", "slow did not answer within 0.2 s", "a command or a url"):
        assert cause in run.results[0] and cause in run.err


async def test_a_server_that_dies_is_started_again(context):
    async with connected(context, shop=McpServer(command=sys.executable, args=(SERVER,))) as context:
        with pytest.raises(ToolError, match=r"shop has stopped.*out of stock"):
            await mcp(context, tool="shop.crash")
        assert (await mcp(context)).text.count("shop.filler_") == 100
        assert '"properties":{"title":' in (await mcp(context, "shop.filler_7")).text


async def test_over_http_with_headers_and_a_time_limit(context):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url, number = f"http://127.0.0.1:{listener.getsockname()[1]}/mcp", listener.fileno()
        process = subprocess.Popen([sys.executable, SERVER, str(number)], pass_fds=[number])
    try:
        async with connected(context, shop=McpServer(url=url, headers={"X-Team": "blue"})) as context:
            assert (await mcp(context, tool="shop.header", arguments={"name": "x-team"})).text == "blue"
        async with connected(context, shop=McpServer(url=url, timeout=2)) as context:
            with pytest.raises(ToolError, match="within 2 s"):
                await mcp(context, tool="shop.hang")
            assert (await mcp(context, tool="shop.add", arguments={"a": 1, "b": 1})).text == "2"
            process.kill()
            process.wait()
            with pytest.raises(ToolError, match="The MCP server shop"):
                await mcp(context, tool="shop.add", arguments={"a": 1, "b": 1})
    finally:
        process.kill()
        process.wait()


async def test_variables_instructions_and_structured_results_get_through(context, monkeypatch):
    monkeypatch.setenv("SHOP_PROGRAM", SERVER)
    variables = {"COLOUR": "${NO_COLOUR:-red}", "WORD": "pa$sword"}
    shop = McpServer(command=sys.executable, args=("${SHOP_PROGRAM}",), env=variables)
    async with connected(context, shop=shop) as context:
        assert "About shop: Prices are in pence." in (await mcp(context, query="stock")).text
        assert (await mcp(context, tool="shop.stock")).text == 'Counted.\n{"pears": 12}'
        asked = await mcp(context, tool="shop.variables", arguments={"names": list(variables)})
        assert asked.text == "red pa$sword"


async def test_an_unset_variable_and_a_refused_key_are_named(context):
    with Provider(key="another") as guarded:
        unset = McpServer(command="true", env={"TOKEN": "${NOT_SET}"})
        async with connected(context, unset=unset, guarded=McpServer(url=guarded.url)) as context:
            text = (await mcp(context)).text
    assert "NOT_SET, which is not set" in text and "wants credentials (HTTP 401)" in text
