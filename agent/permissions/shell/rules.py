"""Matches commands against globs: narrowly to allow them, and broadly to deny them."""

from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase

from agent.permissions.shell.parse import Command, parse

# Programs that run their arguments as a command, and those that run a string as a script.
_WRAPPERS = {
    *("env", "xargs", "sudo", "doas", "nohup", "time", "timeout", "nice", "ionice", "setsid", "stdbuf"),
    *("command", "builtin", "exec", "eval", "watch", "find", "busybox", "flock"),
    *("uv", "uvx", "poetry", "npx", "bundle"),
}
_SHELLS = {"sh", "bash", "dash", "zsh", "ksh", "eval", "su", "watch", "trap", "env"}
_MAX_WRAPPER_WORDS = 32

# Whoever approves one of these for good means it with other arguments too.
_ROUTINE = {
    *("ls", "cat", "head", "tail", "wc", "grep", "diff", "echo", "pwd", "which", "cd"),
    *("pytest", "python -m pytest", "python3 -m pytest"),
    *("mypy", "ruff check", "ruff format", "tsc", "eslint"),
    *("git status", "git diff", "git log", "git show", "git blame", "npm test"),
    *("cargo build", "cargo check", "cargo test", "cargo clippy", "cargo fmt"),
    *("go build", "go test", "go vet"),
}


def first_match(text: str, globs: Iterable[str]) -> str | None:
    """`ls *` also matches a bare `ls`."""
    return next((glob for glob in globs if fnmatchcase(text, glob) or f"{text} *" == glob), None)


def routine_glob(command: Command) -> str | None:
    """The glob that "always" stands for, where more than this very command is safe to assume."""
    if command.assignments:
        return None
    for length in (1, 2, 3):
        start = " ".join(command.words[:length])
        if start in _ROUTINE:
            return f"{start} *"
    return None


def readings(text: str) -> Iterator[str]:
    """Every command that the text may run, in each form that a deny glob might be written for."""
    pending = [text]
    seen = {text}
    while pending:
        source = pending.pop()
        yield source.strip()
        script = parse(source)
        yield from map(str, (*script.commands, *script.redirections))
        runs_scripts = False
        for program, *arguments in (run for command in script.commands for run in _unwrapped(command.words)):
            name = program.rpartition("/")[2]
            yield " ".join((program, *arguments))
            yield " ".join((name, *arguments))
            if arguments and arguments[0].startswith("-"):  # git -C folder push
                yield from (" ".join((name, *arguments[skip:])) for skip in range(1, min(len(arguments), 5)))
            runs_scripts = runs_scripts or name in _SHELLS
        if runs_scripts:
            # A script can reach a shell as an argument or through a pipe, so any word may be one.
            inner = {*script.inputs, *(word for command in script.commands for word in command.words[1:])}
            pending += sorted(inner - seen)
            seen |= inner


def _unwrapped(words: tuple[str, ...]) -> Iterator[tuple[str, ...]]:
    """Wrappers differ in their options, so the wrapped command may start at any word."""
    if not words:
        return
    yield words
    program = words[0].rpartition("/")[2]
    if program in _WRAPPERS:
        for start in range(1, min(len(words), _MAX_WRAPPER_WORDS)):
            yield words[start:]
