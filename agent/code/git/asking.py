"""Answers a line of shell that holds only git commands that read. No shell runs it."""

import os
import posixpath
import re
import shlex
from collections.abc import Iterator
from itertools import groupby

from agent.code.git.flags import COMMANDS, Arguments, read_arguments
from agent.code.git.secret_patches import without_secret_files
from agent.core.errors import ToolError
from agent.core.outcome import split_lines
from agent.workspace.git_reader import MAX_OUTPUT_BYTES, GitReader, reading_git
from agent.workspace.paths import Paths, system_bytes
from agent.workspace.text import as_shown

_USAGE = f"Read-only git has {', '.join(COMMANDS)}. Join commands with &&; the only pipe is into head."
_OPERATOR = re.compile(r"[|&;<>]+")
_HEAD = re.compile(r"head(?: -n ?(\d{1,9})| -(\d{1,9}))?")
_LINES_OF_HEAD = 10
_RANGE = re.compile(r"\.{2,3}")
_PARENTS = re.compile(r"^\^|\^(!|@|-\d*)$")
_LINE_RANGE = re.compile(r"-L(?:[\d,+-]+|:[^:\\]+):(?P<path>.+)", re.DOTALL)
_EXCLUSION = re.compile(r":(!|\^|\(exclude\))")
# To tell whether a submodule is dirty, git would run in it, with its settings.
_WITHOUT_SUBMODULES = "--ignore-submodules=dirty"


def ask_git(paths: Paths, line: str) -> list[str]:
    """The lines that the commands print, without those of secret files."""
    commands = list(_commands(line))
    answer = []
    with reading_git(paths.root) as git:
        for words, most_lines in commands:
            answer += _run(git, paths, words[0], read_arguments(words[0], words[1:]))[:most_lines]
    return answer


def spelt_out(line: str) -> list[str]:
    """Each command as the user would write it in a rule."""
    return [" ".join(["git", *words]) for words, _ in _commands(line)]


def _commands(line: str) -> Iterator[tuple[list[str], int | None]]:
    """Each command's words after `git`, and how many of its lines are wanted."""
    system_bytes(line, "command")
    lexer = shlex.shlex(re.sub(r" 2>(&1|/dev/null)", "", line), posix=True, punctuation_chars="|&;<>")
    lexer.whitespace_split = True
    lexer.commenters = ""
    try:
        tokens = list(lexer)
    except ValueError as error:
        raise ToolError(f"The command cannot be read: {error}.") from None
    if not tokens:
        raise ToolError(_USAGE)
    for is_separator, group in groupby(tokens, key=lambda token: token in ("&&", ";")):
        if not is_separator:
            yield _command(list(group))


def _command(words: list[str]) -> tuple[list[str], int | None]:
    most_lines = None
    if "|" in words:
        pipe = words.index("|")
        reader = " ".join(words[pipe + 1 :])
        if head := _HEAD.fullmatch(reader):
            most_lines = int(head[1] or head[2] or _LINES_OF_HEAD)
        elif reader != "cat":
            raise ToolError(_USAGE)
        words = words[:pipe]
    for optional in ("git", "--no-pager"):
        if words[:1] == [optional]:
            words = words[1:]
    if not words or words[0] not in COMMANDS or any(map(_OPERATOR.fullmatch, words)):
        raise ToolError(_USAGE)
    return words, most_lines


def _run(git: GitReader, paths: Paths, command: str, arguments: Arguments) -> list[str]:
    output = git.run(command, *_safe_arguments(git, paths, command, arguments))
    lines = list(without_secret_files(split_lines(as_shown(output.data)), paths))
    if not output.is_whole:
        # Half a line may hold half a secret, which would not be recognised.
        lines[-1] = f"[Git was stopped after {MAX_OUTPUT_BYTES:,} bytes. Ask for less.]"
    return lines


def _safe_arguments(git: GitReader, paths: Paths, command: str, arguments: Arguments) -> list[str]:
    flags = arguments.flags
    if command == "branch":
        if arguments.operands or arguments.paths:
            raise ToolError("Read-only git can only list branches. Give no name.")
        return flags

    revisions = []
    names = []
    for operand in arguments.operands:
        if command != "status" and _is_revision(git, paths, command, operand):
            revisions.append(operand)
        elif os.path.lexists(paths.root / operand) or "*" in operand or _EXCLUSION.match(operand):
            names.append(operand)
        else:
            raise ToolError(f"{operand:.80} is no commit and no file. Put a deleted file's path after --.")
    names = [_pathspec(paths, name) for name in (*names, *arguments.paths)]

    if command in ("diff", "status"):
        flags = [*flags, _WITHOUT_SUBMODULES]
    if command == "log":
        flags = _log_flags(paths, flags)
        if any(flag.startswith(("-S", "-G")) for flag in flags):
            # Git follows one path alone, with nothing excluded.
            excluded = _secret_files_excluded(git, paths, revisions)
            flags = [flag for flag in flags if flag != "--follow"] if excluded else flags
            names += excluded
    return [*flags, *revisions, "--", *names]


def _is_revision(git: GitReader, paths: Paths, command: str, operand: str) -> bool:
    """Only commits count: the id of a tree or a blob would show a file without its name."""
    revision, colon, name = operand.partition(":")
    if colon and command == "show" and git.commit(revision):
        _inside(paths, name or ".")
        return True
    ends = _ends_of(operand)
    return bool(ends) and all(map(git.commit, ends))


def _ends_of(revisions: str) -> list[str]:
    """The commits that are named in a range, such as `main..HEAD` or `HEAD^!`."""
    return [end for end in _RANGE.split(_PARENTS.sub("", revisions), maxsplit=1) if end]


def _pathspec(paths: Paths, name: str) -> str:
    is_exclusion = _EXCLUSION.match(name) and ".." not in name
    return name if is_exclusion else _inside(paths, name)


def _inside(paths: Paths, name: str) -> str:
    """Given a path outside the repository, `git diff` would compare any two files."""
    if name.startswith(":") or ".." in name.split("/"):
        raise ToolError(f"Give {name:.80} as a plain path from the repository's root.")
    located = paths.for_reading(name)
    # The history may hold a secret file where there is a folder now.
    if paths.is_secret(posixpath.normpath(name)):
        raise ToolError(f"{name} may hold secrets, so tools leave it alone.")
    return paths.name(located) if name.startswith("/") else name


def _log_flags(paths: Paths, flags: list[str]) -> list[str]:
    for flag in flags:
        if flag.startswith("-L"):
            if not (lines := _LINE_RANGE.fullmatch(flag)):
                raise ToolError("Write -L as START,END:PATH or as :FUNCTION:PATH.")
            _inside(paths, lines["path"])
    # The graph would stand before each line of a patch, and hide whose lines they are.
    has_patch = any(re.match(r"-[puULWm]|--(patch|unified|cc|function-context)", flag) for flag in flags)
    return [flag for flag in flags if flag != "--graph"] if has_patch else flags


def _secret_files_excluded(git: GitReader, paths: Paths, revisions: list[str]) -> list[str]:
    """Or a search of the history would tell, guess by guess, what a secret file holds."""
    listing = ["--all", "-m", "--no-renames", "--diff-filter=A", "--name-only", "--format=", "-z"]
    commits = [end for revision in revisions for end in _ends_of(revision)]
    ever_added = set(git.names("log", *listing, *commits, "--"))
    return [f":(exclude,literal){name}" for name in sorted(ever_added) if name and paths.is_secret(name)]
