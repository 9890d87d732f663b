"""Syntax errors that an edit introduced."""

import ast
import json
import re
import threading
import tomllib
import warnings
from collections import Counter
from collections.abc import Callable
from pathlib import PurePath

from agent.code.syntax.languages import MAX_PARSED_BYTES, language_of

# Warning filters belong to the whole process.
_FILTERS = threading.Lock()
_GENERIC = re.compile(r"\s*(type \w+ *[=\[]|(class|def|async def) \w+\[)")


def new_syntax_error(name: str, before: str, after: str) -> str | None:
    """One line about an error that `after` has and `before` did not."""
    if max(len(before), len(after)) > MAX_PARSED_BYTES:
        return None
    check = _STRICT.get(PurePath(name).suffix.lower())
    if check:
        error = _complaint(check, after)
        # A strict parser stops at the first error, so it can only judge a file that it accepted before.
        if error is None or not before.strip() or _complaint(check, before) is None:
            return error
    old, new = _damage(name, before), _damage(name, after)
    if len(new) <= len(old):
        return None
    known = Counter(what for _, what in old)
    for line, what in new:
        known[what] -= 1
        if known[what] < 0:
            return f"Syntax error at line {line}: {what}"
    return None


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


_STRICT: dict[str, Callable[[str], object]] = {
    ".py": _python,
    ".pyi": _python,
    ".json": json.loads,
    ".toml": tomllib.loads,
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
