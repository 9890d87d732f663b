import asyncio
import shlex
import sys

import pytest

from agent.core.outcome import Failure, Location
from agent.testing.coverage.base import Coverage, Wanted
from agent.testing.coverage.base import tests_only as narrowed
from agent.testing.coverage.measure import measure
from tests.driver import PYTEST

PYTHON = shlex.quote(sys.executable)
SIGN = "def sign(n):\n    if n < 0:\n        return 1\n    return 1\n"
TESTS = """\
import unittest

from sign import sign


class SignTest(unittest.TestCase):
    def test_negative(self):
        self.assertEqual(sign(-1), -1)

    def test_positive(self):
        self.assertEqual(sign(1), 1)
"""
IN_PYTEST = "test_sign.py::SignTest::test_negative"


def record(context, command, name, file="test_sign.py", seconds=60):
    root = context.paths.root
    failures = [Failure(name, locations=(Location(file, 1),))]
    files = [path.name for path in root.iterdir()]
    return asyncio.run(measure(context.workspace.shell, root, command, Wanted(failures), files, seconds))


@pytest.fixture
def project(repo):
    repo.write("sign.py", SIGN)
    repo.write("test_sign.py", TESTS)
    repo.write(".gitignore", "__pycache__\n")
    repo.commit()
    return repo


@pytest.mark.parametrize(
    ("command", "name"),
    [
        (f"{PYTEST} -x --junitxml=report.xml | tee log.txt", IN_PYTEST),
        (f"PYTHONPATH=. {PYTHON} -m unittest", "test_sign.SignTest.test_negative"),
    ],
)
def test_each_python_test_has_its_own_lines_and_the_tree_stays_as_it_was(project, context, command, name):
    coverage = record(context, command, name)

    assert [run["sign.py"] for run in coverage.wanted] == [{2, 3}]
    assert [run["sign.py"] for run in coverage.others] == [{2, 4}]
    assert project.git("status", "--porcelain") == ""


def test_a_test_that_passes_the_second_time_is_no_evidence(project, context):
    project.write("sign.py", SIGN.replace("return 1", "return -1", 1))

    assert record(context, PYTEST, IN_PYTEST).wanted == []


def test_a_run_that_hangs_is_ended_at_the_limit(project, context):
    project.write("conftest.py", "import time\n\ntime.sleep(600)\n")

    assert record(context, PYTEST, IN_PYTEST, seconds=0.5) == Coverage()


def attempting(*statements):
    tries = "".join(f"with contextlib.suppress(OSError):\n    {each}\n" for each in statements)
    return f"import contextlib, os, shutil, tempfile\n\n{tries}"


def test_a_python_test_cannot_change_the_repository_but_has_its_temporary_files(project, context):
    changes = [
        "open('made.txt', 'w')",
        "os.remove('data/a')",
        "os.rename('data', 'b')",
        "shutil.rmtree('data')",
    ]
    temporary = "with tempfile.TemporaryDirectory() as folder:\n    open(folder + '/a', 'w').close()\n"
    project.write("conftest.py", attempting(*changes) + temporary)
    project.write("data/a", "kept")
    project.commit()

    assert record(context, PYTEST, IN_PYTEST).wanted
    assert project.git("status", "--porcelain") == ""


@pytest.mark.needs("bwrap")
def test_in_the_sandbox_no_program_can_write_to_the_repository(project, context):
    project.write("conftest.py", attempting("os.system('touch made.txt')"))

    assert record(context, PYTEST, IN_PYTEST).wanted
    assert not (project.root / "made.txt").exists()


@pytest.mark.needs("node")
def test_each_node_test_has_its_own_lines(repo, context):
    repo.write("sign.js", "exports.sign = (n) => {\n  if (n < 0) {\n    return 1;\n  }\n  return 1;\n};\n")
    repo.write(
        "sign.test.js",
        "const test = require('node:test');\nconst assert = require('node:assert');\n"
        "const { sign } = require('./sign');\n"
        "test('negative', () => assert.equal(sign(-1), -1));\n"
        "test('positive', () => assert.equal(sign(1), 1));\n",
    )
    coverage = record(context, "node --test", "negative", "sign.test.js")

    assert [run["sign.js"] & {3, 5} for run in coverage.wanted] == [{3}]
    assert [run["sign.js"] & {3, 5} for run in coverage.others] == [{5}]


@pytest.mark.needs("go")
def test_each_go_test_has_its_own_lines(repo, context):
    repo.write("go.mod", "module example.com/sign\n\ngo 1.19\n")
    repo.write(
        "sign.go", "package sign\n\nfunc Sign(n int) int {\n\tif n < 0 {\n\t\treturn 1\n\t}\n\treturn 1\n}\n"
    )
    repo.write(
        "sign_test.go",
        'package sign\n\nimport "testing"\n\n'
        "func TestNegative(t *testing.T) {\n\tif Sign(-1) != -1 {\n\t\tt.Fail()\n\t}\n}\n\n"
        "func TestPositive(t *testing.T) {\n\tif Sign(1) != 1 {\n\t\tt.Fail()\n\t}\n}\n",
    )
    coverage = record(context, "go test ./...", "TestNegative", "sign_test.go", seconds=120)

    assert [run["sign.go"] & {5, 7} for run in coverage.wanted] == [{5}]
    assert [run["sign.go"] & {5, 7} for run in coverage.others] == [{7}]


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("ruff check --fix . && pytest -q > log.txt", "pytest -q"),
        ("cd api && make build && pytest", "cd api && pytest"),
        ("pytest a && pytest b", None),
    ],
)
def test_only_the_step_that_runs_the_tests_is_repeated(command, expected):
    assert narrowed(command) == expected
