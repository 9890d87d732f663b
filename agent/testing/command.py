"""Finds the runner in a test command, which is a line of shell."""

import re
import shlex
from dataclasses import dataclass
from pathlib import PurePath

_TOKEN = re.compile(
    r"""(?P<comment>\#[^\n]*)
    |(?P<redirect>(?:\d*|&)[<>]+[&|]?[ \t]*(?:[^\s'"\\;&|()<>]|\\.|'[^']*'|"(?:[^"\\]|\\.)*")*+)
    |(?P<operator>&&|\|\||[;&|()\n])
    |(?:\$\([^()]*\)|`[^`]*`|[^\s'"\\;&|()<>]|\\.|'[^']*'|"(?:[^"\\]|\\.)*")++""",
    re.VERBOSE | re.DOTALL,
)
_ASSIGNMENT = re.compile(r"\w+=")
_PYTHON = re.compile(r"(?:python|pypy)[\d.]*|coverage")
_WRAPPERS = {"env", "time", "timeout", "nice", "exec", "xvfb-run",
             "npx", "bunx", "uv", "uvx", "poetry", "pipenv", "pdm", "hatch", "conda", "pixi"}  # fmt: skip
_ALIASES = {"py.test": "pytest", "mvnw": "mvn", "gradlew": "gradle", "gmake": "make"}
_RUNNERS = {
    "pytest",
    "jest",
    "vitest",
    "mocha",
    "npm",
    "pnpm",
    "yarn",
    "mvn",
    "gradle",
    "make",
    "ctest",
    "tox",
}
_SUBCOMMANDS = {"go": {"test"}, "cargo": {"test", "nextest"}, "node": {"--test"}}
_NEEDS_TEST_TARGET = {"npm", "pnpm", "yarn", "make", "mvn", "gradle"}
_FAIL_FAST = re.compile(r"--?fail-?fast|--bail|--stop-on-failure|skipAfterFailureCount|unittest.* -[vbcq]*f")


@dataclass(frozen=True)
class Word:
    text: str
    start: int
    end: int

    @property
    def value(self) -> str:
        try:
            return "".join(shlex.split(self.text))
        except ValueError:
            return self.text


@dataclass(frozen=True)
class Step:
    """A simple command, without its redirections."""

    words: tuple[Word, ...]
    followed_by: str

    def runner(self) -> tuple[str, int] | None:
        """The runner's name, and the index of its first argument."""
        values = [word.value for word in self.words]
        names = [_ALIASES.get(PurePath(value).name, PurePath(value).name) for value in values]
        first = next((at for at, value in enumerate(values) if not _ASSIGNMENT.match(value)), len(values))
        for at, name in enumerate(names[first:], first):
            rest = values[at + 1 :]
            if _PYTHON.fullmatch(name) and "-m" in rest[:-1]:
                module = at + rest.index("-m") + 2
                if values[module] in ("pytest", "unittest", "tox"):
                    return values[module], module + 1
            if (name in _RUNNERS and values[at - 1] != "--with") or _SUBCOMMANDS.get(name, set()) & set(rest):
                return name, at + 1
            if names[first] not in _WRAPPERS and not (
                at == first and _PYTHON.fullmatch(name) and "coverage" in rest
            ):
                break
        return None

    def runs_tests(self) -> bool:
        """Unlike `npm ci` and `make build`."""
        if (runner := self.runner()) is None:
            return False
        targets = (word.value for word in self.words[runner[1] :])
        return runner[0] not in _NEEDS_TEST_TARGET or any(re.search("test|check|verify", t) for t in targets)


def steps(command: str) -> list[Step]:
    found, words = [], []
    for token in _TOKEN.finditer(command):
        if token.lastgroup is None and token[0] != "\\\n":
            words.append(Word(token[0], *token.span()))
        elif token.lastgroup == "operator" and words:
            found.append(Step(tuple(words), token[0]))
            words = []
    return [*found, Step(tuple(words), "")] if words else found


def stops_at_first_failure(command: str) -> bool:
    """Whether a failure keeps other checks from running, in a way that the output does not show."""
    return bool(_FAIL_FAST.search(command)) or any(
        step.followed_by == "&&" and step.runs_tests() for step in steps(command)
    )
