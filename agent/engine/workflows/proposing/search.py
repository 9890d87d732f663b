"""Asks for candidates and tries them, until one passes or their budget is spent."""

import asyncio
import time
from collections import deque
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, replace

from agent.code.ranking.index import Index
from agent.code.ranking.suspects import Evidence
from agent.core.outcome import SuiteRun
from agent.engine.runtime import Runtime
from agent.engine.workflows.proposing.corrections import readings
from agent.engine.workflows.proposing.judging import Finding, failing, judge
from agent.engine.workflows.proposing.questions import Question
from agent.engine.workflows.proposing.rehearsal import Rehearsal
from agent.engine.workflows.proposing.screening import Screen
from agent.engine.workflows.proposing.shrinking import parts_of, shrink, size
from agent.engine.workflows.proposing.splicing import Texts, code_blocks, diagnosis
from agent.engine.workflows.proposing.stages import Stage, Stages
from agent.events import Candidate
from agent.models.base import Completion
from agent.tools.editing.differences import file_edit

Ask = Callable[[Question], Awaitable[Completion]]

_CANDIDATES_BETWEEN_MECHANICAL_ROUNDS = 8
_MOST_MISSES_SHOWN = 2


@dataclass(frozen=True)
class Winner:
    """A change with which the tests pass."""

    texts: Texts
    diagnosis: str


