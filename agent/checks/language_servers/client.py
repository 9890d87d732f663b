"""One running language server. Importing this module is slow, so it waits until a server is needed."""

import asyncio
import logging
import os
import signal
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from lsprotocol import types
from pygls.lsp.client import LanguageClient
from pygls.uris import to_fs_path

from agent import __version__
from agent.checks.language_servers.installed import protocol_name

Complaint = tuple[int, str]
"""An error's line, from 1, and its message."""

# A server that pushes its findings does not say when it has finished, and may send them in stages.
_QUIET_SECONDS = 0.3
_STDERR_BYTES = 2000
_TSSERVER = "typescript.tsserverRequest"

# Otherwise the library's remarks on messages that we ignore would be printed over the screen.
logging.getLogger("pygls").addHandler(logging.NullHandler())


class Client(LanguageClient):
    """Shows a server texts of files, and asks for their errors. The caller sets the time limit."""

    def __init__(self, root: Path):
        super().__init__("farthing", __version__)
        self.ended = asyncio.Event()
        self.last_words = ""
        """The end of what the server wrote to its standard error."""
        self._root = root
        self._can_pull = False
        self._has_tsserver = False
        self._version = 0
        self._open: dict[str, int] = {}
        """The version of each open file."""
        self._pushed: dict[Path, Sequence[types.Diagnostic]] = {}
        self._news = asyncio.Event()
        self._listen()

    async def launch(self, argv: Sequence[str], environment: Mapping[str, str]) -> None:
        await self.start_io(*argv, cwd=self._root, env=environment, start_new_session=True)
        self._async_tasks.append(asyncio.create_task(self._read_stderr()))

    async def greet(self) -> None:
        documents = types.TextDocumentClientCapabilities(
            publish_diagnostics=types.PublishDiagnosticsClientCapabilities(version_support=True),
            diagnostic=types.DiagnosticClientCapabilities(),
        )
        greeting = types.InitializeParams(
            types.ClientCapabilities(text_document=documents),
            # In the sandbox our process cannot be seen, and a server ends when it cannot see its parent.
            process_id=None,
            root_uri=self._root.as_uri(),
            workspace_folders=[types.WorkspaceFolder(self._root.as_uri(), self._root.name)],
            # The TypeScript server would otherwise download types from the network.
            initialization_options={"disableAutomaticTypingAcquisition": True},
        )
        offered = (await self.initialize_async(greeting)).capabilities
        commands = offered.execute_command_provider
        self._can_pull = offered.diagnostic_provider is not None
        self._has_tsserver = commands is not None and _TSSERVER in commands.commands
        self.initialized(types.InitializedParams())
        # Pyright starts work only once it has been given its settings.
        self.workspace_did_change_configuration(types.DidChangeConfigurationParams({}))

    def files_changed(self, changes: Mapping[str, tuple[bool, bool]]) -> None:
        """For each path, whether the file was there before, and whether it is now."""
        events = []
        for path, (was_there, is_there) in changes.items():
            kind = types.FileChangeType.Changed if was_there else types.FileChangeType.Created
            events.append(
                types.FileEvent(self._uri(path), kind if is_there else types.FileChangeType.Deleted)
            )
        self.workspace_did_change_watched_files(types.DidChangeWatchedFilesParams(events))

    async def errors_in(self, texts: Mapping[str, str]) -> dict[str, list[Complaint]]:
        """The errors that these files would have with these texts, whatever the disk holds."""
        self._pushed.clear()
        for path, text in texts.items():
            self._show(path, text)
        if self._has_tsserver:
            return {path: await self._ask_tsserver(path) for path in texts}
        if self._can_pull:
            return {path: await self._pull(path) for path in texts}
        await self._wait_for_pushes(list(texts))
        return {path: _errors(self._pushed[self._root / path]) for path in texts}

    def close_files(self) -> None:
        """The server reads them from the disk again."""
        for path in self._open:
            self.text_document_did_close(types.DidCloseTextDocumentParams(self._document(path)))
        self._open.clear()

    async def end(self) -> None:
        """A server holds nothing of ours that needs saving, so it is not asked."""
        if self._server and not self.ended.is_set():
            self._kill()
            with suppress(TimeoutError):
                await asyncio.wait_for(self.ended.wait(), 1)
        for task in self._async_tasks:
            task.cancel()
        await asyncio.gather(*self._async_tasks, return_exceptions=True)

    async def server_exit(self, server: asyncio.subprocess.Process) -> None:
        self._kill()
        self.ended.set()

    def _kill(self) -> None:
        assert self._server
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self._server.pid, signal.SIGKILL)

    def _listen(self) -> None:
        @self.feature(types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS)
        def take_push(params: types.PublishDiagnosticsParams) -> None:
            file = Path(to_fs_path(params.uri) or "")
            versions = [version for path, version in self._open.items() if self._root / path == file]
            if versions and params.version in (None, *versions):
                self._pushed[file] = params.diagnostics
                self._news.set()

        @self.feature(types.WORKSPACE_CONFIGURATION)
        def give_settings(params: types.ConfigurationParams) -> list[None]:
            return [None for _ in params.items]

        @self.feature(types.CLIENT_REGISTER_CAPABILITY)
        def accept_registration(params: types.RegistrationParams) -> None:
            """Some servers end if it is refused."""

    async def _read_stderr(self) -> None:
        assert self._server and self._server.stderr
        while data := await self._server.stderr.read(_STDERR_BYTES):
            self.last_words = (self.last_words + data.decode(errors="replace"))[-_STDERR_BYTES:]

    def _show(self, path: str, text: str) -> None:
        self._version += 1
        if path in self._open:
            document = types.VersionedTextDocumentIdentifier(version=self._version, uri=self._uri(path))
            change = types.TextDocumentContentChangeWholeDocument(text)
            self.text_document_did_change(types.DidChangeTextDocumentParams(document, [change]))
        else:
            item = types.TextDocumentItem(self._uri(path), protocol_name(path), self._version, text)
            self.text_document_did_open(types.DidOpenTextDocumentParams(item))
        self._open[path] = self._version

    async def _pull(self, path: str) -> list[Complaint]:
        report = await self.text_document_diagnostic_async(
            types.DocumentDiagnosticParams(self._document(path))
        )
        return _errors(getattr(report, "items", ()))

    async def _ask_tsserver(self, path: str) -> list[Complaint]:
        """This server pushes nothing for a file that stays clean, so waiting could only time out."""
        complaints = []
        for question in ("syntacticDiagnosticsSync", "semanticDiagnosticsSync"):
            command = types.ExecuteCommandParams(_TSSERVER, [question, {"file": self._uri(path)}])
            answer = await self.workspace_execute_command_async(command)
            found: list[dict[str, Any]] = (answer or {}).get("body") or []
            errors = [each for each in found if each["category"] == "error"]
            complaints += [(error["start"]["line"], error["text"]) for error in errors]
        return complaints

    async def _wait_for_pushes(self, paths: Sequence[str]) -> None:
        while True:
            self._news.clear()
            has_all = all(self._root / path in self._pushed for path in paths)
            try:
                await asyncio.wait_for(self._news.wait(), _QUIET_SECONDS if has_all else None)
            except TimeoutError:
                return

    def _uri(self, path: str) -> str:
        return (self._root / path).as_uri()

    def _document(self, path: str) -> types.TextDocumentIdentifier:
        return types.TextDocumentIdentifier(self._uri(path))


def _errors(diagnostics: Sequence[types.Diagnostic]) -> list[Complaint]:
    errors = [each for each in diagnostics if each.severity in (None, types.DiagnosticSeverity.Error)]
    return [(error.range.start.line + 1, error.message) for error in errors]
