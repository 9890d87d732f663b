"""Runs shell commands in the repository, with no terminal and a time limit."""

import asyncio
import os
import re
import shutil
import time
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import ExitStack, asynccontextmanager, contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from agent.core.errors import ToolError, UsageError
from agent.settings.credentials import keys_in_file
from agent.settings.schema import Settings
from agent.workspace.capture import Capture
from agent.workspace.environment import child_environment
from agent.workspace.evidence.watch import Watch, explain_failure, why_unwatchable
from agent.workspace.jobs.table import Jobs
from agent.workspace.paths import Paths, system_bytes
from agent.workspace.process import run_process
from agent.workspace.sandbox.bubblewrap import Sandbox, why_unavailable
from agent.workspace.sandbox.private_network import PrivateNetwork
from agent.workspace.secret_values import secrets_in_variables
from agent.workspace.secrets import Redactor

if TYPE_CHECKING:
    from agent.workspace.jobs.job import Job

MAX_COMMAND_BYTES = 100_000
"""Linux passes no single argument of more than 128 KiB."""
_ENDS_IN_A_FILTER = re.compile(r"2>&1 *\| *(?:tail|head)\b")


@dataclass(frozen=True)
class Finished:
    exit_code: int | None
    """None when the time limit ended it."""
    output: str
    """Both streams in order, redacted. Past the stored limit the middle is left out, and marked."""
    seconds: float
    hint: str = ""
    """Set when the sandbox seems to have caused a failure; names the setting to change."""


def check_command(command: str) -> None:
    if len(system_bytes(command, "command")) > MAX_COMMAND_BYTES:
        raise ToolError(f"The command is over {MAX_COMMAND_BYTES:,} bytes. Put long text in a file instead.")


