"""The git commands and flags that may run unasked. Whatever is not listed here is refused.

A flag is listed only if it runs nothing, names no file to read or write, and leaves a patch in the usual
form, from which secret files can be cut.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field

from agent.core.errors import ToolError

# A flag that ends in = needs a value, and one that ends in ? may have one attached.
_DIFF = """
    -p -u --patch -s --no-patch -U? --unified? -W --function-context --stat? --numstat --shortstat --summary
    --name-only --name-status --diff-filter= -M? --find-renames? --no-renames -w --ignore-all-space -b
    --ignore-space-change --ignore-blank-lines --ignore-cr-at-eol --minimal --patience --histogram
    --no-color --no-ext-diff --no-textconv
"""
_COMMIT = "--oneline --format= --pretty? --date= --abbrev-commit --abbrev? --decorate? --no-decorate -m --cc"
_WALK = """
    -n= --max-count= --skip= --since= --after= --until= --before= --author= --committer= --grep= --all-match
    --invert-grep -i --regexp-ignore-case -E --extended-regexp -F --fixed-strings --all --branches? --tags?
    --remotes? --merges --no-merges --first-parent --reverse --follow --graph --topo-order --date-order
    --left-right --ancestry-path --full-history --parents -S= -G= --pickaxe-regex -L=
"""
_LISTED = {
    "log": f"{_WALK} {_COMMIT} {_DIFF}",
    "diff": f"{_DIFF} --cached --staged --merge-base -R",
    "show": f"{_COMMIT} {_DIFF} --first-parent -n= --max-count=",
    "blame": "-L= -w -s -l -e -n -f -t --date= --since= --first-parent --porcelain --line-porcelain",
    "status": "-s --short -b --branch -sb --porcelain? -u? --untracked-files?",
    "branch": "-a --all -r --remotes -v -vv --show-current --list --no-color",
}
COMMANDS = tuple(_LISTED)
# These parts of a format run other programs: the one that checks signatures, and git itself.
_RUNS_A_PROGRAM = re.compile(r"%[-+ ]?(G|\(describe)")


@dataclass
class Arguments:
    """The words after a git command's name, sorted by kind."""

    flags: list[str] = field(default_factory=list)
    """Each with its value attached, so that git cannot take a word for something else than we did."""
    operands: list[str] = field(default_factory=list)
    """Revisions or paths."""
    paths: list[str] = field(default_factory=list)
    """What came after --."""


def read_arguments(command: str, words: Iterable[str]) -> Arguments:
    listed = frozenset(_LISTED[command].split())
    arguments = Arguments()
    remaining = iter(words)
    for word in remaining:
        if word == "--":
            arguments.paths += remaining
        elif not word.startswith("-"):
            arguments.operands.append(word)
        elif f"{word}=" in listed:
            value = next(remaining, "")
            arguments.flags.append(_checked(word + ("=" if word.startswith("--") else "") + value, listed))
        elif word[1:].isdecimal() and "-n=" in listed:
            arguments.flags.append(f"-n{word[1:]}")
        else:
            arguments.flags.append(_checked(word, listed))
    return arguments


def _checked(flag: str, listed: frozenset[str]) -> str:
    name, value = flag.partition("=")[::2] if flag.startswith("--") else (flag[:2], flag[2:])
    if f"{name}=" in listed and not value:
        raise ToolError(f"{name} needs a value.")
    is_plain = flag in listed and not flag.endswith(("=", "?"))
    if not (is_plain or f"{name}=" in listed or f"{name}?" in listed):
        raise ToolError(f"The flag {flag:.40} is not among those that read-only git takes. Do without it.")
    if name in ("--format", "--pretty") and _RUNS_A_PROGRAM.search(value):
        raise ToolError("%G and %(describe) run other programs, so read-only git does not take them.")
    return flag
