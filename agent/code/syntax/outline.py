"""A file's definitions or headings with their lines, in as much detail as a budget allows."""

import re
from dataclasses import dataclass, field
from pathlib import PurePath

from agent.code.syntax.definitions import CALLABLES, NAMESPACES, VALUES, Definition, definitions
from agent.core.outcome import split_lines
from agent.core.tokens import count_tokens, fits, take_lines

_MARKDOWN = {".md", ".markdown", ".mdx"}
_UNDERLINED = {".rst", ".txt", ""}
_TABLES = {".toml", ".ini", ".cfg"}
_UNDERLINE = re.compile(r"([=\-~^\"'`*+#])\1{2,}+\s*")


@dataclass
class Entry:
    """One definition or heading of an outline, with those inside it."""

    title: str
    start: int
    end: int
    members: list["Entry"] = field(default_factory=list)

    def line(self, ends: bool = True, members: bool = True) -> str:
        if not self.members:
            return f"{self.title:.80} {self.start}" + (
                f"-{self.end}" if ends and self.end > self.start else ""
            )
        head = f"{self.title:.80} {self.start}-{self.end}"
        if not members:
            return f"{head} (+{len(self.members)})"
        return f"{head}: " + ", ".join(member.line(ends) for member in self.members)


def entries(name: str, text: str) -> list[Entry]:
    suffix = PurePath(name).suffix.lower()
    return code_entries(definitions(name, text)) or _sections(suffix, split_lines(text))


def code_entries(found: list[Definition]) -> list[Entry]:
    """Two levels. What lies inside a function is left out, as are one-line values beside anything larger."""
    notable = [each for each in found if each.kind not in VALUES or each.end - each.start > 1] or found
    outline: list[Entry] = []
    outer = None
    inner = None
    for each in notable:
        if each.kind in NAMESPACES:
            outline.append(Entry(f"{each.kind} {each.name}", each.start, each.end))
        elif outer is None or not outer.contains(each):
            outer = each
            inner = None
            plain = each.kind in CALLABLES | VALUES | {"declaration"}
            title = ".".join(each.qualname.split(".")[-2:]) if each.kind == "method" else each.name
            outline.append(Entry(title if plain else f"{each.kind} {title}", each.start, each.end))
        elif not (_is_opaque(outer) or (inner and inner.contains(each))):
            inner = each if _is_opaque(each) else inner
            outline[-1].members.append(Entry(each.qualname[len(outer.qualname) + 1 :], each.start, each.end))
    return outline


def _is_opaque(definition: Definition) -> bool:
    """A very long function is a module in disguise, and a test may be a suite."""
    return definition.kind in CALLABLES - {"test"} and definition.end - definition.start < 200


def _sections(suffix: str, lines: list[str]) -> list[Entry]:
    """Each section runs up to the next heading of any rank."""
    starts: list[tuple[int, str]] = []
    fence = ""
    for number, (line, below) in enumerate(zip(lines, [*lines[1:], ""], strict=False), 1):
        if suffix in _MARKDOWN and line.lstrip().startswith(fence or ("```", "~~~")):
            fence = "" if fence else re.split(r"[^`~]", line.lstrip(), maxsplit=1)[0]
        elif not fence and _is_heading(suffix, line, below):
            starts.append((number, line.strip()))
    ends = [start - 1 for start, _ in starts[1:]] + [len(lines)]
    return [Entry(title, start, end) for (start, title), end in zip(starts, ends, strict=False)]


def _is_heading(suffix: str, line: str, below: str) -> bool:
    if suffix in _TABLES:
        return line.startswith("[") and line.rstrip().endswith("]")
    if suffix in _MARKDOWN and re.match(r"#{1,6} ", line):
        return True
    if suffix in (".yml", ".yaml"):
        return bool(re.fullmatch(r"(  )?[\w./-]++:\s*", line))
    underlined = suffix in _MARKDOWN | _UNDERLINED and _UNDERLINE.fullmatch(below)
    return bool(underlined and line[:1].strip() and not _UNDERLINE.fullmatch(line))


def fit_outline(outline: list[Entry], cap: int) -> tuple[list[str], bool]:
    """A line for each entry that fits, and whether some show only the number of their members."""
    for ends in (True, False):
        lines = [entry.line(ends) for entry in outline]
        if fits("\n".join(lines), cap):
            return lines, False
    brief = take_lines((entry.line(ends=False, members=False) for entry in outline), cap)
    spare = cap - count_tokens("\n".join(brief))
    owners = [at for at in range(len(brief)) if outline[at].members]
    for at in sorted(owners, key=lambda at: len(lines[at])):
        spare -= count_tokens(lines[at]) - count_tokens(brief[at])
        if spare < 0:
            return brief, True
        brief[at] = lines[at]
    return brief, False
