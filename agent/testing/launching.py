"""The line of shell that is really started for a test command.

It differs from the user's in three ways. A runner that would watch for changes runs once. A pipe does not
swallow the runner's exit code. And for a roll call, the runner names each test.
"""

import re
import shlex
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from agent.testing.command import PACKAGE_MANAGERS, PIPES, Step, steps
from agent.testing.detect import package_script

_WATCH_FLAG = re.compile(r"--watch(?:All)?(?:=true)?|--looponfail")
_QUIET_FLAG = re.compile(r"-q+|--quiet|--silent|--test-reporter=.*")
# These read to the end of their input. One that stops sooner, such as head, would fail a runner that passed.
_PASS_THROUGH = {"tail", "tee", "cat", "ts", "sort", "uniq", "cut", "tr", "grep", "sed", "awk", "tap-spec"}
_STOPS_READING = re.compile(r"-[a-zA-Z]*[qm]\w*|\d+q|.*\bexit\b.*")
_ONLY_SETS_EXIT_CODE = {"true", ":", "exit", "echo"}
_MAX_SCRIPT_DEPTH = 4
# These reach a runner behind make or a script too.
_NAMING_VARIABLES = 'export PYTEST_ADDOPTS="${PYTEST_ADDOPTS-} -vvv -rpfE" GOFLAGS="${GOFLAGS-} -v"'
_NAMING_OPTIONS = {
    "pytest": ("--verbosity=1", "-rpfE"),
    "unittest": ("-v",),
    "django": ("--verbosity=2",),
    "jest": ("--verbose",),
    "vitest": ("--reporter=verbose",),
}


@dataclass(frozen=True)
class _Change:
    """What to do to a runner's arguments."""

    remove: tuple[str, ...] = ()
    add: tuple[str, ...] = ()
    add_is_enough: bool = False
    """The added arguments override the others, so they can be passed to a script that is left as it is."""


_Rule = Callable[[str, list[str]], _Change | None]


def run_once(command: str, root: Path) -> str:
    line = _rewrite(command, root, _stop_watching)
    if line != command or _may_hide_watcher(command, root):
        line = f"export CI=true; {line}"
    if _hides_exit_code(command) and shutil.which("bash"):
        line = f"set -o pipefail; {line}"
    return line


def naming_each_test(command: str, root: Path) -> str:
    """The same tests, with nothing between the runner and us, and a line for each test."""
    line = _rewrite(_without_output_filters(command), root, _name_tests)
    return f"{_NAMING_VARIABLES}; {run_once(line, root)}"


def _may_hide_watcher(command: str, root: Path) -> bool:
    """Whether a Node project's runner is out of sight, as in a workspace's own script or behind make."""
    seen: set[str] = set()
    _rewrite(command, root, lambda runner, _: seen.add(runner))
    return seen <= {"make"} and (root / "package.json").is_file()


def _stop_watching(runner: str, arguments: list[str]) -> _Change | None:
    watching = tuple(word for word in arguments if _WATCH_FLAG.fullmatch(word))
    if runner == "vitest":
        if "--run" in arguments or ("run" in arguments and not watching):
            return None
        return _Change(watching, ("--run",), add_is_enough=True)
    if runner in ("react-scripts", "craco") and "--watchAll=false" not in arguments:
        return _Change(watching, ("--watchAll=false",), add_is_enough=True)
    if runner == "ng" and not {"--watch=false", "--no-watch"} & set(arguments):
        return _Change(watching, ("--watch=false",), add_is_enough=True)
    if runner == "karma" and "--single-run" not in arguments:
        return _Change((), ("--single-run",), add_is_enough=True)
    if runner in ("mocha", "ava") and "-w" in arguments:
        watching += ("-w",)
    if not watching:
        return None
    if runner == "jest":
        switched_off = tuple(f"{flag.removesuffix('=true')}=false" for flag in watching)
        return _Change(watching, switched_off, add_is_enough=True)
    return _Change(watching)


