"""What a tool is given, and what it declares.

A tool is a function `name(context, **arguments) -> Outcome` under `@tool`, in a module of the same name.
Its signature owns the argument types, and `tools/<name>.toml` the words a model sees; an argument that
the TOML leaves out is accepted but not advertised. Plain functions that read run on a thread, and
coroutines on the event loop. A call that cannot be carried out raises ToolError.
"""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Any, TypeVar

from agent.context.code import CodeInView
from agent.core.errors import ToolError
from agent.core.outcome import Outcome
from agent.core.policy import Policy
from agent.core.traits import Traits
from agent.events import Call
from agent.permissions.requests import Action, ReadPage
from agent.settings.schema import Settings
from agent.testing.suite import Suite
from agent.tools.kept_texts import KeptTexts
from agent.tools.mcp_servers.servers import Servers
from agent.workspace.paths import Paths
from agent.workspace.seen import SeenFiles
from agent.workspace.workspace import Workspace


async def _refuse_page(page: ReadPage) -> None:
    raise ToolError("No web page can be read here.")


@dataclass(frozen=True)
class ToolContext:
    """What a call may use. It is complete when built, and the engine builds one for each reply."""

    workspace: Workspace
    suite: Suite
    servers: Servers
    policy: Policy
    """With its caps already scaled down to the model's window."""
    load_output: Callable[[str], str | None] = lambda handle: None
    """A stored output by its handle. Call it on the event loop, which owns the database."""
    seen: SeenFiles = field(default_factory=SeenFiles)
    """Each file as this model last saw it."""
    in_view: CodeInView = field(default_factory=CodeInView)
    """The lines that this model can see in its next request."""
    on_output: Callable[[str], None] | None = None
    """Takes a running command's output, for the screen."""
    delegate: Callable[[str], Awaitable[str]] | None = None
    """Puts a question to a sub-agent and returns its conclusion."""
    kept: KeptTexts = field(default_factory=KeptTexts)
    """The new text of this model's failed edits."""
    task: str = ""
    """What the user has asked for, which tells what matters in a large file."""
    has_vision: bool = False
    """This model takes images."""
    admit_page: Callable[[ReadPage], Awaitable[None]] = _refuse_page
    """Returns if the page may be read. The tool asks, since only it learns where a redirect leads."""

    @property
    def paths(self) -> Paths:
        return self.workspace.paths


@dataclass(frozen=True)
class Setup:
    """What a tool may look at to say whether it is of any use in a session."""

    settings: Settings
    policy: Policy
    has_tests: bool


@dataclass(frozen=True)
class Declaration:
    """A tool's traits, and the functions that the engine calls around it."""

    traits: Traits
    action: Callable[..., Action] | None = None
    """For a tool that executes: given the call's arguments, what needs permission."""
    preview: Callable[..., Outcome] | None = None
    """For a tool that writes: what it would answer, with nothing written. The diff needs permission."""
    reads_without: str | None = None
    """A call without this argument only reads, whatever the tool's effect."""
    runs_nothing: Callable[[Call], bool] = lambda call: False
    """Such a call concerns only the session's own state, so it needs no permission."""
    steps: Callable[[Call], list[Call]] | None = None
    """For a tool that stands for other calls. The engine runs those first."""
    is_useful: Callable[[Setup], bool] = lambda setup: True
    """If not, the tool is left out of the prompt."""
    is_spare: Callable[[Setup], bool] = lambda setup: False
    """Models seldom call it, so it answers but is not in the prompt, unless the user chooses the tools."""
    is_called_for: Callable[[str], bool] | None = None
    """Whether a user's message needs the tool after all. Until then it answers, but is not in the prompt.

    Late in a session, the hint with the tool's name tells the model how to reach it.
    """
    introduction: Callable[[Settings], str] | None = None
    """A line for the system text, where the tool needs more than its fixed description."""
    stands_in: Callable[[Traits, Call], bool] | None = None
    """For a tool that reads. It answers such a call of another: of one that runs, in read-only work."""
    always_answers: bool = False
    """It can be called even where it is not mounted."""


Function = TypeVar("Function", bound=Callable[..., Any])


def tool(declaration: Declaration) -> Callable[[Function], Function]:
    """Marks a function as a tool, and leaves it as it is."""

    def mark(function: Function) -> Function:
        vars(function)["declaration"] = declaration
        return function

    return mark
