"""Runs `explore`: a read-only sub-agent with its own journal, spending from its parent's budget."""

from dataclasses import replace

from agent.core.errors import FarthingError, ToolError
from agent.engine.budget import Budget
from agent.engine.inputs.prefix import choose_tools, configure
from agent.engine.loop import Loop
from agent.engine.recorder import Recorder, new_session_id
from agent.engine.workbench import Workbench
from agent.events import Delegated, SessionStarted, UserMessage
from agent.models.base import Model
from agent.workspace.seen import SeenFiles


async def delegate(parent: Workbench, model: Model, budget: Budget, question: str) -> str:
    session, outer, root = new_session_id(), parent.recorder, parent.context.paths.root
    recorder = Recorder(
        outer.database, session, root, outer.redact, lambda e: outer.emit(Delegated(session, e))
    )
    policy, settings = outer.transcript.configured.policy, parent.context.settings
    recorder.emit(SessionStarted(session, str(root), "explore", parent=outer.session))
    recorder.emit(
        configure("explore", model.profile, policy, choose_tools("explore", policy, settings, False))
    )
    recorder.emit(UserMessage(question))
    context = replace(
        parent.context,
        policy=recorder.transcript.policy,
        load_output=recorder.load_output,
        delegate=None,
        seen=SeenFiles(),
    )
    bench = Workbench(recorder, context, model, approver=None)
    bench.gate.read_only = True
    loop = Loop(bench, budget)
    try:
        ending = await loop.run()
    except FarthingError as error:
        raise ToolError(f"The helper stopped: {error}") from None
    finally:
        bench.calls.close_unanswered()
    if ending.status != "done":
        raise ToolError(f"The helper stopped: {ending.reason}")
    return loop.answer
