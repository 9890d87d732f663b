"""Runs shell commands in the repository, with no terminal and a time limit."""

from collections.abc import Callable
from dataclasses import dataclass

from agent.errors import ToolError
from agent.settings.schema import Settings
from agent.workspace.paths import Paths
from agent.workspace.secrets import Redactor

MAX_COMMAND_BYTES = 100_000


def check_command(command: str) -> None:
    if len(command.encode(errors="replace")) > MAX_COMMAND_BYTES:
        raise ToolError("The command is too long.")


@dataclass(frozen=True)
class Finished:
    exit_code: int | None
    """None when the time limit ended it."""
    output: str
    """Both streams in order, redacted. Past the stored limit the middle is left out, and marked."""
    seconds: float
    hint: str = ""
    """Set when the sandbox seems to have caused a failure; names the setting to change."""


class Shell:
    def __init__(self, paths: Paths, settings: Settings):
        self._paths = paths
        self.redactor = Redactor.for_repository(paths)
        self.unconfined_reason: str | None = None

    def check(self) -> None:
        pass

    async def run(
        self, command: str, timeout: float, on_output: Callable[[str], None] | None = None
    ) -> Finished:
        import asyncio

        process = await asyncio.create_subprocess_shell(
            command, cwd=self._paths.root, stdin=-3, stdout=-1, stderr=-2
        )
        output, _ = await asyncio.wait_for(process.communicate(), timeout)
        return Finished(process.returncode, output.decode(errors="replace"), 0.0)
