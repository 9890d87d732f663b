"""After a reply's edits, tells the model of the errors that they brought in, as language servers see them."""

import re
from collections.abc import Sequence

from agent.checks.language_servers.installed import command_for
from agent.checks.language_servers.server import LanguageServer, ServerError
from agent.checks.problems import Problem, condense
from agent.core.errors import ToolError
from agent.core.outcome import FileChange, Outcome
from agent.core.resources import phrases
from agent.engine.changes import changes_in, records_in
from agent.engine.recorder import Recorder
from agent.events import Alert, Event, Observation, Progress, ToolResult
from agent.permissions.gate import Gate
from agent.permissions.requests import RunCheck
from agent.workspace.snapshots import net_changes
from agent.workspace.workspace import Workspace

_MOST_FILES = 20
_MOST_TOKENS = 300
_INSTALLS = re.compile(r"\b(?:install|add|sync|ci|get|npm i)\b")


class Diagnostics:
    """A session's language servers. None starts before a file of its language is edited."""

    def __init__(self, recorder: Recorder, workspace: Workspace, gate: Gate):
        self._recorder = recorder
        self._workspace = workspace
        self._gate = gate
        self._servers: dict[str, LanguageServer] = {}
        self._given_up: set[str] = set()
        self._told_until = len(recorder.journal)

    async def report(self, events: Sequence[Event]) -> bool:
        """`events` are those of one reply's calls. Says whether the model was told of errors."""
        edited = self._edits_by_server(events)
        if not edited:
            return False
        await self._catch_up()
        problems: list[Problem] = []
        for command, changes in edited.items():
            problems += await self._ask(command, changes[:_MOST_FILES])
        if problems:
            text = phrases("notices")["diagnostics"].format(report=condense(problems, _MOST_TOKENS))
            self._recorder.deliver(Observation("diagnostics", Outcome((text,), ok=False)))
        return bool(problems)

    async def aclose(self) -> None:
        for server in self._servers.values():
            await server.stop()

    def _edits_by_server(self, events: Sequence[Event]) -> dict[str, list[FileChange]]:
        records = records_in(events)
        edited = {change.path for record in records if record.cause == "edit" for change in record.changes}
        by_server: dict[str, list[FileChange]] = {}
        for change in net_changes(changes_in(records)):
            command = command_for(change.path, self._workspace.settings) if change.path in edited else ""
            if command and change.after and command not in self._given_up:
                by_server.setdefault(command, []).append(change)
        return by_server

    async def _catch_up(self) -> None:
        news = self._recorder.journal[self._told_until :]
        self._told_until += len(news)
        # A server that remembers a package as missing would go on saying so.
        if any(map(_may_have_installed, news)):
            await self.aclose()
        for server in self._servers.values():
            server.files_changed(net_changes(changes_in(news, with_uncertain=True)))

    async def _ask(self, command: str, changes: Sequence[FileChange]) -> list[Problem]:
        try:
            if command not in self._servers:
                await self._gate.admit(RunCheck(command))
                self._servers[command] = LanguageServer(command, self._workspace)
            self._recorder.emit(Progress(f"Asking {command}"))
            return await self._servers[command].new_errors(
                changes, self._workspace.settings.diagnostics_timeout
            )
        except ToolError:
            reason = "was not permitted"
        except ServerError as error:
            reason = str(error)
            await self._servers.pop(command).stop()
        self._given_up.add(command)
        self._recorder.emit(
            Alert(f"The language server `{command}` {reason}. This session goes on without it.")
        )
        return []


def _may_have_installed(event: Event) -> bool:
    if isinstance(event, ToolResult) and event.traits.activity == "command":
        return bool(_INSTALLS.search(str(event.call.arguments)))
    return isinstance(event, Observation) and event.source == "command"
