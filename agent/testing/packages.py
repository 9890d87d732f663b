"""The packages of a monorepo: which ones a change reaches, and the command that tests those alone."""

import json
import re
import shlex
from collections.abc import Iterable
from functools import cache, cached_property
from pathlib import Path
from typing import Any, NamedTuple

from agent.testing.command import steps
from agent.testing.detect import detect_test_command, package_script
from agent.workspace.git import Git

_MANIFESTS = ("package.json", "pyproject.toml", "setup.py", "go.mod", "Cargo.toml", "pom.xml")
_NOT_PACKAGES = {"node_modules", "vendor", "fixtures", "__fixtures__", "testdata"}
_DEPENDENCY_TABLES = ("dependencies", "devDependencies", "peerDependencies")
_LOCK_FILES = {"pnpm-lock.yaml": "pnpm", "yarn.lock": "yarn"}
_PROSE = (".md", ".rst")
_PYTHON_TESTS = re.compile(r"pytest|-m unittest|manage\.py test")
# Turborepo and Nx are not among these: they build what a package needs, and skip what has not changed.
_RUNS_EACH_PACKAGE = re.compile(
    r"npm (?:run )?test (?:--if-present )?(?:--workspaces|-ws)(?: --if-present)?"
    r"|pnpm (?:run )?(?:-r|--recursive) (?:run )?test"
    r"|yarn workspaces (?:foreach(?: -\S+)* )?run test"
    r"|lerna run test"
)


class Aim(NamedTuple):
    """The test command for some changes."""

    command: str | None
    is_beyond_whole: bool = False
    """The root's command does not run these tests, so nobody has said that they work here."""


class Packages:
    """A package is a folder below the root with a manifest of its own. Folders are relative to the root."""

    def __init__(self, root: Path):
        self._root = root
        self._detect = cache(detect_test_command)

    def around(self, path: str) -> list[Path]:
        """The packages that hold a file, innermost first."""
        return [folder for folder in Path(path).parents[:-1] if self._is_package(folder)]

    def dependents(self, packages: Iterable[Path]) -> list[Path]:
        """The other Node packages that need these, directly or through others."""
        given = set(packages)
        reached = {folder for folder in given if (self._root / folder / "package.json").is_file()}
        newest = reached
        while newest:
            names = [self._manifest(folder).get("name") for folder in newest]
            newest = {folder for folder, needs in self._needs.items() if any(name in needs for name in names)}
            newest -= reached
            reached |= newest
        return sorted(reached - given)

    def manager(self, package: Path) -> str:
        """A workspace has one lock file, at its top."""
        for folder in (package, *package.parents):
            for lock, tool in _LOCK_FILES.items():
                if (self._root / folder / lock).is_file():
                    return tool
        return "npm"

    def aim(self, paths: Iterable[str], whole: str | None) -> Aim:
        """The tests of what these files reach. `whole` is the root's command, which stands when in doubt."""
        is_python = whole is not None and bool(_PYTHON_TESTS.search(whole))
        if whole and not is_python and not self._only_runs_each_package(whole):
            return Aim(whole)
        changed = [path for path in paths if not path.endswith(_PROSE)]
        owners = set(map(self._node_owner if is_python else self._owner, changed))
        touched = sorted(owner for owner in owners if owner)
        lines = []
        for package in [*touched, *self.dependents(touched)]:
            if command := self._own_test_command(package):
                lines.append(in_folder(package, command))
        if whole and None in owners:
            return Aim(_one_after_another([whole, *lines]) if is_python else whole)
        if not lines:
            return Aim(whole)
        return Aim(_one_after_another(lines), is_beyond_whole=is_python or whole is None)

    def _is_package(self, folder: Path) -> bool:
        if _NOT_PACKAGES.intersection(folder.parts):
            return False
        return any((self._root / folder / name).is_file() for name in _MANIFESTS)

    def _owner(self, path: str) -> Path | None:
        """The innermost package with tests, if any has them: a package may hold a sample project."""
        packages = self.around(path)
        tested = [package for package in packages if self._own_test_command(package)]
        return next(iter(tested or packages), None)

    def _node_owner(self, path: str) -> Path | None:
        """A Python project's tests say nothing of its front end, if that has tests which can be run."""
        for package in [] if path.endswith(".py") else self.around(path):
            is_installed = (self._root / package / "node_modules").is_dir()
            if is_installed and self._own_test_command(package) == f"{self.manager(package)} test":
                return package
        return None

    def _own_test_command(self, package: Path) -> str | None:
        command = self._detect(self._root / package)
        return f"{self.manager(package)} test" if command == "npm test" else command

    def _only_runs_each_package(self, command: str) -> bool:
        if command not in ("npm test", "pnpm test", "yarn test") or package_script(self._root, "pretest"):
            return False
        found = steps(package_script(self._root, "test"))
        return len(found) == 1 and bool(_RUNS_EACH_PACKAGE.fullmatch(" ".join(found[0].values)))

    @cached_property
    def _needs(self) -> dict[Path, list[str]]:
        """The names that each Node package depends on."""
        options = ("-z", "--cached", "--others", "--exclude-standard")
        listing = Git(self._root).lookup("ls-files", *options)
        folders = [Path(name).parent for name in listing.split("\0") if name.endswith("/package.json")]
        needs = {}
        for folder in filter(self._is_package, folders):
            tables = map(self._manifest(folder).get, _DEPENDENCY_TABLES)
            needs[folder] = [name for table in tables if isinstance(table, dict) for name in table]
        return needs

    def _manifest(self, package: Path) -> dict[str, Any]:
        try:
            manifest = json.loads((self._root / package / "package.json").read_bytes())
        except (OSError, ValueError):
            return {}
        return manifest if isinstance(manifest, dict) else {}


def _one_after_another(lines: list[str]) -> str:
    return lines[0] if len(lines) == 1 else " && ".join(f"({line})" for line in lines)


def in_folder(folder: Path, command: str) -> str:
    """A line of shell for the root that runs `command` in a folder below it."""
    return f"cd {as_argument(folder)} && {command}" if folder.parts else command


def as_argument(path: Path) -> str:
    """Quoted, and never taken for an option."""
    name = path.as_posix()
    return shlex.quote(f"./{name}" if name.startswith("-") else name)
