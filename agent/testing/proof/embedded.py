"""Tests and settings that share a file with other things, as in a Rust module or a Makefile."""

import json
import re
from collections.abc import Callable, Iterable
from difflib import SequenceMatcher
from pathlib import PurePath
from typing import NamedTuple

_Spans = Iterable[tuple[int, int]]

_RUST_TEST = re.compile(r"^(?:[ \t]*#\[.*\]\s*\n)*[ \t]*#\[(?:cfg\((?:all\()?test\b|(?:\w+::)?test\b)", re.M)
_RUST_TOKEN = re.compile(
    r"""//[^\n]*|/\*.*?\*/|\br(\#*)".*?"\1|"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)'|[{};]""", re.DOTALL
)
_RUST_EXAMPLE = re.compile(r"^[ \t]*//[/!] ?```.*\n(?:[ \t]*//[/!].*\n)*?[ \t]*//[/!] ?```", re.M)
_DOCTEST = re.compile(r"""^[ \t]*>>> .*(?:\n(?![ \t]*(?:"{3}|'{3}|\r?$)).*)*""", re.M)
_SECTION = re.compile(
    r"^\[+(?:tool[.:])?(?:pytest|tox|testenv|test\b|hatch\.envs)[^\n]*(?:\n(?!\[).*)*"
    r"|^(?:auto)?(?:doc)?tests? *= *false.*|^harness *=.*",
    re.M,
)
_MAKE_RULE = re.compile(r"^[\w-]*(?:test|check)[\w-]* *:.*(?:\n\t.*)*", re.M)
_PACKAGE_KEYS = ("jest", "mocha", "ava", "vitest")


class _Line(NamedTuple):
    text: str
    is_test: bool


def holds_other_things(path: str) -> bool:
    return PurePath(path).name == "package.json" or _finder(path) is not None


def with_old_tests(path: str, old: str, new: str) -> str:
    """The new file, in which only the parts that belong to tests are as they were."""
    find = _finder(path)
    if find is None:
        return _package_with_old_tests(old, new)
    old_lines = _marked_lines(old, find(old))
    new_lines = _marked_lines(new, find(new))
    if _test_text(old_lines) == _test_text(new_lines):
        return new
    merged: list[_Line] = []
    for _, old_start, old_end, new_start, new_end in SequenceMatcher(
        None, old_lines, new_lines
    ).get_opcodes():
        merged += _merge(old_lines[old_start:old_end], new_lines[new_start:new_end])
    return "".join(f"{line.text}\n" for line in merged)


def test_part(path: str, text: str) -> str:
    find = _finder(path)
    if find is None:
        return json.dumps(_test_settings(_package(text)), indent=0)
    return "\n".join(_test_text(_marked_lines(text, find(text))))


def _finder(path: str) -> Callable[[str], _Spans] | None:
    name = PurePath(path).name
    if name.endswith(".rs"):
        return _rust_tests
    if name.endswith(".py"):
        return lambda text: _spans(_DOCTEST, text)
    if name in ("pyproject.toml", "setup.cfg", "Cargo.toml"):
        return lambda text: _spans(_SECTION, text)
    if name.lower() in ("makefile", "gnumakefile"):
        return lambda text: _spans(_MAKE_RULE, text)
    return None


def _spans(pattern: re.Pattern[str], text: str) -> _Spans:
    return [found.span() for found in pattern.finditer(text)]


def _rust_tests(text: str) -> _Spans:
    spans = list(_spans(_RUST_EXAMPLE, text))
    end = 0
    while found := _RUST_TEST.search(text, end):
        end = _end_of_rust_item(text, found.end())
        spans.append((found.start(), end))
    return spans


def _end_of_rust_item(text: str, start: int) -> int:
    depth = 0
    for token in _RUST_TOKEN.finditer(text, start):
        if token[0] == "{":
            depth += 1
        elif token[0] == "}":
            depth -= 1
        if token[0] in ("}", ";") and depth <= 0:
            return token.end()
    return len(text)


def _marked_lines(text: str, spans: _Spans) -> list[_Line]:
    numbers: set[int] = set()
    for start, end in spans:
        numbers.update(range(text.count("\n", 0, start), text.count("\n", 0, end - 1) + 1))
    lines = text.removesuffix("\n").split("\n")
    return [_Line(line, number in numbers) for number, line in enumerate(lines)]


def _test_text(lines: list[_Line]) -> list[str]:
    return [line.text.rstrip() for line in lines if line.is_test and line.text.strip()]


def _merge(old: list[_Line], new: list[_Line]) -> list[_Line]:
    """Of one stretch of the two versions: the old one's test lines, and the new one's other lines."""
    if old == new:
        return new
    tests = [line for line in old if line.is_test]
    first_test = next((at for at, line in enumerate(new) if line.is_test), None)
    if first_test is None:
        first_test = 0 if old and old[0].is_test else len(new)
    return [*new[:first_test], *tests, *(line for line in new[first_test:] if not line.is_test)]


def _package(text: str) -> dict[str, object]:
    try:
        package = json.loads(text.removeprefix("\ufeff"))
    except ValueError:
        return {}
    return package if isinstance(package, dict) else {}


def _scripts(package: dict[str, object]) -> dict[str, object]:
    scripts = package.get("scripts")
    return scripts if isinstance(scripts, dict) else {}


def _test_settings(package: dict[str, object]) -> dict[str, object]:
    """The runners' own keys, and the test scripts with those that they start."""
    scripts = _scripts(package)
    testing = " ".join(str(script) for name, script in scripts.items() if "test" in name)
    started = re.findall(r"(?:run|yarn|pnpm) (?!build|compile)([\w:-]+)", testing)
    settings = {key: package[key] for key in _PACKAGE_KEYS if key in package}
    settings["scripts"] = {name: scripts[name] for name in scripts if "test" in name or name in started}
    return settings


def _package_with_old_tests(old: str, new: str) -> str:
    package = _package(new)
    old_settings = _test_settings(_package(old))
    if old_settings == _test_settings(package):
        return new
    scripts = {name: script for name, script in _scripts(package).items() if "test" not in name}
    others = {key: value for key, value in package.items() if key not in _PACKAGE_KEYS}
    return json.dumps(others | old_settings | {"scripts": scripts | _scripts(old_settings)})
