"""What points at the fault behind one failing test: the case, and the likeliest places and lines."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from agent.code.ranking.index import Index
from agent.code.ranking.pieces import File
from agent.code.ranking.suspects import Evidence, Executed, Suspect, rank, suspicion_of_lines
from agent.core.outcome import Failure, Location
from agent.engine.workflows.proposing.cases import clearest_case
from agent.engine.workflows.proposing.places import Place
from agent.engine.workflows.proposing.statements import guard_of_error
from agent.tools.editing.differences import changed_runs, kept_items

# A line that is not seen to run, such as a signature or a constant, may still hold the fault.
_UNSEEN_LINE = 0.5
_RAISING_OR_NEW_LINE = 4.0
_CALLING_LINE = 2.5


class Leads:
    """Failures may have several causes, so only code that the chosen case executes is suspected."""

    def __init__(self, index: Index, evidence: Evidence, written: Sequence[Location] = ()):
        """`written` are the lines of a change that is itself under suspicion."""
        recorded = tuple(failure for failure in evidence.failures if _run_of(failure, evidence))
        self.case = clearest_case(index, recorded or evidence.failures)
        evidence = _narrowed(evidence, self.case.failure)
        self._suspicion = suspicion_of_lines(evidence)
        frames = index.frames(self.case.failure)
        self._emphasis = dict.fromkeys(frames, _CALLING_LINE)
        self._emphasis |= dict.fromkeys([*frames[-1:], *written], _RAISING_OR_NEW_LINE)
        self._guard = [
            Location(frame.path, line)
            for frame in frames[-1:]
            for line in guard_of_error(index.file(frame.path), frame.line)
        ]
        self.suspects: list[Suspect] = rank(index, evidence)

    def weights_of_lines(self, place: Place) -> dict[int, float]:
        """Lines of a function that the case is known to skip are left out."""
        suspicion = self._suspicion.get(place.path, {})
        executed = {line: suspicion[line] for line in place.lines if line in suspicion}
        weights: dict[int, float] = dict.fromkeys(place.lines, 1)
        if executed:
            signature = place.file.signature(place.definition) if place.definition else place.lines
            weights = {line: _UNSEEN_LINE for line in signature if line in place.lines}
            highest = max(executed.values())
            weights |= {line: (value / highest) ** 2 for line, value in executed.items()}
        # Passing tests run the condition too, which would clear it and leave all the blame to the error.
        guard = [at.line for at in self._guard if at.path == place.path and at.line in place.lines]
        weights |= dict.fromkeys(guard, _RAISING_OR_NEW_LINE)
        return {
            line: weight * self._emphasis.get(Location(place.path, line), 1)
            for line, weight in weights.items()
        }


def after_change(
    evidence: Evidence,
    failures: tuple[Failure, ...],
    changed: Mapping[str, File],
    original: Callable[[str], File],
) -> Evidence:
    """The evidence on the `failures` that a change leaves, with the line numbers of the changed files."""
    # For each file, the old line that each new line stands for.
    origins = {path: _origins(original(path), file) for path, file in changed.items()}

    def moved(run: Executed) -> Executed:
        lines = dict(run)
        for path in origins.keys() & run.keys():
            lines[path] = {new for new, old in origins[path].items() if old in run[path]}
        return lines

    left = replace(evidence, failures=failures, passing=[moved(run) for run in evidence.passing])
    if not evidence.failing_names:
        return replace(left, failing=[moved(run) for run in evidence.failing])
    runs = {
        name: moved(run)
        for name, run in zip(evidence.failing_names, evidence.failing, strict=True)
        if any(_is_named(failure, name) for failure in failures)
    }
    return replace(left, failing=list(runs.values()), failing_names=list(runs))


def _origins(old: File, new: File) -> dict[int, int]:
    """A new line is taken to run if the first line that it replaced ran, or the one that it stands before."""
    origins = kept_items(old.lines, new.lines)
    for run in changed_runs(old.lines, new.lines):
        origins |= dict.fromkeys(range(run.new_start, run.new_end), run.old_start)
    return {now + 1: before + 1 for now, before in origins.items()}


def _narrowed(evidence: Evidence, failure: Failure) -> Evidence:
    """Other failures still tell which of this one's lines are likelier."""
    own = _run_of(failure, evidence)
    failures = (failure, *(other for other in evidence.failures if other != failure))
    if not own:
        return replace(evidence, failures=failures)
    shared = [
        {path: lines for path in run if (lines := set(run[path]).intersection(own.get(path, ())))}
        for run in evidence.failing
    ]
    return replace(evidence, failures=failures, failing=shared)


def _run_of(failure: Failure, evidence: Evidence) -> Executed | None:
    named = zip(evidence.failing_names, evidence.failing, strict=False)
    return next((run for name, run in named if _is_named(failure, name)), None)


def _is_named(failure: Failure, name: str) -> bool:
    """A runner puts the parameters of a subtest after the name."""
    return failure.name == name or failure.name.startswith(f"{name} ")
