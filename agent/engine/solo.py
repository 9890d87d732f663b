"""Runs one call for the user, on the same path as a model's, with no model and no session."""

from contextlib import aclosing
from pathlib import Path
from typing import Any

from agent.core.errors import ToolError, UsageError
from agent.engine.budget import Budget
from agent.engine.calls import CallRunner
from agent.engine.inputs.policies import choose_policy, named_policy
from agent.engine.inputs.prefix import configure
from agent.engine.recorder import Recorder
from agent.engine.runtime import Runtime
from agent.events import Call, ModelProfile, Reply, ToolResult
from agent.ledger.database import Database
from agent.permissions.gate import Gate
from agent.settings.schema import Settings
from agent.testing.detect import detect_test_command
from agent.testing.suite import Suite
from agent.tools.mcp_servers.servers import Servers
from agent.tools.registry import Tool, find_tool, select
from agent.workspace.paths import find_root
from agent.workspace.workspace import Workspace


def runs_tests(name: str) -> bool:
    return _tool_named(name).traits.activity == "test"


def _tool_named(name: str) -> Tool:
    try:
        return find_tool(name, select(["all"]))
    except ToolError as error:
        raise UsageError(str(error)) from None


async def run_alone(
    directory: Path, settings: Settings, name: str, arguments: dict[str, Any]
) -> tuple[list[ToolResult], str]:
    """The results (a plan has several, its own last), and the text that a model would be sent."""
    tool = _tool_named(name)
    root = find_root(directory)
    settings = settings.model_copy(update={"approve": settings.approve or "all"})
    policy = choose_policy(named_policy(settings, root, directory), settings, settings.model or "")
    workspace = Workspace(root, settings)
    may_run_tests = tool.traits.activity in ("test", "plan")
    test_command = (settings.test or detect_test_command(root)) if may_run_tests else None
    suite = Suite(workspace, test_command, settings.test_timeout, settings.pass_env)
    gate = Gate(workspace.paths, settings, approver=None)
    call = Call("call", name, arguments)
    with Database() as database:
        recorder = Recorder(database, "", root, workspace.redact, lambda _: None)
        recorder.emit(configure("chat", ModelProfile(""), policy, select(["all"])))
        recorder.emit(Reply(1, "", (call,)))
        async with aclosing(Servers(settings, root)) as servers, aclosing(workspace.shell):
            runtime = Runtime(recorder, workspace, settings, suite, gate, servers)
            await CallRunner(runtime, Budget(policy, settings, lambda: 0.0)).run([call])
    step = recorder.transcript.newest
    return step.results, step.result_text(call)
