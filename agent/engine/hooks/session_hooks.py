"""What each event of a session gives to its hooks, and what their verdicts do."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from agent.core.errors import EndRefusedError, HookStopError, ToolError
from agent.core.outcome import FileEdit
from agent.core.resources import phrases
from agent.core.traits import Traits
from agent.engine.changes import task_changes
from agent.engine.hooks.runner import HookRunner
from agent.engine.hooks.uses import Use, action_use, edit_use, read_use, response, with_input
from agent.engine.hooks.verdict import Verdict
from agent.engine.recorder import Recorder
from agent.engine.tracking.tracker import ChangeTracker
from agent.events import Call, Notice, Reply, ToolResult, UserMessage
from agent.permissions.gate import Gate
from agent.permissions.requests import Action, ApprovalRequest, Ruling, UseService
from agent.settings.schema import HookEvent
from agent.workspace.workspace import Workspace

MOST_REFUSED_ENDINGS = 5


@dataclass
class _Pending:
    """What is kept of a call until its result has been recorded."""

    uses: list[Use]
    notices: list[Notice] = field(default_factory=list)
    halt: str = ""


class Hooks:
    """The hooks of one session. All that they tell the model is a notice, which the ledger can count."""

    def __init__(self, recorder: Recorder, workspace: Workspace, gate: Gate, tracker: ChangeTracker):
        self._recorder = recorder
        self._root = workspace.root
        self._gate = gate
        self._runner = HookRunner(recorder, workspace, gate, tracker)
        self._pending: dict[str, _Pending] = {}
        self._has_started = False
        self._refused_endings = 0
        self._objected_at = 0
        """How many events there were when a hook last objected to what a call had done."""
        gate.on_question = self._announce

    async def begin_run(self) -> None:
        """The session's start waits for its first run, which the user can interrupt."""
        self._refused_endings = 0
        self._objected_at = 0
        self._pending.clear()
        if self._has_started:
            return
        events = self._recorder.events
        source = "resume" if any(isinstance(event, UserMessage) for event in events) else "startup"
        fields = {"source": source, "model": self._recorder.transcript.configured.model.name}
        verdicts = await self._runner.run("SessionStart", source, fields)
        self._has_started = True
        _halt_if_told(verdicts)
        for verdict in verdicts:
            if verdict.objection:
                self._runner.warn(f"A SessionStart hook says: {verdict.objection}")
        for notice in self._context(verdicts, lasting=True):
            if notice not in events:
                self._recorder.emit(notice)

    async def on_message(self, message: UserMessage) -> list[Notice]:
        """What to add after the message. Raises HookStopError if it must not be sent."""
        verdicts = await self._runner.run("UserPromptSubmit", "", {"prompt": message.text})
        _halt_if_told(verdicts)
        if objection := _objection(verdicts):
            raise HookStopError(f"A hook blocked the message: {objection:.1000}")
        return self._context(verdicts)

    async def on_steering(self, message: UserMessage) -> list[Notice] | None:
        """The same during a run, which goes on without a message that is blocked."""
        try:
            return await self.on_message(message)
        except HookStopError as error:
            self._runner.warn(str(error))
            return None

    async def before_read(self, call: Call, traits: Traits) -> None:
        use = read_use(call, traits, self._root)
        _, ruling = await self._before(call, [use])
        if ruling == "ask":
            await self._gate.confirm(UseService(call.name, traits.title("", call.arguments).strip()), call)

    async def before_write(self, call: Call, edits: Sequence[FileEdit]) -> Ruling | None:
        _, ruling = await self._before(call, [edit_use(call, edit, self._root) for edit in edits])
        return ruling

    async def before_action(self, call: Call, action: Action) -> tuple[Call, Ruling | None]:
        """The call as the hooks want it run."""
        return await self._before(call, [action_use(call, action)], action)

    def refused(self, call: Call) -> None:
        """A call that was not permitted never ran, so no hook hears of its end."""
        self._pending[call.id].uses.clear()

    async def after_call(self, result: ToolResult) -> None:
        """Follows the record of the result, so that a formatter's changes come after the edit's."""
        pending = self._pending.pop(result.call.id, None)
        if pending is None:
            return
        for notice in pending.notices:
            self._recorder.emit(notice)
        if pending.halt:
            raise _halted(pending.halt)
        for use in pending.uses:
            await self._after(use, result)

    async def hold_back_end(self, answer: str, may_go_on: bool) -> bool:
        """Whether the model must go on, and has been told why. Without `may_go_on`, hooks only hear."""
        recorder = self._recorder
        has_replied = any(isinstance(event, Reply) for event in recorder.events[self._objected_at :])
        if may_go_on and self._objected_at and not has_replied:
            return True
        fields = {"stop_hook_active": self._refused_endings > 0, "last_assistant_message": answer}
        verdicts = await self._runner.run("Stop", "", fields, self._changed_files("Stop", ""))
        if halt := _halt(verdicts):
            self._runner.warn(str(_halted(halt)))
            return False
        objection = _objection(verdicts)
        if not (objection and may_go_on):
            return False
        self._refused_endings += 1
        if self._refused_endings > MOST_REFUSED_ENDINGS:
            raise EndRefusedError(
                f"A Stop hook still objects after {MOST_REFUSED_ENDINGS} tries: {objection:.500}"
            )
        self._runner.warn(f"A Stop hook sent the model back to work: {objection}")
        for notice in (self._runner.notice("hook_not_done", objection), *self._context(verdicts)):
            recorder.emit(notice)
        return True

    async def aclose(self) -> None:
        try:
            if self._has_started:
                await self._runner.run("SessionEnd", "other", {"reason": "other"})
        finally:
            await self._runner.close()

    async def _before(
        self, call: Call, uses: list[Use], action: Action | None = None
    ) -> tuple[Call, Ruling | None]:
        pending = _Pending([])
        self._pending[call.id] = pending
        rulings: list[Ruling | None] = []
        for use in uses:
            verdicts = await self._runner.run("PreToolUse", use, _fields(use, call))
            pending.notices += self._context(verdicts)
            pending.halt = _halt(verdicts)
            objection = _objection(verdicts)
            if objection:
                self._runner.warn(f"A hook blocked {call.name}: {objection}")
                pending.notices.append(self._runner.notice("hook_reason", objection, tool=call.name))
            if objection or pending.halt:
                raise ToolError(phrases("notices")["hook_blocked"])
            call = self._rewritten(call, action, use, verdicts, pending)
            rulings.append(_ruling(verdicts))
        pending.uses += uses
        if "ask" in rulings:
            return call, "ask"
        return call, "allow" if set(rulings) == {"allow"} else None

    def _rewritten(
        self, call: Call, action: Action | None, use: Use, verdicts: list[Verdict], pending: _Pending
    ) -> Call:
        inputs = [verdict.new_input for verdict in verdicts if verdict.new_input is not None]
        if not inputs:
            return call
        changed = with_input(call, action, use, inputs[-1])
        if changed is None:
            self._runner.warn(
                f"A hook gave updatedInput for {use.name}. Only commands and MCP calls take it."
            )
            raise ToolError(phrases("notices")["hook_blocked"])
        if changed != call:
            title = Traits().title(call.name, changed.arguments)
            pending.notices.append(self._runner.notice("hook_rewrote", title))
            self._runner.warn(f"A hook changed the call to: {title}")
            use.input.update(inputs[-1])
        return changed

    async def _after(self, use: Use, result: ToolResult) -> None:
        outcome = result.outcome
        fields = _fields(use, result.call)
        # A list of edits can land in part, and what landed must still reach a formatter.
        if outcome.ok or outcome.edits:
            event: HookEvent = "PostToolUse"
            fields["tool_response"] = response(use, outcome)
        else:
            event = "PostToolUseFailure"
            fields["error"] = outcome.text
        reworks = self._changed_files(event, use) if result.traits.effect != "read" else []
        verdicts = await self._runner.run(event, use, fields, reworks)
        _halt_if_told(verdicts)
        if objection := _objection(verdicts):
            self._runner.warn(f"A hook objects after {result.call.name}: {objection}")
            self._recorder.emit(self._runner.notice("hook_objects", objection, tool=result.call.name))
            self._objected_at = len(self._recorder.events)
        for notice in self._context(verdicts):
            self._recorder.emit(notice)

    def _changed_files(self, event: HookEvent, subject: Use | str) -> list[str]:
        if not self._runner.find(event, subject):
            return []
        return [change.path for change in task_changes(self._recorder.events)]

    def _context(self, verdicts: list[Verdict], lasting: bool = False) -> list[Notice]:
        texts = [verdict.context for verdict in verdicts if verdict.context]
        return [self._runner.notice("hook_context", text, lasting) for text in texts]

    def _announce(self, request: ApprovalRequest) -> None:
        subject = request.call.name if request.call else "the tests"
        kind = "permission_prompt"
        fields = {"message": f"Farthing needs your permission for {subject}", "notification_type": kind}
        for hook in self._runner.find("Notification", kind):
            self._runner.start(hook, fields)


def _fields(use: Use, call: Call) -> dict[str, object]:
    return {"tool_name": use.name, "tool_input": use.input, "tool_use_id": call.id}


def _objection(verdicts: list[Verdict]) -> str:
    return "\n".join(verdict.objection for verdict in verdicts if verdict.objection)


def _ruling(verdicts: list[Verdict]) -> Ruling | None:
    rulings = {verdict.ruling for verdict in verdicts}
    if "ask" in rulings:
        return "ask"
    return "allow" if "allow" in rulings else None


def _halt(verdicts: list[Verdict]) -> str:
    return next((verdict.halt for verdict in verdicts if verdict.halt), "")


def _halted(reason: str) -> HookStopError:
    return HookStopError(f"A hook ended the run: {reason:.1000}")


def _halt_if_told(verdicts: list[Verdict]) -> None:
    if reason := _halt(verdicts):
        raise _halted(reason)