def _name_tests(runner: str, arguments: list[str]) -> _Change | None:
    if runner in _NAMING_OPTIONS:
        return _Change(add=_NAMING_OPTIONS[runner], add_is_enough=True)
    quiet = tuple(word for word in arguments if _QUIET_FLAG.fullmatch(word))
    return _Change(quiet) if quiet and runner in ("cargo", "node") else None


def _rewrite(command: str, folder: Path, rule: _Rule, depth: int = 0) -> str:
    pieces = []
    position = 0
    for step in steps(command):
        if step.program == "cd" and len(step.words) == 2:
            folder = folder / step.values[1]
        rewritten = _rewrite_step(command, step, folder, rule, depth)
        if rewritten is not None:
            pieces += [command[position : step.words[0].start], rewritten]
            position = step.words[-1].end
    return "".join([*pieces, command[position:]])


def _rewrite_step(command: str, step: Step, folder: Path, rule: _Rule, depth: int) -> str | None:
    """The text from its first word to its last, or None if it is to stay as it is."""
    runner = step.runner()
    if runner is None:
        return None
    arguments = step.values[runner.first_argument :]
    text = command[step.words[0].start : step.words[-1].end]
    if runner.name in PACKAGE_MANAGERS:
        return _rewrite_script(text, step, folder, rule, depth) if depth < _MAX_SCRIPT_DEPTH else None
    change = rule(runner.name, arguments)
    if change is None:
        return None
    offset = step.words[0].start
    for word in reversed(step.words[runner.first_argument :]):
        if word.value in change.remove:
            text = text[: word.start - offset].rstrip() + text[word.end - offset :]
    return " ".join([text, *change.add])


def _rewrite_script(text: str, step: Step, folder: Path, rule: _Rule, depth: int) -> str | None:
    """For a step such as `npm test`. Its script cannot be edited, so it is given options or spelt out."""
    runner = step.runner()
    assert runner
    arguments = step.values[runner.first_argument :]
    name = next((word for word in arguments if word != "run" and not word.startswith("-")), "")
    script = package_script(folder, name)
    extra = [word for word in arguments[arguments.index(name) + 1 :] if word != "--"] if script else []
    whole = " ".join([script, *map(shlex.quote, extra)])
    rewritten = _rewrite(whole, folder, rule, depth + 1)
    if rewritten == whole:
        return None
    script_steps = steps(whole)
    inner = script_steps[-1].runner()
    change = rule(inner.name, script_steps[-1].values[inner.first_argument :]) if inner else None
    rest_is_unchanged = rewritten.startswith(whole[: script_steps[-1].words[0].start])
    if change and change.add_is_enough and rest_is_unchanged:
        dashes = ["--"] if runner.name == "npm" and "--" not in arguments else []
        return " ".join([text, *dashes, *change.add])
    scripts = (package_script(folder, f"pre{name}"), rewritten, package_script(folder, f"post{name}"))
    line = " && ".join(f"({each})" for each in scripts if each)
    before_manager = [word.text for word in step.words[: runner.first_argument - 1]]
    return " ".join([*before_manager, 'env PATH="$PWD/node_modules/.bin:$PATH" sh -c', shlex.quote(line)])


def _hides_exit_code(command: str) -> bool:
    """Whether it has pipes, and each only passes output on."""
    readers = [after for before, after in pairwise(steps(command)) if before.followed_by in PIPES]
    return bool(readers) and all(_reads_everything(step) for step in readers)


def _reads_everything(step: Step) -> bool:
    stops = any(_STOPS_READING.fullmatch(value) for value in step.values[1:])
    return step.program in _PASS_THROUGH and not stops


def _without_output_filters(command: str) -> str:
    """Where the command ends with one runner's pipeline, drops the runner's redirections and the pipes."""
    found = steps(command)
    runners = [step for step in found if step.runs_tests()]
    if len(runners) != 1 or "(" in command or "<" in command:
        return command
    from_runner = found[found.index(runners[0]) :]
    for before, step in pairwise(from_runner):
        if before.followed_by not in PIPES and step.program not in _ONLY_SETS_EXIT_CODE:
            return command
    words = runners[0].words
    return command[: words[0].start] + " ".join(word.text for word in words)