class Shell:
    """Runs commands in one repository: in the sandbox if there is one, and under watch if asked."""

    def __init__(self, paths: Paths, settings: Settings):
        self._paths = paths
        self._settings = settings
        self.last_sandbox: Sandbox | None = None
        self.jobs = Jobs()
        self.private_network = PrivateNetwork()
        self.had_company = False
        """A job was running during the last watched block, and may have written files too."""
        self._watch: Watch | None = None

    @cached_property
    def redactor(self) -> Redactor:
        redactor = Redactor.for_repository(self._paths)
        redactor.add(keys_in_file())
        tables = [server.env | server.headers for server in self._settings.mcp.values()]
        tables += [model.extra_headers for model in self._settings.models.values()]
        for given in tables:
            redactor.add(secrets_in_variables({name: os.path.expandvars(given[name]) for name in given}))
        return redactor

    @cached_property
    def unconfined_reason(self) -> str | None:
        """Why commands run outside the sandbox, unless they do not or the user switched it off."""
        return None if self._settings.sandbox == "off" else why_unavailable(self._settings)

    @property
    def is_confined(self) -> bool:
        return self._settings.sandbox != "off" and not self.unconfined_reason

    @property
    def is_sealed(self) -> bool:
        """Whether commands lack the network, unless they are granted it."""
        return self.is_confined and not self._settings.sandbox_network

    async def aclose(self) -> None:
        try:
            await self.jobs.aclose()
        finally:
            self.private_network.close()

    def check(self) -> None:
        if self._settings.sandbox == "require" and self.unconfined_reason:
            raise UsageError(
                f'The setting sandbox is "require", but {self.unconfined_reason}. '
                'To run commands unconfined, set sandbox = "auto".'
            )

    @contextmanager
    def watched_by(self, watch: Watch) -> Iterator[None]:
        """Commands that run in this block leave evidence of what they write, where the system allows it."""
        self._watch = watch
        self.last_sandbox = None
        self.had_company = bool(self.jobs.running)
        try:
            yield
        finally:
            self._watch = None

    def watched(self, argv: list[str]) -> list[str]:
        """For a program outside the sandbox: the command line that leaves evidence, if any is wanted."""
        return self._under_watch(argv, confined=False)

    def _under_watch(self, argv: list[str], confined: bool) -> list[str]:
        if self._watch is None:
            return argv
        reason = why_unwatchable(argv[-1], confined)
        if self._settings.command_changes != "watch":
            reason = "the setting command_changes says so"
        if reason:
            self._watch.give_up(reason)
            return argv
        return self._watch.around(argv)

    @asynccontextmanager
    async def reader(self, command: str) -> AsyncIterator[tuple[list[str], dict[str, str]]]:
        """The arguments and variables for a program that stays and only reads. Start it inside the block."""
        self.check()
        secret_files = await asyncio.to_thread(self.redactor.learn, self._paths)
        sandbox = Sandbox(self._paths, self._settings, read_only=True) if self.is_confined else None
        with ExitStack() as stack:
            prefix = stack.enter_context(sandbox.prefix(secret_files)) if sandbox else []
            argv = [*prefix, shutil.which("bash") or "/bin/sh", "-c", "--", command]
            yield argv, child_environment(self._paths.root, self._settings.pass_env)

    async def start(self, command: str, network: bool = False) -> "Job":
        """Starts a background job. It is not watched, as nothing that it writes counts as the agent's."""
        from agent.workspace.jobs.job import Launch

        check_command(command)
        self.check()
        if self._paths.protects_anything and not self.is_confined:
            # What a command does to them is put back when it ends, and a job may never end.
            raise ToolError(
                "Without the sandbox, protected files cannot be kept from a background job. "
                "Start the server and use it in one command."
            )
        secret_files = await asyncio.to_thread(self.redactor.learn, self._paths)
        is_sealed = self.is_sealed and not network
        if is_sealed:
            self.private_network.open()
        self.had_company = True
        if self._watch:
            self._watch.give_up("it runs in the background")
        sandbox = Sandbox(self._paths, self._settings, network=network, is_job=True)
        argv = [shutil.which("bash") or "/bin/sh", "-c", "--", command]
        if self.is_confined:
            prefix = sandbox.prefix(secret_files, self.private_network.entry)
            argv = [*self.jobs.cleanup.enter_context(prefix), *argv]
        environment = child_environment(self._paths.root, self._settings.pass_env)
        explain = sandbox.explain if self.is_confined else lambda output: ""
        shown = self.redactor.redact(command)
        launch = Launch(shown, argv, self._paths.root, environment, explain, is_sealed)
        return self.jobs.start(launch, self.redactor)

    async def run(
        self,
        command: str,
        timeout: float,
        on_output: Callable[[str], None] | None = None,
        read_only: bool = False,
        network: bool = False,
    ) -> Finished:
        """`read_only` keeps the command from writing to the repository, where there is a sandbox."""
        check_command(command)
        self.check()
        capture = Capture(self.redactor, on_output)
        # Secret files may have come or changed since the last command.
        secret_files = await asyncio.to_thread(self.redactor.learn, self._paths)
        sandbox = Sandbox(self._paths, self._settings, read_only, network) if self.is_confined else None
        self.last_sandbox = sandbox
        environment = child_environment(self._paths.root, self._settings.pass_env)
        started = time.monotonic()
        try:
            with ExitStack() as stack:
                entry = self.private_network.entry
                prefix = stack.enter_context(sandbox.prefix(secret_files, entry)) if sandbox else []
                # Models write bash, and approvals read commands as bash.
                argv = [*prefix, shutil.which("bash") or "/bin/sh", "-c", "--", command]
                argv = self._under_watch(argv, sandbox is not None)
                code = await run_process(argv, self._paths.root, environment, timeout, capture.add)
        except OSError as error:
            raise ToolError(f"The command could not be started: {error}") from None
        seconds = time.monotonic() - started
        output = capture.finish()
        hint = ""
        # In `pip install x | tail`, the pipe swallows the exit code.
        hides_failure = _ENDS_IN_A_FILTER.search(command)
        if sandbox and (code != 0 or (hides_failure and sandbox.withheld_network(output))):
            hint = sandbox.explain(output)
        elif code != 0 and self._watch:
            hint = explain_failure(output)
        return Finished(code, output, seconds, hint)
