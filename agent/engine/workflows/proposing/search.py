"""Asks for candidates and tries them, until one passes or their budget is spent."""

import asyncio
import time
from collections import deque
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, replace

from agent.code.ranking.index import Index
from agent.code.ranking.pieces import File
from agent.code.ranking.suspects import Evidence, rank
from agent.core.outcome import SuiteRun
from agent.engine.runtime import Runtime
from agent.engine.workflows.proposing.judging import Finding, failing, judge
from agent.engine.workflows.proposing.mechanical import mechanical_candidates
from agent.engine.workflows.proposing.places import places_of
from agent.engine.workflows.proposing.questions import Question, Questions, clearest_case
from agent.engine.workflows.proposing.rehearsal import Rehearsal
from agent.engine.workflows.proposing.screening import Screen
from agent.engine.workflows.proposing.shrinking import parts_of, shrink, size
from agent.engine.workflows.proposing.splicing import Texts, code_blocks, diagnosis, splice
from agent.events import Candidate
from agent.models.base import Completion
from agent.tools.editing.differences import file_edit

Ask = Callable[[Question], Awaitable[Completion]]

# The share of a reply that may go to repeating the code. The rest is for the diagnosis and the correction.
_SHARE_FOR_CODE = 0.6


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
    questions: Questions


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
        if winner := await self._try_mechanical(stage):
            return winner
        with suppress(TimeoutError):
            async with asyncio.timeout(self._runtime.policy.candidate_seconds):
                await self._work_together()
        if not self._winners:
            return None
        smallest = min(self._winners, key=lambda winner: size(winner.texts, self.original))

        async def passes(texts: Texts) -> bool:
            target = stage.questions.case.failure
            return (
                judge(await self._rehearsal.run(texts, target), first, self._wanted, target).verdict
                == "passed"
            )

        return replace(smallest, texts=await shrink(smallest.texts, self.original, passes))

    def diff(self, texts: Texts) -> str:
        return "".join(file_edit(path, self.original(path).text, text).diff for path, text in texts.items())

    async def _try_mechanical(self, stage: _Stage) -> Winner | None:
        """Only a full pass counts: a blind change that mends some tests is more often luck than progress."""
        seconds = self._runtime.policy.mechanical_seconds
        if not seconds:
            return None
        self._runtime.show_progress("Trying mechanical candidates")
        deadline = time.monotonic() + seconds
        target = stage.questions.case.failure
        for number, (line, texts) in enumerate(
            mechanical_candidates(stage.questions.places, self._evidence), 1
        ):
            if time.monotonic() > deadline:
                break
            if objection := self._screen.objection(texts, {}):
                finding = Finding(*objection)
            else:
                finding = judge(await self._rehearsal.run(texts, target), stage.run, self._wanted, target)
            if finding.verdict == "improved":
                # The model may come to the same change for a reason.
                self._screen.forget(texts)
            self._record(Candidate(number, finding.verdict, line, finding.detail, "", self.diff(texts), True))
            if finding.verdict == "passed":
                return Winner(texts, f"A mechanical change to {line} makes the tests pass. No model read it.")
        return None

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
            elif stage is self._stage and not question.is_follow_up:
                self._learn(question, reply, finding)

    def _learn(self, question: Question, reply: str, finding: Finding) -> None:
        """A miss is shown only once, as a small model copies its mistakes for as long as it can see them."""
        if finding.lesson:
            self._follow_ups.append(
                question.followed_up(reply, self._runtime.recorder.redact(finding.lesson))
            )
        if not question.is_focused:
            self._stage.questions.note_miss(reply)

    async def _try(self, reply: str, question: Question, stage: _Stage) -> tuple[Texts, Finding]:
        if not code_blocks(reply):
            return stage.texts, Finding("no_code")
        whole = await asyncio.to_thread(splice, reply, question.places)
        finding = await self._test(stage.texts | whole, stage)
        if finding.verdict in ("failed", "unparsable", "refused"):
            files = {place.path: place.file for place in question.places}
            for part in parts_of(whole, files.__getitem__):
                of_part = await self._test(stage.texts | part, stage)
                if of_part.verdict in ("passed", "improved"):
                    return stage.texts | part, of_part
        return stage.texts | whole, finding

    async def _test(self, texts: Texts, stage: _Stage) -> Finding:
        """A change that mends some of the failures is built on from here on."""
        if objection := self._screen.objection(texts, stage.texts):
            return Finding(*objection)
        target = stage.questions.case.failure
        run = await self._rehearsal.run(texts, target)
        finding = judge(run, stage.run, self._wanted, target)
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
        # A change moves the lines that were executed a little, which matters little to whole definitions.
        suspects = rank(index, replace(self._evidence, failures=failures))
        longest = int(runtime.policy.max_completion_tokens_per_turn * _SHARE_FOR_CODE)
        code_tokens = runtime.policy.candidate_code_tokens
        places = places_of(suspects, paths, min(longest, code_tokens))
        if not places:
            return None
        case = clearest_case(index, failures)
        self._screen.learn_values(f"{case.test}\n{case.message}")
        questions = Questions(self._evidence.task, case, places, code_tokens, runtime.recorder.redact)
        return _Stage(texts, run, questions)
