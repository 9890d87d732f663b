"""A fix that begins with a search for candidates, and goes on as any other if that finds none."""

from dataclasses import replace

from agent.core.errors import ToolError
from agent.core.resources import phrases
from agent.engine.budget import Budget
from agent.engine.requests import Requester
from agent.engine.workflows.base import Stop
from agent.engine.workflows.fix import Fix
from agent.engine.workflows.proposing.questions import Question
from agent.engine.workflows.proposing.rehearsal import Rehearsal
from agent.engine.workflows.proposing.search import Search, Winner
from agent.events import Alert, Observation
from agent.models.base import Completion, WindowExceededError
from agent.testing.proof.trial import installs_packages
from agent.tools.editing.drafts import Drafts
from agent.tools.editing.raw_bytes import Replacement


class ProposeAndTest(Fix):
    """For models that write a correct function more readily than they drive tools."""

    async def before_first_turn(self, requester: Requester, budget: Budget) -> Stop | None:
        runtime = self.runtime
        command = runtime.suite.command
        if not (self.evidence and self.evidence.failures and command):
            return None
        # A candidate is an edit that is run, and nobody could be asked about each.
        if installs_packages(command) or not runtime.gate.allows_edits_unasked:
            return None
        if any(hook.event == "PreToolUse" for hook in runtime.settings.hooks):
            # Nor is it a call, which such a hook could refuse.
            return None

        uses_grammar = True

        async def ask(question: Question) -> Completion:
            nonlocal uses_grammar
            form = question.form if uses_grammar else replace(question.form, grammar="")
            completion = await requester.candidate(question.request, budget, form)
            if not completion.text.strip():
                # Where a template opens a thought, a grammar keeps the model from ever closing it.
                uses_grammar = False
            return completion

        try:
            async with runtime.workspace.copied() as copy:
                search = Search(runtime, self.evidence, Rehearsal(runtime.workspace, copy, command), ask)
                winner = await search.run()
            if winner is None:
                return None
            self._apply(winner, search)
        except (OSError, ToolError, WindowExceededError) as error:
            runtime.recorder.emit(Alert(f"The search for candidates was given up: {error}"))
            return None
        stop = await self.after_answer()
        return stop and replace(stop, answer=winner.diagnosis)

    def _apply(self, winner: Winner, search: Search) -> None:
        runtime = self.runtime
        drafts = Drafts(runtime.tool_context(), "Patched")
        for path, text in winner.texts.items():
            draft = drafts.open(path)
            if draft.text != search.original(path).text:
                raise ToolError(f"{path} was changed by someone else meanwhile.")
            draft.replace(Replacement(0, len(draft.text), text))
        with runtime.tracker.editing():
            outcome = drafts.write()
        told = phrases("proposing")["applied"].format(diff=search.diff(winner.texts))
        runtime.recorder.deliver(Observation("candidate", replace(outcome, parts=(told,))))
