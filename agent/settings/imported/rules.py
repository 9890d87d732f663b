"""Turns Claude Code's permission rules, such as `Bash(npm run *)`, into our globs.

A rule that cannot be kept exactly is made wider if it forbids, and is passed over if it allows.
"""

import glob
import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Literal, NamedTuple

from pathspec import GitIgnoreSpec

from agent.settings.imported.source import PassedOverError

Verdict = Literal["deny", "ask", "allow"]

EDITING_TOOLS = ("Edit", "Write", "MultiEdit", "NotebookEdit")
READING_TOOLS = ("Read", "Grep", "Glob", "LS")
_RULE = re.compile(r"\s*([\w*.-]+)(?:\((.*)\))?\s*", re.DOTALL)
_EDIT_SETTINGS = {"deny": "protect", "ask": "ask_edits", "allow": "allow_edits"}


class Rule(NamedTuple):
    """`Tool(specifier)`, taken apart."""

    tool: str
    specifier: str
    """Empty where the rule is about every use of the tool."""


def parse_rule(text: str) -> Rule:
    # A no-break space comes along when a rule is pasted from a web page.
    text = text.replace("\xa0", " ")
    found = _RULE.fullmatch(text)
    if found is None:
        raise ValueError("a rule is written as Tool or Tool(pattern)")
    if not text.replace("\n", "").replace("\t", "").isprintable():
        raise ValueError("it holds an invisible character")
    specifier = (found[2] or "").strip()
    return Rule(found[1], "" if specifier == "*" else specifier)


def translate(verdict: Verdict, rule: Rule, root: Path, base: Path) -> tuple[str, list[str]]:
    """The setting that the rule belongs in, and its globs. A path with one leading slash starts at `base`."""
    if rule.tool == "Bash":
        pattern = command_glob(rule.specifier)
        if verdict == "allow" and pattern.startswith("*"):
            raise PassedOverError("it would allow any program; that takes --approve all")
        return verdict, [pattern]
    if rule.tool.startswith("mcp__"):
        return verdict, [_service_glob(verdict, rule)]
    if rule.tool == "WebFetch":
        return _page_globs(verdict, rule.specifier)
    if rule.tool in EDITING_TOOLS:
        return _EDIT_SETTINGS[verdict], path_globs(rule.specifier, root, base)
    if rule.tool not in READING_TOOLS:
        raise PassedOverError(f"Farthing has no {rule.tool} tool")
    if verdict == "allow":
        raise PassedOverError("reading in the repository needs no approval")
    if rule.tool != "Read" and not rule.specifier:
        raise PassedOverError("searches show only files that may be read; --tools can leave them out")
    # Nobody is ever asked about a read, so a rule that asks has to refuse.
    return "hide", path_globs(rule.specifier, root, base)


def command_glob(specifier: str) -> str:
    """Only `*` is special in a rule, and `:*` at the end is the older spelling of ` *`."""
    if specifier.endswith(":*"):
        specifier = specifier.removesuffix(":*").rstrip() + " *"
    specifier = re.sub(r"\\([()])", r"\1", specifier)
    return "*".join(map(glob.escape, specifier.split("*"))) or "*"


def path_globs(specifier: str, root: Path, base: Path) -> list[str]:
    """The lines of a .gitignore at the repository's root that match the same files."""
    if specifier.startswith("!"):
        raise PassedOverError("an exception could lift a rule from another file")
    if specifier.startswith("//"):
        globs = _within(root, Path("/"), specifier)
    elif specifier.startswith("~/"):
        globs = _within(root, Path.home().resolve(), specifier[1:])
    elif specifier.startswith("/"):
        globs = _within(root, base, specifier)
    elif specifier.startswith("../"):
        globs = []
    elif specifier.startswith("./"):
        globs = [specifier[1:] if specifier != "./" else "**"]
    else:
        globs = [re.sub("^#", r"\\#", specifier) or "**"]
    if not globs:
        raise PassedOverError("it is outside the repository, where the file tools never go")
    # A bad pattern raises ValueError here, where its rule can still be named.
    GitIgnoreSpec.from_lines(globs)
    return globs


def _within(root: Path, start: Path, pattern: str) -> list[str]:
    if start == root:
        return [pattern if pattern != "/" else "**"]
    parts = [*map(glob.escape, start.parts[1:]), *filter(None, pattern.split("/"))]
    return list(dict.fromkeys(_remainders(parts, root.parts[1:])))


def _remainders(pattern: Sequence[str], folders: Sequence[str]) -> Iterator[str]:
    """What is left of a pattern, in each way that it can pass through these folders."""
    if not pattern:
        yield "**"
    elif not folders:
        yield "/" + "/".join(pattern)
    elif pattern[0] == "**":
        yield "/" + "/".join(pattern)
        after = next((index for index, part in enumerate(pattern) if part != "**"), len(pattern))
        for skipped in range(len(folders)):
            yield from _remainders(pattern[after:], folders[skipped:])
    elif fnmatchcase(folders[0], pattern[0]):
        yield from _remainders(pattern[1:], folders[1:])


def _page_globs(verdict: Verdict, specifier: str) -> tuple[str, list[str]]:
    named = specifier.removeprefix("domain:").strip().lower().rstrip(".")
    host = named if specifier.startswith("domain:") and re.fullmatch(r"[a-z\d*._-]+", named) else "*"
    if verdict != "allow":
        return verdict, [f"fetch http*://{host}[:/]*"]
    if "*" in host.removeprefix("*."):
        raise PassedOverError("only a named domain can be allowed")
    return "allow_hosts", [host]


def _service_glob(verdict: Verdict, rule: Rule) -> str:
    server, _, tool = rule.tool.removeprefix("mcp__").partition("__")
    if verdict == "allow" and (rule.specifier or "*" in server):
        raise PassedOverError("only a named server, or a tool of one, can be allowed")
    return f"mcp {server}.{tool} *" if tool.strip("*") else f"mcp {server}.*"
