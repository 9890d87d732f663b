"""The one gate that every write and command passes, be it from a reply, a plan or a sub-agent."""

import asyncio
import glob
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from agent.core.errors import ToolError
from agent.core.hints import hint
from agent.events import Call
from agent.permissions.network import NetworkRules
from agent.permissions.requests import (
    Action,
    ApprovalRequest,
    Approver,
    EditFiles,
    ReadPage,
    Ruling,
    RunCommand,
    RunTests,
    UseService,
)
from agent.permissions.shell.parse import Redirection, parse
from agent.permissions.shell.plain_edits import count_plain_edits
from agent.permissions.shell.rules import first_match, readings, routine_glob
from agent.settings.schema import Settings
from agent.workspace.paths import Paths
from agent.workspace.shell import check_command

_EDITS = "file edits"
_TESTS = "test runs"


@dataclass(frozen=True)
class _Need:
    """One permission that a call lacks."""

    subject: str
    """As the model is told."""
    glob: str | None = None
    """What "always" adds to the allowed commands. Without one, the subject is a kind of call."""


class Gate:
    """Holds an action against the user's rules, and asks the user where they do not decide."""

    def __init__(self, paths: Paths, settings: Settings, approver: Approver | None):
        self.read_only = False
        """Refuses every action, whatever else is allowed."""
        self.on_question: Callable[[ApprovalRequest], None] = lambda request: None
        self._paths = paths
        self._approver = approver
        self.mode = settings.approve or ("ask" if approver else "edits")
        self._denied_globs = settings.deny
        self._allowed_globs = list(settings.allow)
        self._asked_globs = settings.ask
        self._hides_files = bool(settings.hide)
        self._allowed_edits = paths.globs(settings.allow_edits, "allow_edits")
        self._asked_edits = paths.globs(settings.ask_edits, "ask_edits")
        self._network = NetworkRules(settings)
        self._one_page_at_a_time = asyncio.Lock()
        self._allowed_kinds = set() if self.mode == "ask" else {_EDITS, _TESTS}

    @property
    def allows_edits_unasked(self) -> bool:
        return not (self.read_only or self._asked_edits.patterns) and _EDITS in self._allowed_kinds

    async def admit(self, action: Action, call: Call | None = None, ruling: Ruling | None = None) -> None:
        """Returns if the action may go ahead. Otherwise a ToolError tells the model what to do."""
        if self.read_only:
            subject = call.name if call else "That"
            raise ToolError(f"{subject} is not available: this is read-only work. Read, search and answer.")
        await asyncio.to_thread(self._refuse_denied, action)
        if isinstance(action, RunCommand) and action.network and await self._ask_for_network(action, call):
            return
        if ruling == "ask" or await asyncio.to_thread(self._must_ask, action):
            await self.confirm(action, call)
            return
        if self.mode == "all" or ruling == "allow":
            return
        needs = await asyncio.to_thread(self._needs, action)
        if needs:
            await self._ask(ApprovalRequest(action, call, _scope(needs)), needs)

    async def admit_page(self, page: ReadPage, call: Call | None = None) -> None:
        """The same for a web page. Reading one changes nothing, so read-only work may ask too."""
        self._refuse_denied(page)
        # Pages are read together, and the answer about one may settle the next.
        async with self._one_page_at_a_time:
            if self._must_ask(page):
                await self.confirm(page, call)
            elif not (page.is_listed or self._network.allows_host(page.host)):
                if self._approver is None:
                    raise _no_network(f"reading {page.host}", "--allow-host")
                if await self._ask(ApprovalRequest(page, call, f"pages of {page.host}"), []):
                    self._network.allow_host(page.host)

    async def _ask_for_network(self, action: RunCommand, call: Call | None) -> bool:
        """Whether the user was asked and agreed. If a rule allows the network, nobody is asked."""
        if await asyncio.to_thread(self._network.allows_command, action.command):
            return False
        if self._approver is None:
            raise _no_network_for_command(self._network.command_globs)
        if await self._ask(ApprovalRequest(action, call, "this command, with the network"), []):
            self._network.allow_command(action.command)
        return True

    async def confirm(self, action: Action, call: Call | None) -> None:
        """Asks the user, whatever is allowed."""
        if self._approver is None:
            raise ToolError("Denied: the user wants to approve this, and is not here. Go on without it.")
        await self._ask(ApprovalRequest(action, call, "nothing, as a rule or hook asks each time"), [])

    def _refuse_denied(self, action: Action) -> None:
        texts = []
        if isinstance(action, RunCommand):
            check_command(action.command)
            texts = list(readings(action.command)) if self._denied_globs else []
        elif isinstance(action, UseService):
            texts = [action.detail]
        for text in texts:
            if rule := first_match(text, self._denied_globs):
                raise ToolError(f"Denied: the user's settings forbid `{rule}`. Do the task without it.")
        if self._hides_files and isinstance(action, RunCommand):
            for word in _words(action.command):
                if os.path.lexists(self._paths.root / word):
                    self._paths.refuse_hidden(word)

    def _must_ask(self, action: Action) -> bool:
        if isinstance(action, EditFiles):
            return any(map(self._asked_edits.match_file, action.paths))
        if not self._asked_globs:
            return False
        texts = readings(action.command) if isinstance(action, RunCommand) else [action.detail]
        return any(first_match(text, self._asked_globs) for text in texts)

    def _needs(self, action: Action) -> list[_Need]:
        match action:
            case EditFiles() if action.paths and all(map(self._allowed_edits.match_file, action.paths)):
                return []
            case EditFiles():
                return self._needs_kind(_EDITS)
            case RunTests():
                return self._needs_kind(_TESTS) if self._command_needs(action.command) else []
            case RunCommand(network=True):
                return self._command_needs(action.command, self._network.command_globs)
            case RunCommand():
                return self._command_needs(action.command)
            case UseService():
                return self._needs_glob(action.detail, f"{glob.escape(action.name)} *")

    def _needs_kind(self, kind: str) -> list[_Need]:
        return [] if kind in self._allowed_kinds else [_Need(kind)]

    def _needs_glob(self, text: str, lasting_glob: str) -> list[_Need]:
        if first_match(text, self._allowed_globs):
            return []
        return [_Need(f"`{text:.80}`", lasting_glob)]

    def _command_needs(self, text: str, also_allowed: Sequence[str] = ()) -> list[_Need]:
        # A rule that spells out the whole command has no wildcard for anything to hide behind.
        exact = glob.escape(text.strip())
        if exact in self._allowed_globs or exact in also_allowed:
            return []
        script = parse(text)
        if not script.understood:
            return [_Need("shell syntax beyond simple commands, pipes and lists", exact)]
        plain_edits = count_plain_edits(script.commands, self._paths)
        needs = []
        for index, command in enumerate(script.commands):
            if first_match(str(command), also_allowed):
                continue
            missing = self._needs_glob(str(command), routine_glob(command) or exact)
            if missing and index < plain_edits:
                missing = self._needs_kind(_EDITS)
            needs += missing
        changes_folder = any(command.words[:1] in (("cd",), ("pushd",)) for command in script.commands)
        for redirection in script.redirections:
            if changes_folder or not self._allows_redirection(redirection):
                needs.append(_Need(f"the redirection `{redirection!s:.80}`", exact))
        return list(dict.fromkeys(needs))

    def _allows_redirection(self, redirection: Redirection) -> bool:
        if not redirection.literal:
            return False
        locate = self._paths.for_writing if redirection.writes else self._paths.for_reading
        try:
            name = self._paths.name(locate(redirection.target))
        except ToolError:
            return False
        return not redirection.writes or first_match(f"> {name}", self._allowed_globs) is not None

    async def _ask(self, request: ApprovalRequest, needs: list[_Need]) -> bool:
        """Returns if the user agrees, and says whether they mean it for the rest of the session."""
        if self._approver is None:
            raise self._nobody_to_ask(needs)
        self.on_question(request)
        answer = await self._approver(request)
        if not answer.allowed:
            advice = answer.reason or "Do not repeat it. Take another way, or ask what they want."
            raise ToolError(f"The user declined this call. {advice}")
        if answer.always:
            self._allowed_globs += [need.glob for need in needs if need.glob]
            self._allowed_kinds.update(need.subject for need in needs if not need.glob)
        return answer.always

    def _nobody_to_ask(self, needs: list[_Need]) -> ToolError:
        subjects = ", ".join(need.subject for need in needs[:3])
        flag = "--allow or --approve all" if any(need.glob for need in needs) else "--approve edits"
        message = f"Denied: nobody is here to approve {subjects} (it takes {flag})."
        if self._allowed_globs:
            message += f" Allowed commands: {', '.join(self._allowed_globs):.200}."
        if _EDITS in self._allowed_kinds:
            return ToolError(message, hint("do_without_commands"))
        return ToolError(f"{message} Use the read and search tools.")


def _no_network(subject: str, flag: str) -> ToolError:
    return ToolError(f"Denied: nobody is here to approve {subject} (it takes {flag}). Go on without it.")


def _no_network_for_command(rules: list[str]) -> ToolError:
    """A model often joins an allowed install to other commands, and could not guess why that is refused."""
    if not rules:
        return _no_network("the network for this command", "--allow-network")
    return ToolError(
        f"Denied: --allow-network covers only: {', '.join(rules)}. "
        "Run such a command alone, with nothing joined to it, or go on without the network."
    )


def _words(command: str) -> list[str]:
    """Those that name a file or folder are how a command plainly says what it reads."""
    script = parse(command)
    arguments = [word for each in script.commands for word in each.words[1:]]
    return [*arguments, *(redirection.target for redirection in script.redirections)]


def _scope(needs: list[_Need]) -> str:
    return ", ".join(dict.fromkeys(need.glob or need.subject for need in needs))
