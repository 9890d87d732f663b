"""Narrows the test command. A filter only ever becomes quoted arguments of the runner."""

import re
import shlex
from pathlib import Path, PurePath

from agent.core.errors import ToolError
from agent.core.hints import hint
from agent.testing.arguments import RUNNERS, Call, after_dashes, appended
from agent.testing.command import Step, Word, steps
from agent.testing.detect import makefile, package_script

_SHELLS = {"sh", "bash", "zsh", "dash"}
_NOTRUNNERS = {"env", "eval", "exec", "command", "xargs", "time", "nice", "timeout", "sudo", "ssh", "find"}
_INTERPRETER = re.compile(r"(?:python|pypy|node|ruby|perl|php|sh|bash|zsh|dash|npx|uv|uvx)[\d.]*")
# These make a runner start another program, or delete a folder.
_UNSAFE_OPTION = re.compile(
    r"--?(?:exec|toolexec|vettool|ldflags|basetemp|eval|print|import|require|config|pastebin|tx|script|build-and-test|Djvm)(?:=|$)"
)


def with_filter(command: str, filter: str, root: Path) -> str:
    words = _split(filter)
    if not words:
        return command
    if unsafe := next((word for word in words if _UNSAFE_OPTION.match(word)), None):
        raise ToolError(f"{unsafe} does not select tests.", hint("use_shell"))
    step = _runner_step(command)
    name, first = step.runner() or ("", len(step.words))
    arguments = step.words[first:]
    call = Call(root, [word.text for word in arguments], words)
    if name == "make":
        call.words = [_make_variable(call, command)]
    if name in ("npm", "pnpm", "yarn"):
        call.words = _script_words(call, command)
    # A bare word would be a goal or a task.
    if name in ("mvn", "gradle") and not all(option.startswith("-") for option in call.options):
        raise _refusal(command, "only test names and options are passed on")
    changed = (after_dashes if name == "npm" else RUNNERS.get(name, appended))(call)
    return _replace(command, step.words[first - 1], arguments, changed)


def _split(filter: str) -> list[str]:
    if "\0" in filter:
        raise ToolError("The filter holds a NUL character.")
    # A pytest id is pasted as printed, with whatever its parameters hold.
    if re.fullmatch(r"[^\s'\"\[]+::[^\s\[]+\[(?:(?!\] \S+::).)*\]", filter.strip()):
        return [filter.strip()]
    try:
        return [word for word in shlex.split(filter) if word]
    except ValueError:
        return filter.split()  # An apostrophe in a test's title.


def _runner_step(command: str) -> Step:
    found = steps(command)
    if "<<" in command:
        raise _refusal(command, "it holds a here-document")
    runners = [step for step in found if step.runs_tests()]
    if len(runners) == 1:
        return runners[0]
    found = [step for step in found if step.words[0].value not in ("cd", "export", "source", ".", "set")]
    if len(found) != 1:
        raise _refusal(command, "it is not clear which of its programs should get it")
    if not found[0].runner() and not _is_script(found[0]):
        raise _refusal(command, "its words would not reach a test runner")
    return found[0]


def _is_script(step: Step) -> bool:
    """Whether added words would be plain arguments, and not a program or code to run."""
    values = [word.value for word in step.words if not re.match(r"\w+=", word.text)]
    if not values or values[0].startswith(("$", "`")):
        return False
    program = PurePath(values[0]).name
    if program in _NOTRUNNERS or any(PurePath(value).name in _SHELLS for value in values[1:]):
        return False
    if _INTERPRETER.fullmatch(PurePath(values[-1]).name) or values[-1] in ("run", "exec", "--"):
        return False
    if _INTERPRETER.fullmatch(program):
        inline = any(re.fullmatch(r"-[a-z]*c|-e|--eval", value) for value in values[1:3])
        return not inline and any(not value.startswith("-") for value in values[1:])
    return True


def _make_variable(call: Call, command: str) -> str:
    """A bare word would be a target, so the rule must take a variable such as $(ARGS) after its program."""
    target = next(
        (word for word in call.arguments if re.fullmatch(r"[\w-]*(?:test|check)[\w-]*", word)), "test"
    )
    rule = re.search(rf"^{target}:.*\n((?:\t.*\n?)+)", makefile(call.root), re.MULTILINE)
    variable = rule and re.search(r"[\w)}/.] +\$[({](\w*ARGS|TESTS?|FILTER)[)}]", rule[1])
    if not variable:
        raise _refusal(command, "its rule takes no variable such as $(ARGS)")
    # Both make and its shell expand the value again.
    if not all(re.fullmatch(r"[\w./:,=+-]+", word) for word in call.words):
        raise _refusal(command, "through make it may hold only letters, digits and ./:,=+-_")
    return f"{variable[1]}={' '.join(call.words)}"


def _script_words(call: Call, command: str) -> list[str]:
    """A package manager adds its arguments to the end of the script, whatever stands there."""
    name = next((word for word in call.arguments if "test" in word), "test")
    script = package_script(call.root, name)
    found = steps(script)
    if not found:
        return call.words
    if _runner_step(script) != found[-1]:
        raise _refusal(command, "its script does not end with the test runner")
    runner, _ = found[-1].runner() or ("", 0)
    if runner == "node" and (call.names or call.options) and found[-1].words[-1].text[0] != "-":
        raise _refusal(command, "node takes no options after the script's files")
    if runner not in ("jest", "vitest", "node"):
        return call.words
    return shlex.split(" ".join(RUNNERS[runner](Call(call.root, [], call.words))))


def _replace(command: str, runner: Word, old: tuple[Word, ...], new: list[str]) -> str:
    """Redirections among the old arguments stay, after the new ones."""
    ends = [runner.end, *(word.end for word in old)]
    between = (command[end : word.start] for end, word in zip(ends, old, strict=False))
    redirections = [text.strip() for text in between if text.strip(" \t\\\n")]
    return " ".join([command[: runner.end], *new, *redirections]) + command[ends[-1] :]


def _refusal(command: str, reason: str) -> ToolError:
    return ToolError(f"`{command}` cannot take a filter: {reason}. Leave it out.", hint("use_shell"))
