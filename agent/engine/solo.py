"""Runs one call for the user, on the same path as a model's, with no model and no session."""

from pathlib import Path
from typing import Any

from agent.core.errors import ToolError, UsageError
from agent.engine.budget import Budget
from agent.engine.calls import CallRunner
from agent.engine.changes import ChangeTracker
from agent.engine.inputs.policies import choose_policy, named_policy
from agent.engine.inputs.prefix import configure
from agent.engine.recorder import Recorder
from agent.engine.workbench import open_workspace, snapshots_of
from agent.events import Call, ModelProfile, Reply, ToolResult
from agent.ledger.database import Database
from agent.permissions.gate import Gate
from agent.settings.schema import Settings
from agent.testing.detect import detect_test_command
from agent.tools.base import ToolContext
from agent.tools.registry import find_tool, select
from agent.workspace.paths import find_root


async def run_alone(
    directory: Path, settings: Settings, name: str, arguments: dict[str, Any]
) -> tuple[list[ToolResult], str]:
    """The results (a plan has several, its own last), and the text that a model would be sent."""
    try:
        tool = find_tool(name, select(["all"]))
    except ToolError as error:
        raise UsageError(str(error)) from None
    root = find_root(directory)
    settings = settings.model_copy(update={"approve": settings.approve or "all"})
    policy = choose_policy(named_policy(settings, root, directory), settings, settings.model or "")
    paths, shell = open_workspace(root, settings)
    is_plan = tool.name == "run_plan"
    test = (settings.test or detect_test_command(root)) if is_plan or tool.name == "run_test" else None
    call = Call("call", name, arguments)
    with Database() as database:
        recorder = Recorder(database, "", root, shell.redactor.redact, lambda _: None)
        recorder.emit(configure("chat", ModelProfile(""), policy, select(["all"]) if is_plan else [tool]))
        recorder.emit(Reply(1, "", (call,)))
        context = ToolContext(paths, shell, settings, recorder.transcript.policy, recorder.load_output)
        context.test_command = test
        tracker = ChangeTracker(recorder, context, snapshots_of(paths))
        runner = CallRunner(recorder, context, Gate(paths, settings, None), tracker)
        await runner.run([call], Budget(policy, settings, lambda: 0.0))
    step = recorder.transcript.newest
    return step.results, step.result_text(call)
