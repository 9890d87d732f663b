"""The workflows that only read. They have nothing to open or to check."""

from agent.engine.workflows.base import Workflow


class Ask(Workflow):
    """`agent ask`: answers the user's question."""

    tool_groups = ("read", "git", "note", "explore", "web")
    read_only = True


class Explore(Workflow):
    """A sub-agent that answers another agent's question."""

    tool_groups = ("read",)
    tools_can_be_chosen = False
    read_only = True
    is_delegated = True
