"""Where the definitions that a change alters are used. They are found by name, so some may be namesakes."""

import re
from collections.abc import Callable, Iterator
from pathlib import PurePosixPath

from agent.code.git.file_view import FileView
from agent.code.ripgrep import Match, Pattern, count_matches, files_matching, matching_lines
from agent.code.syntax.definitions import Definition
from agent.code.syntax.languages import language_of
from agent.core.file_kinds import is_test_file, source_first
from agent.workspace.paths import Paths

_MOST_DEFINITIONS = 12
_MOST_USES_SHOWN = 6
_MOST_LINES_SEARCHED = 200
_CONSTRUCTORS = ("__init__", "__new__", "constructor", "initialize", "__construct")
_IMPORT_OR_COMMENT = re.compile(r"\s*(import |from \S+ import |use |using |#|//|/?\* )")


def caller_lines(paths: Paths, view: FileView, redact: Callable[[str], str]) -> Iterator[str]:
    """Lines for a model. What is left out is counted."""
    altered = [each for each in view.altered_definitions() if _name_in_use(each)]
    if is_test_file(view.file.path):
        altered = [
            each for each in altered if each.kind != "test" and not each.name.lower().startswith("test")
        ]
    for definition in altered[:_MOST_DEFINITIONS]:
        uses = _uses(paths, view, definition, redact)
        if uses:
            yield f"Uses of {definition.qualname}:"
            yield from (f"{use.path}:{use.line}: {use.text.strip()}" for use in uses[:_MOST_USES_SHOWN])
        if len(uses) > _MOST_USES_SHOWN:
            yield f"(at least {len(uses) - _MOST_USES_SHOWN} more)"
    if rest := altered[_MOST_DEFINITIONS:]:
        yield f"(Uses of {len(rest)} more changed definitions were not looked up.)"


def _name_in_use(definition: Definition) -> str:
    """What a caller writes. Empty for a method that the language calls, such as `__eq__`."""
    *owners, name = definition.qualname.split(".")
    if name in _CONSTRUCTORS and owners:
        return owners[-1]
    return name if name.isidentifier() and not name.startswith("__") else ""


def _uses(paths: Paths, view: FileView, definition: Definition, redact: Callable[[str], str]) -> list[Match]:
    """Calls come before other mentions, such as those in annotations."""
    name = _name_in_use(definition)
    counts = count_matches(paths, Pattern.word(name))
    files = sorted(filter(language_of, counts), key=source_first)
    if sum(counts.values()) > _MOST_USES_SHOWN:
        files = _likely_first(paths, files, view.file.path, definition)
    matches = matching_lines(paths, Pattern.word(name), files, _MOST_LINES_SEARCHED, redact)
    uses = [match for match in matches if _is_news(match, view)]
    calls = [use for use in uses if f"{name}(" in use.text]
    if calls and definition.name in _CONSTRUCTORS:
        return calls
    return [*calls, *(use for use in uses if use not in calls)]


def _likely_first(paths: Paths, files: list[str], home: str, definition: Definition) -> list[str]:
    """A file that names the class or the module is the most likely to mean this definition."""
    *owners, _ = definition.qualname.split(".")
    clue = owners[0] if owners else PurePosixPath(home).stem
    likely = {home, *files_matching(paths, Pattern.word(clue), files)}
    return sorted(files, key=lambda name: name not in likely)


def _is_news(match: Match, view: FileView) -> bool:
    is_shown = match.path == view.file.path and match.line in view.shown_lines
    return not is_shown and not _IMPORT_OR_COMMENT.match(match.text)
