"""Follows a test command into the scripts that it starts."""

import re
from dataclasses import dataclass, field
from pathlib import Path, PurePath

from agent.testing.command import PACKAGE_MANAGERS, Step, steps
from agent.testing.detect import makefile, package_script
from agent.testing.proof.embedded import test_part

_INTERPRETER = re.compile(r"(?:python|pypy|node|ruby|perl|php|sh|bash|zsh|dash|source|\.)[\d.]*")
_COUNTING_RUNNERS = {"pytest", "unittest", "django", "node", "jest", "vitest", "mocha", "ava", "go", "cargo"}
_HIDES_OUTPUT = re.compile(r"(?<![2=-])>(?!&)|\$\(\w+ |\bchronic\b|\| *grep|reporter[= ]dot")
_DEEPEST = 3
_LARGEST_SCRIPT = 100_000


@dataclass
class Launch:
    """Everything that a test command is seen to start."""

    files: list[str] = field(default_factory=list)
    """Scripts in the repository."""
    runners: list[str] = field(default_factory=list)
    """Runners that always count their tests, or can be made to."""
    texts: list[str] = field(default_factory=list)
    """The command itself, and each script."""

    @property
    def may_hide_output(self) -> bool:
        return any(_HIDES_OUTPUT.search(text) for text in self.texts)


def follow(command: str, root: Path) -> Launch:
    launch = Launch()
    _follow(command, root, PurePath(), launch, _DEEPEST)
    return launch


def starts_a_runner(script: str) -> bool:
    return any(step.runs_tests() for step in steps(script))


def _follow(text: str, root: Path, folder: PurePath, launch: Launch, depth: int) -> None:
    launch.texts.append(text)
    for step in steps(text):
        if step.program == "cd" and len(step.words) == 2 and (root / folder / step.values[1]).is_dir():
            folder = folder / step.values[1]
        runner = step.runner()
        inner = ""
        if runner is None:
            inner = _script_file(step, root, folder, launch)
        elif runner.name in _COUNTING_RUNNERS and "nextest" not in step.values:
            launch.runners.append(runner.name)
        elif runner.name in PACKAGE_MANAGERS:
            names = step.values[runner.first_argument :]
            inner = "\n".join(package_script(root / folder, name) for name in names)
        elif runner.name == "make":
            inner = re.sub(r"\n\t[@-]*", "\n", test_part("Makefile", makefile(root / folder)))
        if inner and depth:
            _follow(inner, root, folder, launch, depth - 1)


def _script_file(step: Step, root: Path, folder: PurePath, launch: Launch) -> str:
    """Notes the file that the step runs, and returns its text if it is a shell script."""
    words = [value for value in step.values if not re.match(r"\w+=|-", value)]
    if len(words) > 1 and _INTERPRETER.fullmatch(step.program or "."):
        words = words[1:]
    try:
        path = (root / folder / words[0]).resolve()
        if not path.is_relative_to(root) or path.stat().st_size > _LARGEST_SCRIPT or not path.is_file():
            return ""
        text = path.read_text("utf-8", errors="replace")
    except (IndexError, OSError, ValueError):
        return ""
    launch.files.append(path.relative_to(root).as_posix())
    return text if path.suffix in (".sh", ".bash") or re.match(r"#!.*sh\b", text) else ""
