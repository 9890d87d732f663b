"""Finds the repository's scripts that hooks run.

Hooks run outside the sandbox, so trust must cover these files, and the model must not rewrite them.
"""

import os
import re
import shlex
from collections.abc import Iterable, Iterator
from pathlib import Path

_PROJECT_FOLDER = re.compile(r"\$CLAUDE_PROJECT_DIR\b|\$\{CLAUDE_PROJECT_DIR(?::-[^}]*)?\}")
# The next file that is named after one of these is run, not worked on.
_INTERPRETER = re.compile(r"(?:ba|z|da)?sh|python[\d.]*|node|deno|bun|tsx|ts-node|ruby|perl|php|source|\.")
_LEADING_WORD = re.compile(r"-.*|\w+=.*|env|exec|uv|run|npx|if|then|else|do|!")
_SCRIPT_SUFFIXES = {".sh", ".bash", ".py", ".js", ".mjs", ".cjs", ".ts", ".rb", ".pl"}
_HOOK_FOLDER = ".claude/hooks"


def hook_scripts(commands: Iterable[str], root: Path) -> list[str]:
    """Their names from the root: those that the commands start, and those beside them in .claude/hooks."""
    files = [root / word for command in commands for word in _programs(command, root)]
    files += [file for file in (root / _HOOK_FOLDER).rglob("*") if file.suffix in _SCRIPT_SUFFIXES]
    real_files = {Path(os.path.realpath(file)) for file in files if os.path.isfile(file)}  # noqa: PTH113
    return sorted(file.relative_to(root).as_posix() for file in real_files if file.is_relative_to(root))


def _programs(command: str, root: Path) -> Iterator[str]:
    lexer = shlex.shlex(command.replace("\n", "\n;"), posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    try:
        words = list(lexer)
    except ValueError:
        words = command.split()
    expects_program = True
    for word in words:
        if not word.strip(";&|()"):
            expects_program = True
        elif _INTERPRETER.fullmatch(word.rpartition("/")[2]) or _LEADING_WORD.fullmatch(word):
            continue
        elif expects_program:
            expects_program = False
            yield _PROJECT_FOLDER.sub(lambda _: str(root), word)
