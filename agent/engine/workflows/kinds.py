"""The workflow for each kind of session."""

from agent.core.policy import Policy
from agent.engine.workflows.base import Workflow
from agent.engine.workflows.chat import Chat
from agent.engine.workflows.fix import Fix
from agent.engine.workflows.proposing.workflow import ProposeAndTest
from agent.engine.workflows.questions import Ask, Explore
from agent.engine.workflows.review import Review
from agent.events import Kind

WORKFLOWS: dict[Kind, type[Workflow]] = {
    "fix": Fix,
    "chat": Chat,
    "ask": Ask,
    "explore": Explore,
    "review": Review,
}


def workflow_for(kind: Kind, policy: Policy) -> type[Workflow]:
    return ProposeAndTest if kind == "fix" and policy.candidates else WORKFLOWS[kind]
