"""Asks for candidates and tries them, until one passes or their budget is spent."""

import asyncio
import time
from collections import deque
from collections.abc import Awaitable, Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace

from agent.code.ranking.index import Index
from agent.code.ranking.pieces import File
from agent.code.ranking.suspects import Evidence
from agent.core.outcome import Failure, SuiteRun
from agent.engine.runtime import Runtime
from agent.engine.workflows.proposing.corrections import readings
from agent.engine.workflows.proposing.judging import Finding, failing, judge
from agent.engine.workflows.proposing.leads import Leads, after_change
from agent.engine.workflows.proposing.mechanical import mechanical_candidates
from agent.engine.workflows.proposing.places import places_of
from agent.engine.workflows.proposing.questions import Question, Questions
from agent.engine.workflows.proposing.rehearsal import Rehearsal
from agent.engine.workflows.proposing.screening import Screen
from agent.engine.workflows.proposing.shrinking import parts_of, shrink, size
from agent.engine.workflows.proposing.splicing import Texts, code_blocks, diagnosis
from agent.events import Candidate
from agent.models.base import Completion
from agent.tools.editing.differences import file_edit

Ask = Callable[[Question], Awaitable[Completion]]

# The share of a reply that may go to repeating the code. The rest is for the diagnosis and the correction.
_SHARE_FOR_CODE = 0.6
_PLACES_ASKED_ABOUT = 8
_CANDIDATES_BETWEEN_MECHANICAL_ROUNDS = 8
_MOST_MISSES_SHOWN = 2


@dataclass(frozen=True)
class Winner:
    """A change with which the tests pass."""

    texts: Texts
    diagnosis: str


@dataclass(frozen=True)
class _Stage:
    """The best change so far, which is none at first, and the questions about what still fails with it."""

    texts: Texts
    run: SuiteRun
    target: Failure
    """The failure that the questions show."""
    questions: Questions
    mechanical: Iterator[tuple[str, Texts]]
    """The mechanical candidates that are still to be tried."""


class _ChangedIndex(Index):
    """The repository as it would be with a change."""

    changed: dict[str, File]

    def file(self, name: str) -> File:
        return self.changed.get(name) or super().file(name)


class Search:
    """One search for a fix. It changes no file of the user's."""

    def __init__(self, runtime: Runtime, evidence: Evidence, rehearsal: Rehearsal, ask: Ask):
        self.original = Index(runtime.workspace.paths, evidence.task).file
        """A file as it was before any candidate."""
        self._runtime = runtime
        self._evidence = evidence
        self._rehearsal = rehearsal
        self._ask = ask
        self._wanted = {failure.name for failure in evidence.failures}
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
        stage = await asyncio.to_thread(self._stage_for, {}, first)
        if stage is None:
            return None
        self._stage = stage
        await self._try_mechanical()
        with suppress(TimeoutError):
            async with asyncio.timeout(self._runtime.policy.candidate_seconds):
                await self._work_together()
        if not self._winners:
            return None
        smallest = min(self._winners, key=lambda winner: size(winner.texts, self.original))

        async def passes(texts: Texts) -> bool:
            run = await self._rehearsal.run(texts, stage.target)
            return judge(run, first, self._wanted, stage.target).verdict == "passed"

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
                run = await self._rehearsal.run(texts, stage.target)
                finding = judge(run, stage.run, self._wanted, stage.target)
            if finding.verdict == "improved":
                # The model may come to the same change for a reason.
                self._screen.forget(texts)
            self._mechanical_tried += 1
            number = self._mechanical_tried
            self._record(Candidate(number, finding.verdict, line, finding.detail, "", self.diff(texts), True))
            if finding.verdict == "passed":
                account = f"A mechanical change to {line} makes the tests pass. No model read it."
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
        is_worth_showing = finding.is_closer or is_first_rewrite
        if finding.lesson and is_worth_showing and question.misses_shown < _MOST_MISSES_SHOWN:
            lesson = self._runtime.recorder.redact(finding.lesson)
            self._follow_ups.append(question.followed_up(reply, lesson))
        if not question.misses_shown and not finding.is_closer:
            self._stage.questions.note_miss(question, reply)

    async def _try(self, reply: str, question: Question, stage: _Stage) -> tuple[Texts, Finding]:
        """The reading or the part of the reply that does best."""
        if not code_blocks(reply):
            return stage.texts, Finding("no_code")
        wholes = await asyncio.to_thread(readings, reply, question.places)
        files = {place.path: place.file for place in question.places}
        tried = []
        for change in [*wholes, *parts_of(wholes[0], files.__getitem__)]:
            texts = stage.texts | change
            finding = await self._test(texts, stage)
            if finding.verdict in ("passed", "improved"):
                return texts, finding
            tried.append((texts, finding))
        return max(tried[: len(wholes)], key=lambda each: (each[1].is_closer, each[1].verdict == "failed"))

    async def _test(self, texts: Texts, stage: _Stage) -> Finding:
        """A change that mends some of the failures is built on from here on."""
        if objection := self._screen.objection(texts, stage.texts):
            return Finding(*objection)
        run = await self._rehearsal.run(texts, stage.target)
        finding = judge(run, stage.run, self._wanted, stage.target)
        if finding.verdict == "improved" and stage is self._stage:
            following = await asyncio.to_thread(self._stage_for, texts, run)
            self._stage = following or stage
            self._follow_ups.clear()
        return finding

    def _stage_for(self, texts: Texts, run: SuiteRun) -> _Stage | None:
        """None if no code is under suspicion."""
        runtime = self._runtime
        paths = runtime.workspace.paths
        failures = tuple(failure for failure in run.failures if failure.name in self._wanted)
        index = _ChangedIndex(paths, self._evidence.task, failures)
        index.changed = {path: File(path, text) for path, text in texts.items()}
        leads = Leads(index, after_change(self._evidence, failures, index.changed, self.original))
        longest = int(runtime.policy.max_completion_tokens_per_turn * _SHARE_FOR_CODE)
        code_tokens = runtime.policy.candidate_code_tokens
        places = places_of(leads.suspects, paths, min(longest, code_tokens))
        if not places:
            return None
        self._screen.learn_values(f"{leads.case.test}\n{leads.case.message}")
        asked_about = places[:_PLACES_ASKED_ABOUT]
        questions = Questions(self._evidence.task, leads, asked_about, code_tokens, runtime.recorder.redact)
        return _Stage(texts, run, leads.case.failure, questions, mechanical_candidates(places, leads))
