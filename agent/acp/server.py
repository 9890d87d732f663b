"""The protocol's methods, on standard input and output."""

import asyncio
import os
import signal
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import AsyncExitStack, contextmanager, redirect_stdout, suppress
from pathlib import Path
from typing import Any, cast

import acp
from acp import schema
from acp.core import DEFAULT_STDIO_BUFFER_LIMIT_BYTES

from agent import __version__
from agent.acp.conversation import Conversation
from agent.core.clipping import clip
from agent.core.errors import FarthingError, UsageError
from agent.engine import Launch, fork_session
from agent.ledger.database import Database
from agent.ledger.lookup import repository_of, session_starting_with
from agent.ledger.selection import Selection
from agent.ledger.summary import summarise
from agent.settings.load import Loaded
from agent.settings.schema import McpServer
from agent.workspace.paths import find_root

Loader = Callable[[Path], Loaded]
"""The settings that hold in a folder."""

_SESSIONS_LISTED = 100
_INVALID_PARAMS = -32602
_INTERNAL_ERROR = -32603


async def serve(load: Loader) -> None:
    """Until the editor hangs up, or ends the process."""
    # A library's stray line would corrupt the protocol, so from here on standard output is standard error.
    with redirect_stdout(os.fdopen(os.dup(sys.stdout.fileno()), "w")):
        reader, writer = await acp.stdio_streams(DEFAULT_STDIO_BUFFER_LIMIT_BYTES)
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    with Database() as database:
        server = Server(load, database)
        # The SDK answers for the protocol's optional methods that are left out.
        # It counts `session/fork` among the unstable ones.
        running = acp.run_agent(cast(acp.Agent, server), writer, reader, use_unstable_protocol=True)
        listening = asyncio.create_task(running)
        asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, listening.cancel)
        try:
            with suppress(asyncio.CancelledError):
                await listening
        finally:
            await server.close_all()


class Server:
    """Answers one editor, which may have several sessions open."""

    _client: acp.Client

    def __init__(self, load: Loader, database: Database):
        self._load = load
        self._database = database
        self._open: dict[str, tuple[Conversation, AsyncExitStack]] = {}

    def on_connect(self, conn: acp.Client) -> None:
        self._client = conn

    async def initialize(self, **_: Any) -> schema.InitializeResponse:
        return schema.InitializeResponse(
            protocol_version=acp.PROTOCOL_VERSION,
            agent_info=schema.Implementation(name="farthing", title="Farthing", version=__version__),
            agent_capabilities=schema.AgentCapabilities(
                load_session=True,
                prompt_capabilities=schema.PromptCapabilities(image=True, embedded_context=True),
                mcp_capabilities=schema.McpCapabilities(http=True),
                session_capabilities=schema.SessionCapabilities(
                    close=schema.SessionCloseCapabilities(),
                    list=schema.SessionListCapabilities(),
                    fork=schema.SessionForkCapabilities(),
                ),
            ),
        )

    async def new_session(
        self, cwd: str, mcp_servers: Sequence[object] = (), **_: Any
    ) -> schema.NewSessionResponse:
        with _reported():
            conversation = await self._start(cwd, mcp_servers, None)
        return schema.NewSessionResponse(session_id=conversation.session.id)

    async def load_session(
        self, cwd: str, session_id: str, mcp_servers: Sequence[object] = (), **_: Any
    ) -> schema.LoadSessionResponse:
        await self.close_session(session_id)
        with _reported():
            session = session_starting_with(self._database, session_id)
            conversation = await self._start(cwd, mcp_servers, session)
        await conversation.flush()
        return schema.LoadSessionResponse()

    async def fork_session(
        self, cwd: str, session_id: str, mcp_servers: Sequence[object] | None = None, **rest: Any
    ) -> schema.ForkSessionResponse:
        with _reported():
            if rest.get("cursor_id"):
                raise UsageError("Only a whole session can be forked. Fork it, and then send /rewind.")
            origin = session_starting_with(self._database, session_id)
            if repository_of(self._database, origin) != find_root(Path(cwd)):
                raise UsageError(f"Session {origin} belongs to another repository than {cwd}.")
            fork = fork_session(self._database, origin)
            await self._start(cwd, mcp_servers or (), fork, shows_history=False)
        return schema.ForkSessionResponse(session_id=fork)

    async def list_sessions(self, cwd: str | None = None, **_: Any) -> schema.ListSessionsResponse:
        selection = Selection(find_root(Path(cwd)) if cwd else None)
        with _reported():
            sessions = selection.sessions(self._database, _SESSIONS_LISTED)
            summaries = [summarise(self._database, session) for session in sessions]
        listed = [
            schema.SessionInfo(session_id=each.session, cwd=each.repository, title=clip(each.title, 100))
            for each in summaries
        ]
        return schema.ListSessionsResponse(sessions=listed)

    async def prompt(self, session_id: str, prompt: Sequence[object], **_: Any) -> schema.PromptResponse:
        with _reported():
            if session_id not in self._open:
                raise UsageError(f"Session {session_id} is not open. Load it first.")
            conversation, _scope = self._open[session_id]
            return await conversation.prompt(prompt)

    async def cancel(self, session_id: str, **_: Any) -> None:
        if session_id in self._open:
            conversation, _scope = self._open[session_id]
            conversation.cancel()

    async def close_session(self, session_id: str, **_: Any) -> None:
        if session_id in self._open:
            _conversation, scope = self._open.pop(session_id)
            await scope.aclose()

    async def close_all(self) -> None:
        await asyncio.gather(*map(self.close_session, list(self._open)))

    async def _start(
        self, cwd: str, offered: Sequence[object], resume: str | None, shows_history: bool = True
    ) -> Conversation:
        if not (Path(cwd).is_absolute() and Path(cwd).is_dir()):
            raise UsageError(f"{cwd} is not the absolute path of a folder.")
        loaded = self._load(Path(cwd))
        settings = loaded.settings.model_copy(update={"mcp": dict(_servers(offered)) | loaded.settings.mcp})
        conversation = Conversation(self._client, Launch("chat", Path(cwd), settings, resume, loaded.given))
        scope = AsyncExitStack()
        await scope.enter_async_context(conversation.opened(self._database, loaded.warnings, shows_history))
        self._open[conversation.session.id] = conversation, scope
        return conversation


@contextmanager
def _reported() -> Iterator[None]:
    try:
        yield
    except FarthingError as error:
        code = _INVALID_PARAMS if isinstance(error, UsageError) else _INTERNAL_ERROR
        raise acp.RequestError(code, str(error)) from None


def _servers(offered: Sequence[object]) -> Iterator[tuple[str, McpServer]]:
    for server in offered:
        if isinstance(server, schema.McpServerStdio):
            env = {variable.name: variable.value for variable in server.env}
            yield server.name, McpServer(command=server.command, args=tuple(server.args), env=env)
        elif isinstance(server, schema.HttpMcpServer):
            headers = {header.name: header.value for header in server.headers}
            yield server.name, McpServer(url=server.url, headers=headers)
