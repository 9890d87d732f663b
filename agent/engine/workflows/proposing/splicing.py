"""Puts the code of a plain reply into the files: definitions by name, and other lines by likeness."""

import re
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass

from agent.code.ranking.pieces import File
from agent.code.syntax.definitions import CALLABLES, Definition
from agent.code.syntax.errors import new_syntax_error
from agent.core.file_kinds import is_test_file
from agent.core.outcome import split_lines
from agent.engine.workflows.proposing.fragments import indented_like, likest_lines
from agent.engine.workflows.proposing.places import Place
from agent.tools.editing.indentation import indent_of, moved_to

Texts = dict[str, str]
"""The whole new text of each changed file."""

_FENCED = re.compile(r"^[ \t]*```[^\n`]*\n(.*?)(?:^[ \t]*```|\Z)", re.MULTILINE | re.DOTALL)
_IMPORT = re.compile(
    r"(?:import\s.*[^({,]|from\s+[\w.]+\s+import\s[^(]*|use\s+[\w:\\{}, *]+;|using\s+[\w.]+;|#include\s.*"
    r"|require(?:_relative)?\s+['\"].*|(?:const|let|var)\s[^=]+=\s*require\(.*)"
)
_ELLIPSIS = re.compile(r"\s*(?:(?:#|//)\s*(?:\.\.\.|…).*|\.\.\.|…)")
_VISIBILITY = re.compile(r"(?:export default|export|pub(?:\([\w: ]+\))?|public|protected|private) ")
_LABEL = re.compile(r"^\W*Cause\W*: *|^\W*Wrong line\W*$", re.MULTILINE)
_WORD = re.compile(r"\w+")
_KEYWORDS = {"import", "from", "as", "use", "using", "const", "let", "var", "require"}
_WRAPPER = "Wrapper"


@dataclass(frozen=True)
class _Splice:
    """These lines of a file give way to others. An empty range stands before its first line."""

    file: File
    old: range
    new: list[str]


def code_blocks(reply: str) -> list[str]:
    """A stop string may have taken the last fence."""
    blocks = [textwrap.dedent(block).strip("\n") for block in _FENCED.findall(reply.replace("\r\n", "\n"))]
    return [block for block in blocks if block.strip()]


def diagnosis(reply: str) -> str:
    """The words before the code."""
    return " ".join(_LABEL.sub("", reply.partition("```")[0]).split())


def is_import(line: str) -> bool:
    return bool(_IMPORT.fullmatch(line))


def splice(reply: str, places: Sequence[Place]) -> Texts:
    """`places` are what the model was shown, the one that it was asked about first."""
    splices: list[_Splice] = []
    blocks = code_blocks(reply)
    # Where two blocks give the same code, the earlier one quotes the fault.
    for block in reversed(blocks):
        lines = [line for line in block.split("\n") if not is_import(line)]
        for found in _by_name(lines, places) or _by_likeness(lines, places):
            if not any(_overlap(found, other) for other in splices):
                splices.append(found)
    imports = [line for block in blocks for line in block.split("\n") if is_import(line)]
    return _texts(splices, imports)


def put_fragment(file: File, old: range, fragment: list[str], imports: list[str]) -> Texts:
    """In place of the lines `old`, or before its start if it is empty."""
    return _texts([_indented(file, old, fragment)], imports)


def _texts(splices: list[_Splice], imports: list[str]) -> Texts:
    texts = {}
    for file in dict.fromkeys(each.file for each in splices):
        own = [each for each in splices if each.file is file]
        text = _applied(file, [*own, *_new_imports(file, own, imports)])
        if text != file.text:
            texts[file.path] = text
    return texts


def _by_name(lines: list[str], places: Sequence[Place]) -> list[_Splice]:
    written = _parsed(lines, places[0].path)
    splices: list[_Splice] = []
    done: list[Definition] = []
    unknown: list[Definition] = []
    for new in written.definitions:
        if new.name == _WRAPPER or any(outer.contains(new) for outer in done):
            continue
        place, old = _namesake(new, places)
        members = [inner for inner in written.definitions if new.contains(inner)]
        if place is None or old is None:
            if new.kind in CALLABLES or not members:
                done.append(new)
                unknown.append(new)
        elif place.shows(old) and _is_complete(old, place.file, members) and not _is_abridged(written, new):
            done.append(new)
            splices.append(_replacing(place.file, old, written, new))
        elif old.kind in CALLABLES:
            done.append(new)
            parts = [each for each in places if each.file is place.file and each.definition == old]
            splices += _by_likeness(_body(written, new), parts or [place])
    return [*splices, *_helpers(written, unknown, splices)]


def _parsed(lines: list[str], path: str) -> File:
    """In many languages, a method is understood only inside a class."""
    text = textwrap.dedent("\n".join(lines)) + "\n"
    bare = File(path, text)
    if path.endswith(".py") or any(each.kind in CALLABLES for each in bare.definitions):
        return bare
    wrapped = File(path, f"class {_WRAPPER} {{\n{text}}}\n")
    is_method = not new_syntax_error(path, "", wrapped.text) and len(wrapped.definitions) > 1
    return wrapped if is_method else bare


def _namesake(new: Definition, places: Sequence[Place]) -> tuple[Place, Definition] | tuple[None, None]:
    """Among the definitions of which something was shown. One with the same owner comes first."""
    found = [
        (place, old)
        for place in places
        for old in place.file.definitions
        if old.name == new.name
        and (old.kind in CALLABLES) == (new.kind in CALLABLES)
        and old.start <= place.lines[-1]
        and place.lines[0] <= old.end
    ]
    has_owner = "." in new.qualname
    found.sort(key=lambda pair: (has_owner and pair[1].qualname != new.qualname, pair[1].kind != new.kind))
    return found[0] if found else (None, None)


