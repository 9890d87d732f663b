"""Finds a project's test command from its files."""

import json
import os
import re
import shlex
import shutil
import subprocess
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

_NOT_SOURCE = {"node_modules", "venv", "env", "build", "dist", "target", "vendor", "site-packages"}
_MAX_FOLDERS = 2000
_MAX_TEST_FILES = 50
_PYTHON_PROJECT = ("pyproject.toml", "setup.py", "setup.cfg", "pytest.ini", "tox.ini")
_PYTEST_SETTINGS = (
    "pyproject.toml",
    "setup.cfg",
    "pytest.ini",
    "tox.ini",
    "conftest.py",
    "tests/conftest.py",
)
_PYTEST_DJANGO = re.compile(r"pytest[\s\S]*(?:DJANGO_SETTINGS_MODULE|--ds\b)|django\.setup\(\)|pytest_django")
_NEEDS_PYTEST = re.compile(r"^(?:import pytest|from pytest|(?:async )?def test)", re.MULTILINE)
_LOCK_FILES = {"pnpm-lock.yaml": "pnpm", "yarn.lock": "yarn"}


def detect_test_command(root: Path) -> str | None:
    """A declared project comes before a Makefile, and that before loose Python test files."""
    for find in (_django, _declared_python, _node, _compiled, _make, _python):
        if command := find(root):
            return command
    return None


def _django(root: Path) -> str | None:
    """Django's tests need its settings and a database, which pytest sets up only through pytest-django."""
    scripts = [root / "manage.py", *sorted(root.glob("[!.]*/manage.py"))]
    script = next((path for path in scripts if "django" in read_or_nothing(path).lower()), None)
    if script is None:
        return None
    settings = (
        read_or_nothing(folder / name) for folder in {root, script.parent} for name in _PYTEST_SETTINGS
    )
    if any(_PYTEST_DJANGO.search(text) for text in settings):
        return _python(root)
    python = _as_typed(_interpreter(root))
    if script.parent == root:
        return f"{python} manage.py test"
    # A manage.py further down may be a sample or a test site, beside the project's own tests.
    tests = list(islice(_python_tests(root), _MAX_TEST_FILES))
    if not tests or not all(path.is_relative_to(script.parent) for path in tests):
        return None
    folder = shlex.quote(script.parent.name)
    return f"{python} {folder}/manage.py test {folder}"


def _declared_python(root: Path) -> str | None:
    is_declared = any((root / name).is_file() for name in _PYTHON_PROJECT)
    return _python(root) if is_declared and not _is_native(root) else None


def read_or_nothing(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig", errors="replace") if path.is_file() else ""
    except OSError:
        return ""


def _is_native(root: Path) -> bool:
    """A Rust or Go project may keep a pyproject.toml only for its scripts."""
    has_python_tests = any(any((root / name).glob("**/*.py")) for name in ("tests", "test"))
    return _compiled(root) is not None and not has_python_tests


def package_script(root: Path, name: str) -> str:
    """A script of package.json, or nothing."""
    try:
        script = json.loads(read_or_nothing(root / "package.json"))["scripts"][name]
    except (ValueError, LookupError, TypeError):
        return ""
    return script.strip() if isinstance(script, str) else ""


def _node(root: Path) -> str | None:
    script = package_script(root, "test")
    if not script or "no test specified" in script:
        return None
    return next((tool for lock, tool in _LOCK_FILES.items() if (root / lock).is_file()), "npm") + " test"


def _compiled(root: Path) -> str | None:
    if (root / "Cargo.toml").is_file():
        return "cargo test --no-fail-fast"
    if (root / "go.mod").is_file():
        return "go test ./..."
    if (root / "pom.xml").is_file():
        return "./mvnw -B test" if os.access(root / "mvnw", os.X_OK) else "mvn -B test"
    return None


def makefile(root: Path) -> str:
    return "\n".join(read_or_nothing(root / name) for name in ("GNUmakefile", "makefile", "Makefile"))


def _make(root: Path) -> str | None:
    rules = makefile(root)
    targets = {name for names in re.findall(r"^([\w .-]+)::?(?![:=])", rules, re.M) for name in names.split()}
    return next((f"make {target}" for target in ("test", "check") if target in targets), None)


def _python(root: Path) -> str | None:
    tests = list(islice(_python_tests(root), _MAX_TEST_FILES))
    if not tests:
        return None
    python = _interpreter(root)
    run = _as_typed(python)
    if _has_pytest(root, python):
        return f"{run} -m pytest"
    sources = [read_or_nothing(path) for path in tests]
    needs_pytest = any(_NEEDS_PYTEST.search(source) for source in sources)
    if not needs_pytest and any("TestCase" in source for source in sources):
        return f"{run} -m unittest{_discovery(root, tests)}"
    # pytest may be installed as a program of its own. If it is not, the run says that it is missing.
    return "pytest" if run == Path(python).name and shutil.which("pytest") else f"{run} -m pytest"


def _python_tests(root: Path) -> Iterator[Path]:
    for folder, folders, files in islice(os.walk(root), _MAX_FOLDERS):
        folders[:] = sorted(
            (name for name in folders if name[0] != "." and name not in _NOT_SOURCE),
            key=lambda name: (not name.startswith("test"), name),
        )
        yield from (
            Path(folder, name)
            for name in sorted(files)
            if re.fullmatch(r"(?:tests?|test_.*|.*_test)\.py", name)
        )


def _discovery(root: Path, tests: list[Path]) -> str:
    """unittest looks only in packages, and only at test*.py."""
    folder = tests[0].parent.relative_to(root)
    reachable = all((root / part / "__init__.py").is_file() for part in (folder, *folder.parents)[:-1])
    options = "" if reachable else f" -s {shlex.quote(str(folder))}"
    if not tests[0].name.startswith("test"):
        options += " -p '*_test.py'"
    return f" discover{options}" if options else ""


def _interpreter(root: Path) -> str:
    for name in (".venv/bin/python", "venv/bin/python"):
        if os.access(root / name, os.X_OK):
            return name
    return shutil.which("python") or shutil.which("python3") or "python3"


def _as_typed(python: str) -> str:
    return shlex.quote(python) if python.startswith((".venv/", "venv/")) else Path(python).name


def _has_pytest(root: Path, python: str) -> bool:
    if not Path(python).is_absolute():
        # The repository's own interpreter is its code, and must not run outside the sandbox.
        environment = (root / python).parent.parent
        if any(environment.glob("lib/*/site-packages/pytest")):
            return True
        shared = "include-system-site-packages = true" in read_or_nothing(environment / "pyvenv.cfg")
        return shared and shutil.which("pytest") is not None
    probe = "import importlib.util, sys; sys.exit(not importlib.util.find_spec('pytest'))"
    try:
        return subprocess.run([python, "-c", probe], cwd="/", capture_output=True, timeout=10).returncode == 0
    except (OSError, subprocess.TimeoutExpired):
        return False
