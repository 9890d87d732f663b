"""What every tool is given.

A tool is a function `name(context, **arguments) -> Outcome` in a module of the same name. Its signature
owns the argument types, and `tools/<name>.toml` the words a model sees; an argument that the TOML leaves
out is accepted but not advertised. Plain functions run on a thread, coroutines on the event loop. A call
that cannot be carried out raises ToolError.
"""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field

from agent.core.outcome import SuiteRun
from agent.core.policy import Policy
from agent.settings.schema import Settings
from agent.tools.mcp_servers.servers import Servers
from agent.workspace.paths import Paths
from agent.workspace.seen import SeenFiles
from agent.workspace.shell import Shell


@dataclass
class ToolContext:
    paths: Paths
    shell: Shell
    settings: Settings
    policy: Policy
    """With its caps already scaled down to the model's window."""
    load_output: Callable[[str], str | None]
    """A stored output by its handle. Call it on the event loop, which owns the database."""
    on_output: Callable[[str], None] | None = None
    """Takes a running command's output, for the screen."""
    delegate: Callable[[str], Awaitable[str]] | None = None
    """Puts a question to a sub-agent and returns its conclusion."""
    servers: Servers | None = None
    test_command: str | None = None
    last_tests: SuiteRun | None = None
    seen: SeenFiles = field(default_factory=SeenFiles)
