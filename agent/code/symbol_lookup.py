"""Finds definitions by name with no index: ripgrep picks the likely files, and only those are parsed."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from agent.code.ripgrep import Pattern, count_matches, files_matching
from agent.code.scope import Scope
from agent.code.syntax.definitions import VALUES, Definition, definitions
from agent.code.syntax.languages import MAX_PARSED_BYTES, Language, language_of
from agent.core.file_kinds import source_first
from agent.core.outcome import Code, split_lines
from agent.workspace.paths import Paths
from agent.workspace.text import as_shown

# A search parses likely files until it has this many hits, or some and has parsed this much.
_ENOUGH_HITS = 10
_LIKELY_BYTES = 1_000_000
_MOST_BYTES = 20_000_000
# Other files that mention the name are a long shot, and get less.
_LONG_SHOT_BYTES = 150_000
_ASSIGNS = r"^\s*([\w<>\[\]?*]+ +)*\$?NAME *([:=][^=]|[,(;{]|$)"
_SECONDARY = {"impl", "extension", "declaration", "constructor", "test"}
_OVERLOAD = re.compile(r"^\s*@(\w+\.)?overload\b", re.MULTILINE)
_TYPE_WORDS = {"class", "struct", "enum", "interface", "trait", "type", "record", "protocol", "module"}
_FUNCTION_WORDS = {"def", "fn", "func", "fun", "function", "method"}


@dataclass(frozen=True)
class Symbol:
    """A name to look for, with whatever the question says of its owners and its kind."""

    name: str
    owners: tuple[str, ...] = ()
    is_type: bool | None = None

    @classmethod
    def parse(cls, spelling: str) -> "Symbol":
        """Takes `Name`, `Class.method`, `Class::method`, `class Name` and `def name(arguments):`."""
        spelling = re.sub(r"\((?:\w+ +)?\*?(\w+)\)[ .](?=\w+(\(|$))", r"\1.", spelling[:500].strip())
        *words, last = re.split(r"[(\[{]|(?<!:): |(?<=\w)<| = ", spelling)[0].rstrip(": ").split() or [""]
        *owners, name = re.split(r"\.|::|->|\\|(?<=\w)#", last)
        is_type = True if _TYPE_WORDS & {*words} else False if _FUNCTION_WORDS & {*words} else None
        return cls(
            name, tuple(owner for owner in owners if owner not in ("", "self", "this", "cls")), is_type
        )

    def names(self, path: str, definition: Definition) -> bool:
        """Owners may be classes, or the folders and file of a module."""
        if definition.name != self.name:
            return False
        around = iter([*re.split(r"[/.]", path), *definition.qualname.split(".")[:-1]])
        return all(owner in around for owner in self.owners)


@dataclass(frozen=True)
class Hit:
    """One definition that a look-up found."""

    path: str
    definition: Definition
    data: bytes = field(repr=False)
    """The whole file, as it was parsed."""

    @cached_property
    def code(self) -> Code:
        lines = split_lines(as_shown(self.data))[self.definition.start - 1 : self.definition.end]
        return Code(self.path, self.definition.start, "".join(f"{line}\n" for line in lines))

    @property
    def is_secondary(self) -> bool:
        """Such as a prototype or a constructor, beside the real thing."""
        return self.definition.kind in _SECONDARY or self.is_overload

    @cached_property
    def is_overload(self) -> bool:
        """One of Python's signatures for type checkers, which has no body."""
        return b"overload" in self.data and bool(_OVERLOAD.search(self.code.text.partition("def ")[0]))


@dataclass
class Lookup:
    """What a search for a symbol has found so far."""

    mentions: dict[str, int]
    """Lines that hold the name, by file."""
    hits: list[Hit] = field(default_factory=list)
    unparsed: list[str] = field(default_factory=list)
    """Files that may hold further definitions."""
    parsed_bytes: int = 0

    @property
    def has_enough(self) -> bool:
        """Whether to leave the long shots alone."""
        return self.parsed_bytes > _LONG_SHOT_BYTES and not all(hit.is_secondary for hit in self.hits)


