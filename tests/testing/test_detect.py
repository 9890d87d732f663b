import sys
from pathlib import Path

import pytest

from agent.testing.detect import detect_test_command

UNITTEST = "import unittest\nclass T(unittest.TestCase): ...\n"
VENV = {".venv/bin/python": ""}
WITH_PYTEST = {**VENV, ".venv/lib/python3.12/site-packages/pytest/__init__.py": ""}
MANAGE = "from django.core.management import execute_from_command_line\n"
DJANGO = {"manage.py": MANAGE, "shop/tests.py": UNITTEST}
JEST = {"package.json": '\ufeff{"scripts": {"test": "jest"}}'}


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({}, None),
        ({"pyproject.toml": ""}, None),
        ({**WITH_PYTEST, "test_a.py": UNITTEST}, ".venv/bin/python -m pytest"),
        ({**VENV, "test_a.py": UNITTEST}, ".venv/bin/python -m unittest"),
        ({**VENV, "tests/test_a.py": UNITTEST}, ".venv/bin/python -m unittest discover -s tests"),
        ({**VENV, "tests/test_a.py": "def test_a(): ..."}, ".venv/bin/python -m pytest"),
        ({**WITH_PYTEST, **DJANGO, **JEST, "pyproject.toml": ""}, ".venv/bin/python manage.py test"),
        (
            {**WITH_PYTEST, **DJANGO, "pytest.ini": "[pytest]\nDJANGO_SETTINGS_MODULE = site.settings"},
            ".venv/bin/python -m pytest",
        ),
        (
            {**VENV, **{f"site/{name}": text for name, text in DJANGO.items()}},
            ".venv/bin/python site/manage.py test site",
        ),
        ({**WITH_PYTEST, "demo/manage.py": MANAGE, "tests/test_a.py": ""}, ".venv/bin/python -m pytest"),
        ({**WITH_PYTEST, "manage.py": "import flask", "test_a.py": ""}, ".venv/bin/python -m pytest"),
        (JEST, "npm test"),
        ({**JEST, "pnpm-lock.yaml": ""}, "pnpm test"),
        ({**JEST, "yarn.lock": "", "tools/test_a.py": ""}, "yarn test"),
        ({"package.json": '{"scripts": {"test": "echo Error: no test specified && exit 1"}}'}, None),
        ({"package.json": "[1,"}, None),
        ({"Cargo.toml": "", "pyproject.toml": "", "ci/test_a.py": ""}, "cargo test --no-fail-fast"),
        ({"go.mod": ""}, "go test ./..."),
        ({"pom.xml": ""}, "mvn -B test"),
        ({"Makefile": "test := 1\nlint check: all\n"}, "make check"),
    ],
)
def test_detects(repo, files, expected):
    for name, content in files.items():
        repo.write(name, content).chmod(0o755)
    assert detect_test_command(repo.root) == expected


def test_the_python_asked_for_pytest_is_the_one_that_will_run(repo, monkeypatch):
    repo.write("test_a.py", UNITTEST)
    bare = repo.write(".bin/python", "#!/bin/sh\nexit 1\n")
    bare.chmod(0o755)
    ours = Path(sys.executable).parent
    for path, runner in ((f"{ours}:{bare.parent}", "pytest"), (f"{bare.parent}:{ours}", "unittest")):
        monkeypatch.setenv("PATH", path)
        assert detect_test_command(repo.root) == f"python -m {runner}"
