"""Finds the checks that a package has set up and whose tools are installed. Nothing is run to find out."""

import os
import re
import shutil
from collections.abc import Iterator
from pathlib import Path

from agent.checks.named import FILES, NamedCheck
from agent.testing.detect import package_script, read_or_nothing
from agent.testing.packages import Packages, as_argument

PYTHON = (".py", ".pyi")
SCRIPTS = (".ts", ".tsx", ".mts", ".cts", ".js", ".jsx", ".mjs", ".cjs", ".vue", ".svelte")
_TYPE_SCRIPTS = ("typecheck", "type-check", "check-types", "check:types", "test:types")
_WRITES_OR_WAITS = re.compile(r"--(?:fix|write|apply|watch)\b|\s-w\b")
_NAMES_ITS_FILES = re.compile(r"^(?:files|packages|modules)\s*=", re.MULTILINE)


def detect_checks(root: Path, folder: Path, suffix: str) -> list[NamedCheck]:
    """Those of one folder that have a say on files with this suffix."""
    finder = _Finder(root, folder)
    if suffix in PYTHON:
        commands = {"types": finder.python_types(), "lint": finder.python_lint()}
    elif suffix in SCRIPTS and finder.has_node_packages():
        commands = {"types": finder.node_types(), "lint": finder.script("lint")}
        # A build is slow, and finds little that a type checker does not.
        if not commands["types"]:
            commands["build"] = finder.script("build")
    else:
        commands = {}
    return [
        NamedCheck(name, command, folder, is_detected=True, needs_copy=name == "build")
        for name, command in commands.items()
        if command
    ]


class _Finder:
    """Reads one folder's configuration. Each method gives a command to run in that folder, or nothing."""

    def __init__(self, root: Path, folder: Path):
        self._root = root
        self._folder = folder
        self._place = root / folder

    def python_types(self) -> str:
        settings = self._section("mypy", "mypy.ini", ".mypy.ini", "setup.cfg")
        if settings is not None and (mypy := self._python_tool("mypy")):
            # Files that the project leaves out, such as its tests, would be checked if they were named.
            return mypy if _NAMES_ITS_FILES.search(settings) else f"{mypy} {FILES}"
        has_settings = self._has("pyrightconfig.json") or self._section("pyright") is not None
        return self._python_tool("pyright") if has_settings else ""

    def python_lint(self) -> str:
        has_settings = self._has("ruff.toml", ".ruff.toml") or self._section("ruff") is not None
        if has_settings and (ruff := self._python_tool("ruff")):
            return f"{ruff} check --no-fix --force-exclude --output-format concise {FILES}"
        has_settings = self._section("flake8", ".flake8", "setup.cfg", "tox.ini") is not None
        if has_settings and (flake8 := self._python_tool("flake8")):
            return f"{flake8} {FILES}"
        return ""

    def has_node_packages(self) -> bool:
        return any(self._installed("node_modules"))

    def node_types(self) -> str:
        if script := next(filter(None, map(self.script, _TYPE_SCRIPTS)), ""):
            return script
        compiler = next(self._installed("node_modules/.bin/tsc"), "")
        return f"{compiler} --noEmit" if compiler and self._has("tsconfig.json") else ""

    def script(self, name: str) -> str:
        script = package_script(self._place, name)
        manager = Packages(self._root).manager(self._folder)
        if not script or _WRITES_OR_WAITS.search(script) or not shutil.which(manager):
            return ""
        return f"{manager} run {name}"

    def _python_tool(self, name: str) -> str:
        own = [*self._installed(f".venv/bin/{name}"), *self._installed(f"venv/bin/{name}")]
        if own:
            return own[0]
        return name if shutil.which(name) else ""

    def _installed(self, name: str) -> Iterator[str]:
        """In this folder or one above it, as it would be typed here."""
        for levels, folder in enumerate((self._folder, *self._folder.parents)):
            if os.access(self._root / folder / name, os.X_OK):
                yield as_argument(Path("../" * levels, name))

    def _has(self, *names: str) -> bool:
        return any(os.access(self._place / name, os.F_OK) for name in names)

    def _section(self, tool: str, *ini_files: str) -> str | None:
        """The text of a tool's first table in pyproject.toml, or in one of its other files."""
        table = re.compile(rf"^\[+(?:tool\.)?{tool}[.\]].*\n?((?:(?!\[).*\n?)*)", re.MULTILINE)
        for name in ("pyproject.toml", *ini_files):
            if found := table.search(read_or_nothing(self._place / name)):
                return found[1]
        return None
