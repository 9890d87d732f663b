"""What a call asks to do, and the question and answer that may follow."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Literal

from agent.events import Call, Effect


@dataclass(frozen=True)
class EditFiles:
    """To change files in the repository."""

    diff: str
    paths: tuple[str, ...] = ()

    @property
    def detail(self) -> str:
        return self.diff


@dataclass(frozen=True)
class RunCommand:
    """To run a line of shell."""

    command: str
    background: bool = False
    network: bool = False
    """It is to have the network, which the sandbox withholds from other commands."""

    @property
    def detail(self) -> str:
        return self.command

    @property
    def manner(self) -> str:
        """How it would run, in words for the user. Empty for an ordinary command."""
        ways = {"in the background": self.background, "with the network": self.network}
        return ", ".join(words for words, applies in ways.items() if applies)


@dataclass(frozen=True)
class RunTests(RunCommand):
    """To run the project's test command, perhaps with a filter."""


@dataclass(frozen=True)
class RunCheck(RunTests):
    """To run a named check or a language server. Like the tests, these run the project's own code."""


@dataclass(frozen=True)
class UseService:
    """To call something outside the repository, such as a tool of an MCP server."""

    name: str
    """The words by which the user's rules know it."""
    arguments: str

    @property
    def detail(self) -> str:
        return f"{self.name} {self.arguments}"


@dataclass(frozen=True)
class ReadPage(UseService):
    """To read a web page. Its address stands in `arguments`."""

    host: str
    is_listed: bool = False
    """The user has named it among the private hosts that may be read."""


Ruling = Literal["allow", "ask"]
"""What a hook has said about an action that it does not block."""
Action = EditFiles | RunCommand | UseService


@dataclass(frozen=True)
class ApprovalRequest:
    """A question for the user."""

    action: Action
    call: Call | None = None
    """None where the runtime itself wants to act, as in the check after the work."""
    scope: str = ""
    """What an answer of "always" would allow for the rest of the session, in words for the user."""

    @property
    def effect(self) -> Effect:
        return "write" if isinstance(self.action, EditFiles) else "execute"

    @property
    def detail(self) -> str:
        return self.action.detail


@dataclass(frozen=True)
class Answer:
    """The user's decision."""

    allowed: bool
    always: bool = False
    reason: str = ""


Approver = Callable[[ApprovalRequest], Awaitable[Answer]]
