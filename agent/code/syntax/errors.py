"""Syntax errors that an edit introduced."""

import ast
import csv
import json
import re
import threading
import tomllib
import warnings
from collections import Counter
from collections.abc import Callable
from io import StringIO
from pathlib import PurePath
from xml.parsers import expat

from agent.code.syntax.languages import MAX_PARSED_BYTES, language_of

# Warning filters belong to the whole process.
_FILTERS = threading.Lock()
_GENERIC = re.compile(r"\s*(type \w+ *[=\[]|(class|def|async def) \w+\[)")
_JSON_STRING = r'(?P<string>"(?:[^"\\\n]|\\.)*+"?)'
_JSON_COMMENT = re.compile(_JSON_STRING + r"|//[^\n]*|/\*(?s:.*?)(?:\*/|\Z)")
_JSON_TRAILING_COMMA = re.compile(_JSON_STRING + r"|,(?=\s*+[\]}])")
# A Helm or Jinja template is not YAML until it is filled in.
_TEMPLATE = re.compile(r"^[ \t]*(\{\{|\{%)|\{\{-? *\.", re.MULTILINE)


def new_syntax_error(name: str, before: str, after: str) -> str | None:
    """One line about an error that `after` has and `before` did not."""
    if max(len(before), len(after)) > MAX_PARSED_BYTES:
        return None
    path = PurePath(name.lower())
    for check in _PARSERS.get(path.name) or _PARSERS.get(path.suffix, ()):
        error = _complaint(check, after)
        # A strict parser stops at the first error, so it can only judge a file that it accepted before.
        if error is None or not before.strip() or _complaint(check, before) is None:
            return error
    old = _damage(name, before)
    new = _damage(name, after)
    if len(new) <= len(old):
        return None
    known = Counter(what for _, what in old)
    for line, what in new:
        known[what] -= 1
        if known[what] < 0:
            return f"Syntax error at line {line}: {what}"
    return None


def unparsed_lines(name: str, text: str) -> list[int]:
    """The lines at which the file's structure could not be made out."""
    return [line for line, _ in _damage(name, text)]


def _python(text: str) -> None:
    with _FILTERS, warnings.catch_warnings(action="ignore"):
        try:
            ast.parse(text)
        except SyntaxError as error:
            # The project may be written for a newer Python than the one that runs us.
            if isinstance(error, IndentationError) or not _is_newer_python(error) or _damage("a.py", text):
                raise


def _is_newer_python(error: SyntaxError) -> bool:
    return error.msg.startswith("f-string") or bool(_GENERIC.match(error.text or ""))


def _json_with_comments(text: str) -> None:
    """As in tsconfig.json. Comments and trailing commas are blanked out, so that lines keep their numbers."""

    def blanked(found: re.Match[str]) -> str:
        return found["string"] or "\n" * found[0].count("\n")

    json.loads(_JSON_TRAILING_COMMA.sub(blanked, _JSON_COMMENT.sub(blanked, text)))


def _json_lines(text: str) -> None:
    for number, line in enumerate(text.split("\n"), 1):
        try:
            json.loads(line.strip() or "0")
        except json.JSONDecodeError as error:
            raise SyntaxError(error.msg, ("", number, 0, line)) from None


def _yaml(text: str) -> None:
    """Only parsed, never built, so tags such as !Ref are no error."""
    import yaml  # Slow to import, and seldom needed.

    try:
        for _ in yaml.parse(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader)):
            pass
    except yaml.YAMLError as error:
        if _TEMPLATE.search(text):
            return
        mark = getattr(error, "problem_mark", None)
        problem = getattr(error, "problem", None) or str(error).partition("\n")[0]
        raise SyntaxError(problem, ("", mark.line + 1 if mark else 1, 0, "")) from None


def _xml(text: str) -> None:
    """Expat fetches no outside entity unless it is given a handler for that."""
    try:
        expat.ParserCreate().Parse(text, True)
    except expat.ExpatError as error:
        raise SyntaxError(expat.ErrorString(error.code), ("", error.lineno, 0, "")) from None


def _csv(text: str) -> None:
    rows = csv.reader(StringIO(text, newline=""), strict=True)
    try:
        for _ in rows:
            pass
    except csv.Error as error:
        raise SyntaxError(str(error), ("", rows.line_num, 0, "")) from None


# For each suffix or whole name, the strictest first.
_PARSERS: dict[str, tuple[Callable[[str], object], ...]] = {
    ".py": (_python,),
    ".pyi": (_python,),
    ".json": (json.loads, _json_with_comments),
    ".jsonc": (_json_with_comments,),
    ".jsonl": (_json_lines,),
    ".ipynb": (json.loads,),
    ".toml": (tomllib.loads,),
    ".yaml": (_yaml,),
    ".yml": (_yaml,),
    ".csv": (_csv,),
    ".ndjson": (_json_lines,),
    **dict.fromkeys((".xml", ".svg", ".xsd", ".xaml", ".plist", ".csproj"), (_xml,)),
    **dict.fromkeys((".geojson", ".webmanifest", "composer.lock", "pipfile.lock"), (json.loads,)),
    **dict.fromkeys(("pipfile", "cargo.lock", "poetry.lock", "uv.lock"), (tomllib.loads,)),
}


def _complaint(check: Callable[[str], object], text: str) -> str | None:
    try:
        check(text.removeprefix("\ufeff"))
    except (SyntaxError, json.JSONDecodeError) as error:
        return f"Syntax error at line {error.lineno or 1}: {error.msg}"
    except ValueError as error:
        last_line = f"line {len(text.splitlines())}"
        return f"Syntax error: {str(error).replace('end of document', last_line):.120}"
    except (RecursionError, MemoryError):
        pass  # Nested too deeply for the parser to say.
    return None


def _damage(name: str, text: str) -> list[tuple[int, str]]:
    """The innermost places that tree-sitter could not parse, in order."""
    language = language_of(name)
    found = []
    pending = [language.parse(text.encode(errors="replace"))] if language else []
    while pending:
        node = pending.pop()
        broken = [child for child in node.children if child.has_error]
        pending += reversed(broken)
        if node.is_missing:
            found.append((node.start_point.row + 1, f"missing {node.type}"))
        elif node.has_error and not broken:
            near = (node.text or b"").strip().partition(b"\n")[0][:40].decode(errors="replace")
            found.append((node.start_point.row + 1, f"near {near.strip()}"))
    return found
