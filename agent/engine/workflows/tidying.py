"""Runs the user's formatter and linter on the files that a task changed."""

import shlex

from agent.core.outcome import Outcome
from agent.core.resources import phrases
from agent.engine.changes import task_changes
from agent.engine.runtime import Runtime
from agent.events import Alert
from agent.testing.logs.compact import compact_command
from agent.workspace.shell import Finished

_ALERT_TOKENS = 100


async def format_changes(runtime: Runtime) -> None:
    """A formatter that fails is the user's concern, not the model's."""
    command = runtime.settings.format
    if command and (failed := await _failure_of(command, runtime)):
        runtime.recorder.emit(Alert(f"{command} failed: {compact_command(failed.output, _ALERT_TOKENS)}"))


async def lint_changes(runtime: Runtime) -> Outcome | None:
    """What to tell the model, if the linter objects."""
    command = runtime.settings.lint
    if command and (failed := await _failure_of(command, runtime)):
        report = compact_command(failed.output, runtime.policy.result_tokens)
        text = phrases("notices")["lint_failed"].format(command=command, report=report)
        return Outcome((text,), ok=False, raw=failed.output)
    return None


async def _failure_of(command: str, runtime: Runtime) -> Finished | None:
    paths = [change.path for change in task_changes(runtime.recorder.events) if change.after]
    if not paths:
        return None
    files = shlex.join(f"./{path}" if path.startswith("-") else path for path in paths)
    line = command.replace("{files}", files) if "{files}" in command else f"{command} {files}"
    runtime.show_progress(f"Running {line}")
    async with runtime.tracker.commanding(paths):
        finished = await runtime.workspace.shell.run(line, runtime.settings.test_timeout)
    return None if finished.exit_code == 0 else finished
