"""One session in an editor: its updates in order, its prompts and its questions."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress

from acp import Client, RequestError, schema

from agent.acp.commands import Command, find_command, offered_commands
from agent.acp.prompts import read_prompt
from agent.acp.updates import Translator, Update, remark
from agent.context.rewinding import standing
from agent.core.errors import ProviderError, UsageError
from agent.engine import Launch, Session, find_skills, open_session
from agent.events import Alert, Event, Result, Status
from agent.ledger.database import Database
from agent.ledger.journal import read_events
from agent.permissions.requests import Answer, ApprovalRequest
from agent.workspace.paths import find_root

_STOP_REASONS: dict[Status, schema.StopReason] = {
    "interrupted": "cancelled",
    "budget": "max_tokens",
    "loop": "max_turn_requests",
}
# Editors drop updates for a session whose id they have not yet been told.
_SECONDS_FOR_RESPONSE = 0.05


class Conversation:
    """Runs an editor's prompts in one session, and sends back what happens."""

    session: Session

    def __init__(self, client: Client, launch: Launch):
        self._client = client
        self._launch = launch
        self._root = find_root(launch.directory)
        self._translator = Translator(self._root)
        self._outbox: asyncio.Queue[Update] = asyncio.Queue()
        self._run: asyncio.Task[Result] | None = None
        self._skills: set[str] = set()

    @asynccontextmanager
    async def opened(
        self, database: Database, warnings: Sequence[str], shows_history: bool
    ) -> AsyncIterator[None]:
        if self._launch.resume and shows_history:
            for event in standing(read_events(database, self._launch.resume)):
                self._post(*self._translator.history(event))
        async with open_session(self._launch, database, self._show, self._approve) as self.session:
            controls = self.session.controls
            self._warn([*warnings, *controls.resume_warnings()])
            # It may have been left in the terminal's plan mode, which an editor has no way to end.
            controls.set_planning(False)
            commands = [
                schema.AvailableCommand(name=skill.name, description=skill.description)
                for skill in find_skills(self._root)
            ]
            self._skills = {command.name for command in commands}
            commands += offered_commands(self._skills)
            self._post(schema.AvailableCommandsUpdate(available_commands=commands))
            sender = asyncio.create_task(self._send())
            try:
                yield
            finally:
                if self._run:
                    self.cancel()
                    await asyncio.wait([self._run])
                await self.flush()
                sender.cancel()
                self.session.discard_if_unused()

    async def prompt(self, blocks: Sequence[object]) -> schema.PromptResponse:
        if self._run and not self._run.done():
            raise UsageError("This session is still at work. Cancel that first.")
        text, attached = read_prompt(self.session, blocks)
        self._warn(attached.warnings)
        called = find_command(text, self._skills)
        work = self._obey(*called) if called else self.session.run(text, attached=attached)
        self._run = asyncio.create_task(work)
        try:
            result = await self._run
        except asyncio.CancelledError:
            # Before its first step, a run cannot yet turn this into a result.
            result = Result("interrupted", self.session.id)
        if result.status in ("not_fixed", "budget", "loop"):
            self._post(remark(result.reason))
        await self.flush()
        if result.status in ("error", "provider_error"):
            raise ProviderError(result.reason)
        return schema.PromptResponse(stop_reason=_STOP_REASONS.get(result.status, "end_turn"))

    async def _obey(self, command: Command, words: str) -> Result:
        answer = await command.action(self.session, words)
        if isinstance(answer, Result):
            return answer
        self._post(remark(answer))
        return Result("done", self.session.id)

    def cancel(self) -> None:
        if self._run and not self._run.cancelling():
            self._run.cancel()

    async def flush(self) -> None:
        await self._outbox.join()

    async def _approve(self, request: ApprovalRequest) -> Answer:
        await self.flush()
        always = f"Always in this session: {request.scope:.200}"
        options = [
            schema.PermissionOption(option_id="once", name="Allow", kind="allow_once"),
            schema.PermissionOption(option_id="always", name=always, kind="allow_always"),
            schema.PermissionOption(option_id="reject", name="Reject", kind="reject_once"),
        ]
        call = self._translator.proposal(request)
        choice = None
        with suppress(RequestError, ConnectionError):
            response = await self._client.request_permission(self.session.id, call, options)
            choice = getattr(response.outcome, "option_id", None)
        if choice not in ("once", "always"):
            return Answer(False)
        self._post(schema.ToolCallProgress(tool_call_id=call.tool_call_id, status="in_progress"))
        return Answer(True, always=choice == "always")

    def _show(self, event: Event) -> None:
        self._post(*self._translator.live(event))

    def _warn(self, warnings: Sequence[str]) -> None:
        for warning in warnings:
            self._show(Alert(warning))

    def _post(self, *updates: Update) -> None:
        for update in updates:
            self._outbox.put_nowait(update)

    async def _send(self) -> None:
        await asyncio.sleep(_SECONDS_FOR_RESPONSE)
        while True:
            update = await self._outbox.get()
            # A lost update must not hold up the work. If the editor has gone, the server ends.
            with suppress(ConnectionError, ValueError):
                await self._client.session_update(self.session.id, update)
            self._outbox.task_done()
