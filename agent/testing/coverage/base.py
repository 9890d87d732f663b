"""What the recorders of all languages share."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from agent.core.outcome import Failure
from agent.testing.command import Step, steps

Executed = dict[str, set[int]]
"""The lines that one test ran, by file."""

_PREPARATIONS = ("cd", "export", "source", ".", "set")


@dataclass(frozen=True)
class Wanted:
    """What is to be recorded, beside a sample of the other tests."""

    failures: Sequence[Failure] = ()
    similar: Sequence[str] = ()
    """Python tests that pass, as `Class.method` or `function`."""
    example: str = ""
    """Python source."""
    is_thorough: bool = False
    """Record many more tests, as far as the time allows and the runner can do that in one process."""


@dataclass(frozen=True)
class Coverage:
    """What each of the wanted tests, each of some passing tests, and the example executed."""

    wanted: list[Executed] = field(default_factory=list)
    others: list[Executed] = field(default_factory=list)
    example: Executed = field(default_factory=dict)
    names: list[str] = field(default_factory=list)
    """Of the wanted tests, in the same order. Not every recorder knows them."""


@dataclass(frozen=True)
class Job:
    """What a recorder is to measure."""

    root: Path
    command: str
    """The test command, without the steps that neither prepare the shell nor run the tests."""
    wanted: Wanted
    files: Sequence[str]
    """The repository's files."""
    folder: Path
    """Empty and temporary, outside the repository."""
    seconds: float


def running_step(command: str) -> Step | None:
    """The one step that runs the tests, if it is clear which that is."""
    found = [step for step in steps(command) if step.words[0].value not in _PREPARATIONS]
    runners = [step for step in found if step.runs_tests()] or found
    return runners[0] if len(runners) == 1 and "<<" not in command else None


def tests_only(command: str) -> str | None:
    """The command less its builds, linters, pipes and redirections, which must not run a second time."""
    runner = running_step(command)
    if runner is None:
        return None
    earlier = steps(command)[: steps(command).index(runner)]
    kept = [step for step in earlier if step.words[0].value in _PREPARATIONS]
    return " && ".join(" ".join(word.text for word in step.words) for step in [*kept, runner])


def nearest_passing(tests: Sequence[str], failing: set[str], most: int) -> list[str]:
    """The tests that stand closest to a failing one, since those resemble it most."""
    places = [at for at, name in enumerate(tests) if name in failing] or [0]
    passing = [at for at, name in enumerate(tests) if name not in failing]
    passing.sort(key=lambda at: min(abs(at - place) for place in places))
    return [tests[at] for at in passing[:most]]
