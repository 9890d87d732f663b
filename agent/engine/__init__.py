"""The ReAct loop and what surrounds it.

Front ends import these names and nothing else of the engine: they open a Session and work through it.
"""

from agent.engine.controls import Controls
from agent.engine.escalation import stronger_policy, stronger_settings
from agent.engine.inputs.mentions import Attached
from agent.engine.inputs.policies import choose_policy, named_policy
from agent.engine.inputs.skills import find_skills
from agent.engine.recorder import Subscriber
from agent.engine.rewind import Reach, RewindPoint, fork_session
from agent.engine.rewrites import Rewrite
from agent.engine.session import MAX_TASK_CHARACTERS, Session, check_task
from agent.engine.start import Launch, open_session

__all__ = [
    "MAX_TASK_CHARACTERS",
    "Attached",
    "Controls",
    "Launch",
    "Reach",
    "RewindPoint",
    "Rewrite",
    "Session",
    "Subscriber",
    "check_task",
    "choose_policy",
    "find_skills",
    "fork_session",
    "named_policy",
    "open_session",
    "stronger_policy",
    "stronger_settings",
]
