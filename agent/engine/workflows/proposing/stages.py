"""The changes that a search builds on, each with what is to be asked and tried next."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from agent.code.ranking.index import Index
from agent.code.ranking.pieces import File
from agent.code.ranking.suspects import Evidence
from agent.core.outcome import Location, SuiteRun
from agent.engine.runtime import Runtime
from agent.engine.workflows.proposing.cases import Case
from agent.engine.workflows.proposing.leads import Leads, after_change
from agent.engine.workflows.proposing.mechanical import mechanical_candidates
from agent.engine.workflows.proposing.places import Place, places_of
from agent.engine.workflows.proposing.questions import Questions
from agent.engine.workflows.proposing.splicing import Texts
from agent.tools.editing.differences import changed_runs

# The share of a reply that may go to repeating the code. The rest is for the diagnosis and the correction.
_SHARE_FOR_CODE = 0.6
_PLACES_ASKED_ABOUT = 8
_QUESTIONS_ON_A_DETOUR = 6


@dataclass(frozen=True)
class Stage:
    """A change, which is none at first, and the questions about what still fails with it."""

    texts: Texts
    run: SuiteRun
    case: Case
    questions: Questions
    mechanical: Iterator[tuple[str, Texts]]
    """The mechanical candidates that are still to be tried."""
    way_back: "Stage | None" = None
    """Only a detour has one. That is a change which mends no test yet, but gets one further."""

    @property
    def is_spent(self) -> bool:
        return self.way_back is not None and self.questions.count >= _QUESTIONS_ON_A_DETOUR


class _ChangedIndex(Index):
    """The repository as it would be with a change."""

    changed: dict[str, File]

    def file(self, name: str) -> File:
        return self.changed.get(name) or super().file(name)


class Stages:
    """Makes the stages of one search."""

    def __init__(self, runtime: Runtime, evidence: Evidence, original: Callable[[str], File]):
        self._runtime = runtime
        self._evidence = evidence
        self._original = original

    def after(self, texts: Texts, run: SuiteRun, detour_from: Stage | None = None) -> Stage | None:
        """None if no code is under suspicion. A detour stays with its test, and with the new code."""
        policy = self._runtime.policy
        paths = self._runtime.workspace.paths
        about = [detour_from.case.failure] if detour_from else self._evidence.failures
        names = {failure.name for failure in about}
        failures = tuple(failure for failure in run.failures if failure.name in names)
        index = _ChangedIndex(paths, self._evidence.task, failures)
        index.changed = {path: File(path, text) for path, text in texts.items()}
        way_back = detour_from and (detour_from.way_back or detour_from)
        written = self._written_since(way_back, index) if way_back else []
        leads = Leads(index, after_change(self._evidence, failures, index.changed, self._original), written)
        longest = int(policy.max_completion_tokens_per_turn * _SHARE_FOR_CODE)
        places = places_of(leads.suspects, paths, min(longest, policy.candidate_code_tokens))
        places = _holding(places, written) or places
        if not places:
            return None
        questions = Questions(
            self._evidence.task,
            leads,
            places[:_PLACES_ASKED_ABOUT],
            policy.candidate_code_tokens,
            self._runtime.recorder.redact,
        )
        return Stage(texts, run, leads.case, questions, mechanical_candidates(places, leads), way_back)

    def _written_since(self, stage: Stage, index: _ChangedIndex) -> list[Location]:
        written = []
        for path, file in index.changed.items():
            before = File(path, stage.texts[path]) if path in stage.texts else self._original(path)
            for run in changed_runs(before.lines, file.lines):
                written += [Location(path, at + 1) for at in range(run.new_start, run.new_end)]
        return written


def _holding(places: list[Place], lines: list[Location]) -> list[Place]:
    return [
        place for place in places if any(at.path == place.path and at.line in place.lines for at in lines)
    ]
