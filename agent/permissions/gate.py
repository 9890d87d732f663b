"""The one gate that every call passes, be it from a reply, a plan, a sub-agent or recovered text."""

import asyncio
import glob
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from agent.core.errors import ToolError
from agent.events import Call, Effect
from agent.permissions.shell.parse import Redirection, parse
from agent.permissions.shell.plain_edits import count_plain_edits
from agent.permissions.shell.rules import first_match, readings, routine_glob
from agent.settings.schema import Settings
from agent.workspace.paths import Paths
from agent.workspace.shell import check_command


@dataclass(frozen=True)
class ApprovalRequest:
    call: Call
    effect: Effect
    detail: str
    """The diff, or the command."""
    scope: str = ""
    """What an answer of "always" would allow for the rest of the session, in words for the user."""


@dataclass(frozen=True)
class Answer:
    allowed: bool
    always: bool = False
    reason: str = ""


Approver = Callable[[ApprovalRequest], Awaitable[Answer]]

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
    def __init__(self, paths: Paths, settings: Settings, approver: Approver | None):
        self.read_only = False
        """Refuses writes and commands, whatever else is allowed."""
        self._paths = paths
        self._approver = approver
        self._mode = settings.approve or ("ask" if approver else "edits")
        self._deny = settings.deny
        self._allow = list(settings.allow)
        self._kinds = set() if self._mode == "ask" else {_EDITS, _TESTS}

    async def admit(self, call: Call, effect: Effect, detail: str) -> None:
        """Returns if the call may run, and otherwise raises a ToolError that tells the model what to do."""
        if effect in ("read", "state"):
            return
        if self.read_only:
            raise ToolError(f"{call.name} is not available: this is read-only work. Read, search and answer.")
        if effect == "execute":
            await asyncio.to_thread(self._refuse_denied, call, detail)
        if self._mode != "all" and (needs := await asyncio.to_thread(self._needs, call, effect, detail)):
            await self._ask(ApprovalRequest(call, effect, detail, _scope(needs)), needs)

    def _refuse_denied(self, call: Call, detail: str) -> None:
        is_shell = call.name in ("run_command", "run_test")
        if is_shell:
            check_command(detail)
        for reading in readings(detail) if is_shell and self._deny else [detail]:
            if rule := first_match(reading, self._deny):
                raise ToolError(f"Denied: the user's settings forbid `{rule}`. Do the task without it.")

    def _needs(self, call: Call, effect: Effect, detail: str) -> list[_Need]:
        if effect == "write":
            return self._needs_kind(_EDITS)
        if call.name == "run_test":
            return self._needs_kind(_TESTS) if self._command_needs(detail) else []
        if call.name == "run_command":
            return self._command_needs(detail)
        # An MCP call reads "mcp SERVER.TOOL ARGUMENTS", and "always" is about the tool.
        return self._needs_glob(detail, glob.escape(" ".join(detail.split(" ")[:2])) + " *")

    def _needs_kind(self, kind: str) -> list[_Need]:
        return [] if kind in self._kinds else [_Need(kind)]

    def _needs_glob(self, text: str, wider: str | None = None) -> list[_Need]:
        return [] if first_match(text, self._allow) else [_Need(f"`{text:.80}`", wider or glob.escape(text))]

    def _command_needs(self, text: str) -> list[_Need]:
        # A rule that spells out the whole command has no wildcard for anything to hide behind.
        exact = glob.escape(text.strip())
        if exact in self._allow:
            return []
        script = parse(text)
        if not script.understood:
            return [_Need("shell syntax beyond simple commands, pipes and lists", exact)]
        edits = count_plain_edits(script.commands, self._paths)
        needs = []
        for index, command in enumerate(script.commands):
            if missing := self._needs_glob(str(command), routine_glob(command) or exact):
                needs += self._needs_kind(_EDITS) if index < edits else missing
        moves = any(command.words[:1] in (("cd",), ("pushd",)) for command in script.commands)
        for redirection in script.redirections:
            if moves or not self._allows_redirection(redirection):
                needs.append(_Need(f"the redirection `{redirection!s:.80}`", exact))
        return list(dict.fromkeys(needs))

    def _allows_redirection(self, redirection: Redirection) -> bool:
        locate = self._paths.for_writing if redirection.writes else self._paths.for_reading
        try:
            name = self._paths.name(locate(redirection.target))
        except ToolError:
            return False
        return redirection.literal and (not redirection.writes or bool(first_match(f"> {name}", self._allow)))

    async def _ask(self, request: ApprovalRequest, needs: list[_Need]) -> None:
        if self._approver is None:
            raise ToolError(self._denial(needs))
        answer = await self._approver(request)
        if not answer.allowed:
            advice = answer.reason or "Do not repeat it. Take another way, or ask what they want."
            raise ToolError(f"The user declined this call. {advice}")
        if answer.always:
            self._allow += (need.glob for need in needs if need.glob)
            self._kinds.update(need.subject for need in needs if not need.glob)

    def _denial(self, needs: list[_Need]) -> str:
        subjects = ", ".join(need.subject for need in needs[:3])
        flag = "--allow or --approve all" if any(need.glob for need in needs) else "--approve edits"
        tools = "the file tools and run_test" if _EDITS in self._kinds else "the read and search tools"
        commands = f" Allowed commands: {', '.join(self._allow):.200}." if self._allow else ""
        return f"Denied: nobody is here to approve {subjects} (it takes {flag}). Use {tools}.{commands}"


def _scope(needs: list[_Need]) -> str:
    return ", ".join(dict.fromkeys(need.glob or need.subject for need in needs))
