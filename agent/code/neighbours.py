"""What goes with a definition: the constants that it names, and the lines that really use it."""

import re
from collections.abc import Callable

from agent.code.ranking.pieces import File, without_strings
from agent.code.ripgrep import Match, Pattern, files_matching, matching_lines
from agent.code.symbol_lookup import Hit, Lookup
from agent.code.syntax.definitions import VALUES, enclosing
from agent.code.syntax.languages import language_of
from agent.core.file_kinds import source_first
from agent.core.outcome import Code
from agent.core.tokens import count_tokens
from agent.workspace.paths import Paths
from agent.workspace.text import as_shown

_MOST_LINES_JUDGED = 60
_LARGEST_PARSED = 200_000
# In these languages a member is always reached through a dot or an arrow.
_EXPLICIT_RECEIVER = (".py", ".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".go", ".rs", ".php")
_IMPORT = re.compile(r"\s*(import|from|use|using)\s")


def named_constants(hit: Hit, cap: int) -> list[Code]:
    """Those of its own file. A wrong default or pattern is often there, and not in the function."""
    file = File(hit.path, as_shown(hit.data))
    words = set(re.findall(r"\w+", "\n".join(map(without_strings, hit.code.text.split("\n")))))
    constants: list[Code] = []
    for found in file.definitions:
        owner = found.qualname.removesuffix(found.name)
        is_in_scope = hit.definition.qualname.startswith(owner)
        is_inside = hit.definition.start <= found.start <= hit.definition.end
        if found.kind not in VALUES or found.name not in words or is_inside or not is_in_scope:
            continue
        code = file.code(found.start, found.end)
        if (tokens := count_tokens(str(code))) <= cap:
            cap -= tokens
            if constants and constants[-1].end + 1 >= found.start:
                code = file.code(constants.pop().start, found.end)
            constants.append(code)
    return constants


def true_uses(paths: Paths, hit: Hit, lookup: Lookup, redact: Callable[[str], str]) -> list[Match]:
    """Lines of code that name it, from its own file and other source first. Types are not worked out."""
    names = [name for name in lookup.mentions if language_of(name)]
    near = {hit.path}
    if owner := _owner(hit):
        near |= files_matching(paths, Pattern.word(owner), names)
    names.sort(key=lambda name: (name != hit.path, name not in near, source_first(name)))
    pattern = Pattern.word(hit.definition.name)
    matches = matching_lines(paths, pattern, names[:_MOST_LINES_JUDGED], _MOST_LINES_JUDGED, redact)
    uses = [match for match in matches if _reads_as_use(match, hit, lookup)]
    if owner:
        # A file that never names the class more likely calls a namesake.
        uses = [use for use in uses if use.path in near] or uses
    return uses


def is_in_docstring(paths: Paths, match: Match) -> bool:
    path = paths.root / match.path
    try:
        if path.suffix != ".py" or path.stat().st_size > _LARGEST_PARSED:
            return False
        file = File(match.path, as_shown(path.read_bytes()))
    except OSError:
        return False  # It went away after ripgrep saw it.
    around = enclosing(file.definitions, match.line)
    return around is not None and match.line in file.docstring(around)


def _owner(hit: Hit) -> str:
    if hit.definition.kind != "method":
        return ""
    return hit.definition.qualname.rpartition(".")[0].rpartition(".")[2]


def _reads_as_use(match: Match, hit: Hit, lookup: Lookup) -> bool:
    for other in lookup.hits:
        if other.path == match.path and other.definition.start <= match.line <= other.definition.end:
            return False
    if match.text.lstrip().startswith(("* ", "/*")) or _IMPORT.match(match.text):
        return False
    needs_receiver = hit.definition.kind == "method" and match.path.endswith(_EXPLICIT_RECEIVER)
    before = r"(?:\.|->|::)" if needs_receiver else r"(?<!\w)"
    return bool(re.search(rf"{before}{re.escape(hit.definition.name)}(?!\w)", without_strings(match.text)))
