"""Finds the runner in a test command, which is a line of shell."""

import re
import shlex
from dataclasses import dataclass
from pathlib import PurePath
from typing import NamedTuple

_TOKEN = re.compile(
    r"""(?P<comment>\#[^\n]*)
    |(?P<redirect>(?:\d*|&)[<>]+[&|]?[ \t]*(?:[^\s'"\\;&|()<>]|\\.|'[^']*'|"(?:[^"\\]|\\.)*")*+)
    |(?P<operator>&&|\|\||\|&|[;&|()\n])
    |(?:\$\([^()]*\)|`[^`]*`|[^\s'"\\;&|()<>]|\\.|'[^']*'|"(?:[^"\\]|\\.)*")++""",
    re.VERBOSE | re.DOTALL,
)
_ASSIGNMENT = re.compile(r"\w+=")
_PYTHON = re.compile(r"(?:python|pypy)[\d.]*|coverage")
_PYTHON_MODULES = ("pytest", "unittest", "tox")
_WRAPPERS = {
    *("env", "cross-env", "time", "timeout", "nice", "exec", "xvfb-run", "npx", "bunx", "nyc", "c8"),
    *("uv", "uvx", "poetry", "pipenv", "pdm", "hatch", "conda", "pixi"),
}
_ALIASES = {"py.test": "pytest", "mvnw": "mvn", "gradlew": "gradle", "gmake": "make"}
PACKAGE_MANAGERS = ("npm", "pnpm", "yarn")
PIPES = ("|", "|&")
_NEEDS_TEST_TARGET = {*PACKAGE_MANAGERS, "make", "mvn", "gradle"}
_RUNNERS = {*_NEEDS_TEST_TARGET, "pytest", "jest", "vitest", "mocha", "ava", "ctest", "tox"}
_SUBCOMMANDS = {
    "go": {"test"},
    "cargo": {"test", "nextest"},
    "node": {"--test"},
    "react-scripts": {"test"},
    "craco": {"test"},
    "ng": {"test"},
    "karma": {"start"},
}
_FAIL_FAST = re.compile(r"--?fail-?fast|--bail|--stop-on-failure|skipAfterFailureCount|unittest.* -[vbcq]*f")
_UPDATES_EXPECTATIONS = re.compile(r"-u$|--?(?:[\w-]*(?:update|regen)|inline-snapshot|bless|accept)")


@dataclass(frozen=True)
class Word:
    """A word of a command as it was written, with its place in the line."""

    text: str
    start: int
    end: int

    @property
    def value(self) -> str:
        """Without its quotes."""
        try:
            return "".join(shlex.split(self.text))
        except ValueError:
            return self.text


class Runner(NamedTuple):
    """The test runner that a step starts."""

    name: str
    first_argument: int
    """An index into the step's words."""


@dataclass(frozen=True)
class Step:
    """A simple command, without its redirections."""

    words: tuple[Word, ...]
    followed_by: str
    """The operator after it, such as "&&". Empty at the end of the line."""

    @property
    def values(self) -> list[str]:
        return [word.value for word in self.words]

    @property
    def program(self) -> str:
        """The name of what it starts, past any assignments to variables."""
        values = (value for value in self.values if not _ASSIGNMENT.match(value))
        return PurePath(next(values, "")).name

    def runner(self) -> Runner | None:
        values = self.values
        # `python -m coverage run -m pytest` wraps a runner, as `uv run pytest` does.
        is_wrapper = self.program in _WRAPPERS or (_PYTHON.fullmatch(self.program) and "coverage" in values)
        for at, value in enumerate(values):
            if _ASSIGNMENT.match(value):
                continue
            if found := _runner_at(values, at):
                return found
            if not is_wrapper:
                break
        return None

    def runs_tests(self) -> bool:
        """Unlike `npm ci` and `make build`."""
        runner = self.runner()
        if runner is None:
            return False
        if runner.name not in _NEEDS_TEST_TARGET:
            return True
        return any(re.search("test|check|verify", value) for value in self.values[runner.first_argument :])


def steps(command: str) -> list[Step]:
    found = []
    words = []
    for token in _TOKEN.finditer(command):
        if token.lastgroup is None and token[0] != "\\\n":
            words.append(Word(token[0], *token.span()))
        elif token.lastgroup == "operator" and words:
            found.append(Step(tuple(words), token[0]))
            words = []
    if words:
        found.append(Step(tuple(words), ""))
    return found


def stops_at_first_failure(command: str) -> bool:
    """Whether a failure keeps other checks from running, in a way that the output does not show."""
    if _FAIL_FAST.search(command):
        return True
    return any(step.followed_by == "&&" and step.runs_tests() for step in steps(command))


def updates_expectations(command: str) -> bool:
    """Whether it tells the runner to rewrite its snapshots or golden files."""
    return any(_UPDATES_EXPECTATIONS.match(value) for step in steps(command) for value in step.values)


def is_piped(command: str) -> bool:
    return any(step.followed_by in PIPES for step in steps(command))


def only_last_run_counts(command: str) -> bool:
    """Whether failures earlier in the output may be harmless: a first try, or a run inside a test."""
    found = steps(command)
    runners = [step for step in found if step.runs_tests()]
    if len(runners) == 1:
        return runners[0] == found[-1] and found[-1].program not in _NEEDS_TEST_TARGET
    return len(runners) > 1 and all(step.followed_by == "||" for step in runners[:-1])


def _runner_at(values: list[str], at: int) -> Runner | None:
    name = PurePath(values[at]).name
    name = _ALIASES.get(name, name)
    rest = values[at + 1 :]
    if _PYTHON.fullmatch(name) and "-m" in rest[:-1]:
        module = at + rest.index("-m") + 2
        if values[module] in _PYTHON_MODULES:
            return Runner(values[module], module + 1)
    script = at + 1 if _PYTHON.fullmatch(name) and rest else at
    if PurePath(values[script]).name == "manage.py" and values[script + 1 : script + 2] == ["test"]:
        return Runner("django", script + 2)
    if name in _RUNNERS and values[at - 1] != "--with":
        return Runner(name, at + 1)
    if _SUBCOMMANDS.get(name, set()) & set(rest):
        return Runner(name, at + 1)
    return None