class Search:
    """One search for a fix. It changes no file of the user's."""

    def __init__(self, runtime: Runtime, evidence: Evidence, rehearsal: Rehearsal, ask: Ask):
        self.original = Index(runtime.workspace.paths, evidence.task).file
        """A file as it was before any candidate."""
        self._runtime = runtime
        self._rehearsal = rehearsal
        self._ask = ask
        self._wanted = {failure.name for failure in evidence.failures}
        self._stages = Stages(runtime, evidence, self.original)
        self._screen = Screen(self.original)
        self._follow_ups: deque[Question] = deque()
        self._winners: list[Winner] = []
        self._asked = 0
        self._mechanical_tried = 0
        self._slots = asyncio.Semaphore(runtime.policy.candidates_at_once)

    async def run(self) -> Winner | None:
        first = await self._rehearsal.run_unchanged()
        if first.passed or not self._wanted <= failing(first):
            self._runtime.show_progress("The tests fail differently in a copy, so no candidates are tried")
            return None
        if not await self._build_on({}, first):
            return None
        stage = self._stage
        await self._try_mechanical()
        with suppress(TimeoutError):
            async with asyncio.timeout(self._runtime.policy.candidate_seconds):
                await self._work_together()
        if not self._winners:
            return None
        smallest = min(self._winners, key=lambda winner: size(winner.texts, self.original))

        async def passes(texts: Texts) -> bool:
            run = await self._rehearsal.run(texts, stage.case.failure)
            return judge(run, first, self._wanted, stage.case.failure).verdict == "passed"

        return replace(smallest, texts=await shrink(smallest.texts, self.original, passes))

    def diff(self, texts: Texts) -> str:
        return "".join(file_edit(path, self.original(path).text, text).diff for path, text in texts.items())

    async def _try_mechanical(self) -> None:
        """Only a full pass counts: a blind change that mends some tests is more often luck than progress."""
        stage = self._stage
        seconds = self._runtime.policy.mechanical_seconds
        if not seconds:
            return
        self._runtime.show_progress("Trying mechanical candidates")
        deadline = time.monotonic() + seconds
        for line, change in stage.mechanical:
            texts = stage.texts | change
            if objection := self._screen.objection(texts, stage.texts):
                finding = Finding(*objection)
            else:
                run = await self._rehearsal.run(texts, stage.case.failure)
                finding = judge(run, stage.run, self._wanted, stage.case.failure)
            if finding.verdict == "improved":
                # The model may come to the same change for a reason.
                self._screen.forget(texts)
            self._mechanical_tried += 1
            number = self._mechanical_tried
            self._record(Candidate(number, finding.verdict, line, finding.detail, "", self.diff(texts), True))
            if finding.verdict == "passed":
                origin = "It completes a change by the model." if stage.texts else "No model read it."
                account = f"A mechanical change to {line} makes the tests pass. {origin}"
                self._winners.append(Winner(texts, account))
            if self._winners or time.monotonic() > deadline:
                return

    def _record(self, candidate: Candidate) -> None:
        recorder = self._runtime.recorder
        redacted = replace(
            candidate,
            place=recorder.redact(candidate.place),
            detail=recorder.redact(candidate.detail),
            reply=recorder.redact(candidate.reply),
            diff=recorder.redact(candidate.diff),
        )
        recorder.emit(redacted)

    async def _work_together(self) -> None:
        # Asking ahead wastes a request whenever the candidate under test passes, so quick tests are awaited.
        count = self._runtime.policy.candidates_at_once + (1 if self._rehearsal.is_slow else 0)
        workers = [asyncio.create_task(self._work()) for _ in range(count)]
        try:
            for worker in asyncio.as_completed(workers):
                await worker
                if self._winners:
                    break
        finally:
            for running in workers:
                running.cancel()
            await asyncio.gather(*workers, return_exceptions=True)

    async def _work(self) -> None:
        most = self._runtime.policy.candidates
        while True:
            async with self._slots:
                if self._winners or self._asked >= most:
                    return
                self._asked += 1
                number = self._asked
                if self._stage.way_back and self._stage.is_spent and not self._follow_ups:
                    self._move_to(self._stage.way_back)
                stage = self._stage
                question = self._follow_ups.popleft() if self._follow_ups else stage.questions.next()
                self._runtime.show_progress(f"Asking for candidate {number} of {most}, in {question.subject}")
                completion = await self._ask(question)
            reply = completion.text.encode(errors="replace").decode()
            if completion.cut_short:
                reply = reply.rpartition("\n")[0]
            texts, finding = await self._try(reply, question, stage)
            self._record(
                Candidate(number, finding.verdict, question.subject, finding.detail, reply, self.diff(texts))
            )
            if finding.verdict == "passed":
                self._winners.append(Winner(texts, self._runtime.recorder.redact(diagnosis(reply))))
            elif stage is self._stage:
                self._learn(question, reply, finding)
            if number % _CANDIDATES_BETWEEN_MECHANICAL_ROUNDS == 0 and not self._winners:
                await self._try_mechanical()

    def _learn(self, question: Question, reply: str, finding: Finding) -> None:
        """Few misses are shown, as a small model copies its mistakes for as long as it can see them."""
        is_first_rewrite = not question.misses_shown and len(code_blocks(reply)) == 1
        is_worth_showing = finding.is_near or is_first_rewrite
        if finding.lesson and is_worth_showing and question.misses_shown < _MOST_MISSES_SHOWN:
            lesson = self._runtime.recorder.redact(finding.lesson)
            self._follow_ups.append(question.followed_up(reply, lesson))
        if not question.misses_shown and not finding.is_near:
            self._stage.questions.note_miss(question, reply)

    async def _try(self, reply: str, question: Question, stage: Stage) -> tuple[Texts, Finding]:
        """The reading or the part of the reply that does best."""
        if not code_blocks(reply):
            return stage.texts, Finding("no_code")
        wholes = await asyncio.to_thread(readings, reply, question.places)
        files = {place.path: place.file for place in question.places}
        tried = []
        for change in [*wholes, *parts_of(wholes[0], files.__getitem__)]:
            texts = stage.texts | change
            finding = await self._test(texts, stage)
            if finding.verdict in ("passed", "improved") or finding.gets_further:
                return texts, finding
            tried.append((texts, finding))
        return max(tried[: len(wholes)], key=lambda each: (each[1].is_near, each[1].verdict == "failed"))

    async def _test(self, texts: Texts, stage: Stage) -> Finding:
        """A change that mends some of the failures, or gets the shown test further, is built on."""
        if objection := self._screen.objection(texts, stage.texts):
            return Finding(*objection)
        run = await self._rehearsal.run(texts, stage.case.failure)
        finding = judge(run, stage.run, self._wanted, stage.case.failure, texts)
        if stage is self._stage and (finding.verdict == "improved" or finding.gets_further):
            await self._build_on(texts, run, stage if finding.gets_further else None)
        return finding

    async def _build_on(self, texts: Texts, run: SuiteRun, detour_from: Stage | None = None) -> bool:
        stage = await asyncio.to_thread(self._stages.after, texts, run, detour_from)
        if stage:
            self._move_to(stage)
        return stage is not None

    def _move_to(self, stage: Stage) -> None:
        self._stage = stage
        self._follow_ups.clear()
        self._screen.learn_values(f"{stage.case.test}\n{stage.case.message}")