def find_definitions(paths: Paths, name: str, under: Path | None = None) -> list[Hit]:
    """The best first. For a very common name, only the best few."""
    symbol = Symbol.parse(name)
    return look_up(paths, symbol, Scope(under or paths.root)).hits if symbol.name else []


def look_up(paths: Paths, symbol: Symbol, scope: Scope) -> Lookup:
    counts = count_matches(paths, Pattern.word(symbol.name), scope.base)
    lookup = Lookup({name: count for name, count in counts.items() if scope.covers(name)})
    files = [name for name in lookup.mentions if language_of(name)]
    if symbol.owners:
        owner = symbol.owners[-1]
        with_owner = files_matching(paths, Pattern.word(owner), files)
        files = [name for name in files if name in with_owner or owner in name]
    likely = _likely(paths, symbol.name, files)
    owning = _likely(paths, symbol.owners[-1], likely) if symbol.owners else set()
    # Among very many candidates the answer is a sample anyway.
    budget = _LIKELY_BYTES if len(likely) <= 3 * _ENOUGH_HITS else _LONG_SHOT_BYTES
    for name in sorted(likely, key=lambda name: (name not in owning, source_first(name))):
        if owning and name not in owning and lookup.has_enough:
            break
        if len(lookup.hits) >= _ENOUGH_HITS or lookup.parsed_bytes > (budget if lookup.hits else _MOST_BYTES):
            lookup.unparsed.append(name)
        else:
            _parse(paths, symbol, name, lookup)
    _try_long_shots(paths, symbol, [name for name in files if name not in likely], lookup)
    lookup.hits = _ranked(lookup.hits, symbol)
    return lookup


def _likely(paths: Paths, name: str, files: Iterable[str]) -> set[str]:
    by_language: dict[Language | None, list[str]] = {}
    for file in files:
        by_language.setdefault(language_of(file), []).append(file)
    found: set[str] = set()
    for language, group in by_language.items():
        assert language
        found |= files_matching(paths, _filled(language.declares, name), group)
    return found


def _try_long_shots(paths: Paths, symbol: Symbol, files: list[str], lookup: Lookup) -> None:
    """Fields, enum members and unusual layouts, which the languages' patterns miss."""
    if lookup.unparsed or lookup.has_enough:
        return
    assigning = files_matching(paths, _filled(_ASSIGNS, symbol.name), files)
    limit = lookup.parsed_bytes + _LONG_SHOT_BYTES
    for name in sorted(files, key=lambda name: (name not in assigning, source_first(name))):
        if lookup.parsed_bytes <= limit and (name in assigning or not lookup.hits):
            _parse(paths, symbol, name, lookup)
        elif name in assigning and all(hit.definition.kind in VALUES for hit in lookup.hits):
            lookup.unparsed.append(name)


def _filled(template: str, name: str) -> Pattern:
    escaped = re.sub(r"[\\.+*?()|\[\]{}^$]", r"\\\g<0>", name)
    # ASCII boundaries keep ripgrep on its fast engine.
    return Pattern(template.replace("NAME", rf"(?-u:\b{{start-half}}){escaped}(?-u:\b{{end-half}})"))


def _parse(paths: Paths, symbol: Symbol, name: str, lookup: Lookup) -> None:
    try:
        with (paths.root / name).open("rb") as file:
            data = file.read(MAX_PARSED_BYTES + 1)
    except OSError:
        return  # It went away after ripgrep saw it.
    if len(data) > MAX_PARSED_BYTES:
        lookup.unparsed.append(name)
        return
    lookup.parsed_bytes += len(data)
    found = definitions(name, as_shown(data))
    lookup.hits += [Hit(name, each, data) for each in found if symbol.names(name, each)]


def _ranked(hits: list[Hit], symbol: Symbol) -> list[Hit]:
    def is_type(hit: Hit) -> bool:
        return hit.definition.kind not in {"function", "method", "declaration", "constructor", *VALUES}

    def rank(hit: Hit) -> tuple[object, ...]:
        vendored, test, name = source_first(hit.path)
        depth = hit.definition.qualname.count(".")
        return vendored, test, hit.is_secondary, hit.definition.kind == "variable", depth, name

    return sorted([hit for hit in hits if is_type(hit) == symbol.is_type] or hits, key=rank)
