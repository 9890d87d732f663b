"""Runs the hooks of an event, and passes on what they say to the model and to the user."""

import asyncio
from collections.abc import Collection, Mapping
from contextlib import AbstractAsyncContextManager, nullcontext, suppress
from typing import Any

from agent.context.shaping import cut
from agent.core.clipping import clip
from agent.core.outcome import handle_of, join_parts
from agent.core.resources import phrases
from agent.engine.hooks.command import run_hook
from agent.engine.hooks.transcript_file import TranscriptFile
from agent.engine.hooks.uses import Use, matches
from agent.engine.hooks.verdict import BrokenHookError, Verdict, read_verdict
from agent.engine.recorder import Recorder
from agent.engine.tracking.tracker import ChangeTracker
from agent.events import HOOK_TOPIC, Alert, Notice, Progress
from agent.ledger.journal import Outputs
from agent.permissions.gate import Gate
from agent.settings.schema import Hook, HookEvent
from agent.workspace.workspace import Workspace

MAX_TOKENS = 2500
_PERMISSION_MODES = {"ask": "default", "edits": "acceptEdits", "all": "bypassPermissions"}
_SECONDS_TO_FINISH = 2
# These have nothing for a matcher to look at.
_UNMATCHED = ("UserPromptSubmit", "Stop")


class HookRunner:
    """Knows how a hook is run and heard, and nothing of what each event means."""

    def __init__(self, recorder: Recorder, workspace: Workspace, gate: Gate, tracker: ChangeTracker):
        self._recorder = recorder
        self._workspace = workspace
        self._gate = gate
        self._tracker = tracker
        self._transcript = TranscriptFile()
        self._background: set[asyncio.Task[Verdict]] = set()
        self._reported: set[tuple[Hook, str]] = set()

    def find(self, event: HookEvent, subject: Use | str = "") -> list[Hook]:
        """A command that several files or matchers name runs once."""
        names = (subject.name, subject.own_name) if isinstance(subject, Use) else (subject,)
        found: dict[str, Hook] = {}
        for hook in self._workspace.settings.hooks:
            if hook.event != event or not (event in _UNMATCHED or matches(hook.matcher, *names)):
                continue
            if not hook.only_if or (
                isinstance(subject, Use) and subject.fits(hook.only_if, self._workspace.root)
            ):
                found.setdefault(hook.command, hook)
        return list(found.values())

    async def run(
        self, event: HookEvent, subject: Use | str, fields: Mapping[str, Any], reworks: Collection[str] = ()
    ) -> list[Verdict]:
        """One after another. What they do to the files in `reworks` is part of the agent's work."""
        verdicts = []
        for hook in self.find(event, subject):
            if hook.background:
                self.start(hook, fields)
                continue
            self._recorder.emit(Progress(f"Running the {_label(hook)}"))
            following: AbstractAsyncContextManager[None] = nullcontext()
            if reworks:
                following = self._tracker.reworking(reworks)
            async with following:
                verdicts.append(await self._hear(hook, fields))
        return verdicts

    def start(self, hook: Hook, fields: Mapping[str, Any]) -> None:
        """Nothing waits for it, so it can neither block nor add text."""
        task = asyncio.create_task(self._hear(hook.model_copy(update={"background": True}), fields))
        self._background.add(task)
        task.add_done_callback(self._background.discard)

    def notice(self, phrase: str, text: str, lasting: bool = False, **values: str) -> Notice:
        """Long text is cut, and the rest is stored for the model to ask for."""
        recorder = self._recorder
        text = recorder.redact(text).encode(errors="replace").decode()
        handle = handle_of(text)
        shown = join_parts(cut([text], min(MAX_TOKENS, recorder.transcript.policy.read_tokens), handle))
        if shown != text:
            Outputs(recorder.database, self._workspace.root).store(handle, text)
        return Notice(HOOK_TOPIC, phrases("notices")[phrase].format(text=shown, **values), lasting)

    def warn(self, text: str) -> None:
        self._recorder.emit(Alert(clip(self._recorder.redact(text), 1000).encode(errors="replace").decode()))

    async def close(self) -> None:
        try:
            if self._background:
                await asyncio.wait(self._background, timeout=_SECONDS_TO_FINISH)
        finally:
            for task in self._background:
                task.cancel()
            await asyncio.gather(*self._background, return_exceptions=True)
            with suppress(OSError):
                self._transcript.close()

    async def _hear(self, hook: Hook, fields: Mapping[str, Any]) -> Verdict:
        given = {
            "session_id": self._recorder.session,
            "transcript_path": self._transcript.updated(self._recorder.journal),
            "cwd": str(self._workspace.root),
            "permission_mode": "plan" if self._gate.read_only else _PERMISSION_MODES[self._gate.mode],
            "hook_event_name": hook.event,
            **fields,
        }
        try:
            verdict = read_verdict(hook.event, await run_hook(hook, given, self._workspace))
        except BrokenHookError as error:
            # A hook that is broken fails at every call, and one warning says as much as fifty.
            if (hook, str(error)) not in self._reported:
                self._reported.add((hook, str(error)))
                self.warn(f"The {_label(hook)} {error}. The work goes on without it.")
            return Verdict()
        if verdict.message:
            self.warn(f"The {_label(hook)} says: {verdict.message}")
        return verdict


def _label(hook: Hook) -> str:
    return f"{hook.event} hook `{clip(hook.command, 60)}`"
