"""Read-only sub-agents, each with a journal of its own, spending from their parent's budget."""

import asyncio

from agent.core.errors import FarthingError, HookStopError, ToolError
from agent.engine.budget import Budget
from agent.engine.inputs.prefix import choose_tools, configure
from agent.engine.loop import Loop
from agent.engine.recorder import Recorder, new_session_id
from agent.engine.requests import Requester
from agent.engine.runtime import Runtime
from agent.engine.unanswered import close_unanswered
from agent.engine.workflows.questions import Explore
from agent.events import Delegated, Event, Kind, SessionStarted, UserMessage
from agent.models.base import Model
from agent.models.connect import connect
from agent.permissions.gate import Gate


class Explorers:
    """Puts a session's questions to sub-agents."""

    def __init__(self, parent: Runtime, parent_requester: Requester):
        self._parent = parent
        self._parent_requester = parent_requester
        self._own_model: Model | None = None
        self._connecting = asyncio.Lock()

    async def ask(self, budget: Budget, question: str) -> str:
        model = await self._model(budget)
        runtime = sub_agent_runtime(self._parent, "explore", model)
        runtime.recorder.emit(UserMessage(question))
        requester = Requester(runtime.recorder, model, runtime.settings)
        loop = Loop(runtime, requester, Explore(runtime), budget)
        try:
            async with runtime.with_hooks():
                stop = await loop.run()
        except HookStopError:
            raise
        except FarthingError as error:
            raise ToolError(f"The helper stopped: {error}") from None
        finally:
            close_unanswered(runtime.recorder)
        if stop.status != "done":
            raise ToolError(f"The helper stopped: {stop.reason}")
        return loop.answer

    async def _model(self, budget: Budget) -> Model:
        settings = self._parent.settings
        # Questions that are asked together share one connection.
        async with self._connecting:
            if settings.explore_model and self._own_model is None:
                model = await connect(settings.explore_model, settings, self._parent.show_progress)
                budget.check_priced(model.profile)
                self._own_model = model
        return self._own_model or self._parent_requester.model


def sub_agent_runtime(parent: Runtime, kind: Kind, model: Model) -> Runtime:
    """A new session that can only read, and whose events reach the parent's front end."""
    session = new_session_id()
    root = parent.workspace.root

    def pass_on(event: Event) -> None:
        parent.recorder.emit(Delegated(session, event))

    recorder = Recorder(parent.recorder.database, session, root, parent.workspace.redact, pass_on)
    recorder.emit(SessionStarted(session, str(root), kind, parent=parent.recorder.session))
    policy = parent.recorder.transcript.configured.policy
    tools = choose_tools(kind, policy, parent.settings, has_tests=False)
    recorder.emit(configure(kind, model.profile, policy, tools))
    gate = Gate(parent.workspace.paths, parent.settings, approver=None)
    gate.read_only = True
    return Runtime(recorder, parent.workspace, parent.settings, parent.suite, gate, parent.servers)