def _is_complete(old: Definition, file: File, members: list[Definition]) -> bool:
    """A class that is written with only some of its methods stands for those alone."""
    if old.kind in CALLABLES:
        return True
    methods = {each.name for each in file.definitions if old.contains(each) and each.kind in CALLABLES}
    return methods <= {each.name for each in members}


def _is_abridged(written: File, new: Definition) -> bool:
    return any(map(_ELLIPSIS.fullmatch, written.lines[new.start - 1 : new.end]))


def _replacing(file: File, old: Definition, written: File, new: Definition) -> _Splice:
    """The old docstring stays. So do decorators and words such as `export`, unless the reply has its own."""
    old_signature = file.signature(old)
    new_signature = written.signature(new)
    is_decorated = written.lines[new.start - 1].lstrip().startswith(("@", "#["))
    start = old.start if is_decorated else old_signature[0]
    indent = indent_of(file.lines[old_signature[0] - 1])
    decorators = written.lines[new.start - 1 : new_signature[0] - 1] if is_decorated else []
    declaration = written.lines[new_signature[0] - 1 : new_signature[-1]]
    visibility = _VISIBILITY.match(file.lines[old_signature[0] - 1].lstrip())
    if visibility and not _VISIBILITY.match(declaration[0].lstrip()):
        declaration[0] = indent_of(declaration[0]) + visibility[0] + declaration[0].lstrip()
    head = [*decorators, *declaration]
    lines = _in_style_of(file, indent, [*head, *_body(written, new)])
    lines[len(head) : len(head)] = [file.lines[number - 1] for number in file.docstring(old)]
    return _Splice(file, range(start, old.end + 1), lines)


def _in_style_of(file: File, indent: str, lines: list[str]) -> list[str]:
    """Moved to `indent`, with tabs for four spaces where the file has tabs."""
    if not any(line.startswith("\t") for line in file.lines):
        return moved_to(indent, lines, file.lines)
    with_tabs = [indent_of(line).replace("    ", "\t") + line.lstrip(" \t") for line in lines]
    return moved_to(indent, with_tabs, file.lines)


def _body(written: File, definition: Definition) -> list[str]:
    start = (written.docstring(definition) or written.signature(definition))[-1]
    return written.lines[start : definition.end]


def _helpers(written: File, unknown: list[Definition], splices: list[_Splice]) -> list[_Splice]:
    """New definitions go before the rewritten code that uses them. Any others are examples or tests."""
    added = []
    for new in unknown:
        user = next((each for each in splices if new.name in _WORD.findall("\n".join(each.new))), None)
        owners = user.file.owners(user.old[0]) if user else []
        if user is None or not owners or any(old.name == new.name for old in user.file.definitions):
            continue
        lines = written.lines[new.start - 1 : new.end]
        is_method = "." in new.qualname or bool(re.search(r"\(&?(?:mut )?(?:self|cls)\b", "".join(lines[:2])))
        beside = owners[-1] if is_method else owners[0]
        lines = moved_to(indent_of(user.file.lines[beside.start - 1]), lines, user.file.lines)
        added.append(_Splice(user.file, range(beside.start, beside.start), [*lines, ""]))
    return added


def _by_likeness(lines: list[str], places: Sequence[Place]) -> list[_Splice]:
    fragment = split_lines("\n".join(line for line in lines if not _ELLIPSIS.fullmatch(line)).strip("\n"))
    if not any(line.strip() for line in fragment):
        return []
    matches = [
        (found, place) for place in places if (found := likest_lines(place.file, place.lines, fragment))
    ]
    if not matches:
        return []
    (_, old), place = max(matches, key=lambda match: match[0][0])
    return [_indented(place.file, old, fragment)]


def _indented(file: File, old: range, fragment: list[str]) -> _Splice:
    """The likeliest indentation with which the file parses."""
    present = file.lines[old.start - 1 : max(old.stop - 1, old.start)]
    ways = [_Splice(file, old, new) for new in indented_like(present, fragment)]
    sound = (each for each in ways if not new_syntax_error(file.path, file.text, _applied(file, [each])))
    return next(sound, ways[0])


def _new_imports(file: File, splices: list[_Splice], imports: list[str]) -> list[_Splice]:
    """Those that bring in a name which the new code uses, and which the file does not have."""
    used = {word for each in splices for word in _WORD.findall("\n".join(each.new))}
    present = [number for number, line in enumerate(file.lines, 1) if is_import(line)]
    known = {word for number in present for word in _WORD.findall(file.lines[number - 1])}
    known.update(each.name for each in file.definitions)
    missing = used - known - _KEYWORDS
    wanted = [
        line
        for line in dict.fromkeys(imports)
        if line not in file.lines
        and (missing.intersection(_WORD.findall(line)) or line.startswith(("#include", "using ")))
        and not any(is_test_file(f"{word}.py") for word in _WORD.findall(line))
    ]
    if not wanted:
        return []
    first_definition = min((each.start for each in file.definitions), default=1)
    before = max((number + 1 for number in present if number < first_definition), default=0)
    if before:
        return [_Splice(file, range(before, before), wanted)]
    return [_Splice(file, range(first_definition, first_definition), [*wanted, ""])]


def _overlap(one: _Splice, other: _Splice) -> bool:
    return one.file is other.file and (one == other or not set(one.old).isdisjoint(other.old))


def _applied(file: File, splices: list[_Splice]) -> str:
    lines = list(file.lines)
    for each in sorted(splices, key=lambda each: (each.old.start, each.old.stop), reverse=True):
        lines[each.old.start - 1 : each.old.stop - 1] = each.new
    return "\n".join(lines) + ("\n" if file.text.endswith("\n") else "")
