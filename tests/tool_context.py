"""What a tool is given, for tests and benchmarks that call one directly."""

from agent.core.policy import load_policy
from agent.settings.schema import Settings
from agent.testing.suite import Suite
from agent.tools.base import ToolContext
from agent.tools.mcp_servers.servers import Servers
from agent.workspace.workspace import Workspace


def tool_context(root, settings=None, policy=None, **others):
    settings = settings or Settings()
    workspace = Workspace(root, settings)
    suite = Suite(workspace, settings.test, settings.test_timeout)
    return ToolContext(workspace, suite, Servers(settings, root), policy or load_policy("default"), **others)
