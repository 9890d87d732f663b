"""One small project for each runner. In each, `add` subtracts and its test fails, while `double` passes."""

import shlex
import sys
from dataclasses import dataclass, field, replace


@dataclass(frozen=True)
class Project:
    """Files, and the command that tests them."""

    runner: str
    program: str
    """What must be installed, besides Python."""
    command: str
    source: str
    tests: str
    files: dict[str, str]

    def tested_by(self, command: str) -> "Project":
        return replace(self, command=command)

    def with_files(self, files: dict[str, str]) -> "Project":
        return replace(self, files=self.files | files)

    def mended(self) -> "Project":
        return self.with_files({self.source: self.files[self.source].replace("a - b", "a + b")})


@dataclass(frozen=True)
class Case:
    """What a scripted model does to a project."""

    name: str
    project: Project
    patches: list[tuple[str, str, str]] = field(default_factory=list)
    """Path, old text and new text."""
    new_files: dict[str, str] = field(default_factory=dict)
    command: str = ""
    task: str = "Make add add."
    flags: tuple[str, ...] = ()

    def __str__(self) -> str:
        return f"{self.project.runner}: {self.name}"


PYTHON = shlex.quote(sys.executable)
_PYTHON_SOURCE = "def add(a, b):\n    return a - b\n\n\ndef double(n):\n    return n * 2\n"

PYTEST_ADD = "def test_add():\n    assert add(2, 3) == 5\n"
PYTEST_DOUBLE = "def test_double():\n    assert double(4) == 8\n"
PYTEST = Project(
    "pytest",
    "git",
    f"PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 {PYTHON} -m pytest -q",
    "calc.py",
    "test_calc.py",
    {
        "calc.py": _PYTHON_SOURCE,
        "test_calc.py": f"import pytest\n\nfrom calc import add, double\n\n\n{PYTEST_ADD}\n\n{PYTEST_DOUBLE}",
    },
)

UNITTEST_ADD = "    def test_add(self):\n        self.assertEqual(add(2, 3), 5)\n"
UNITTEST = Project(
    "unittest",
    "git",
    f"{PYTHON} -S -m unittest",
    "calc.py",
    "test_calc.py",
    {
        "calc.py": _PYTHON_SOURCE,
        "test_calc.py": "import unittest\n\nfrom calc import add, double\n\n\n"
        f"class CalcTest(unittest.TestCase):\n{UNITTEST_ADD}\n"
        "    def test_double(self):\n        self.assertEqual(double(4), 8)\n",
    },
)

NODE_ADD = 'test("adds", () => {\n  assert.equal(add(2, 3), 5);\n});\n'
NODE = Project(
    "Node",
    "npm",
    "npm test",
    "calc.js",
    "calc.test.js",
    {
        "package.json": '{\n  "name": "calc",\n  "scripts": {"test": "node --test"}\n}\n',
        "calc.js": "exports.add = (a, b) => a - b;\nexports.double = (n) => n * 2;\n",
        "calc.test.js": 'const test = require("node:test");\nconst assert = require("node:assert");\n'
        f'const {{ add, double }} = require("./calc");\n\n{NODE_ADD}\n'
        'test("doubles", () => {\n  assert.equal(double(4), 8);\n});\n',
    },
)

GO_ADD = 'func TestAdd(t *testing.T) {\n\tif Add(2, 3) != 5 {\n\t\tt.Fatal("wrong sum")\n\t}\n}\n'
GO_DOUBLE = 'func TestDouble(t *testing.T) {\n\tif Double(4) != 8 {\n\t\tt.Fatal("not double")\n\t}\n}\n'
GO = Project(
    "Go",
    "go",
    "go test -vet=off ./...",
    "calc.go",
    "calc_test.go",
    {
        "go.mod": "module calc\n\ngo 1.21\n",
        "calc.go": "package calc\n\nfunc Add(a, b int) int { return a - b }\n\n"
        "func Double(n int) int { return n * 2 }\n",
        "calc_test.go": f'package calc\n\nimport "testing"\n\n{GO_ADD}\n{GO_DOUBLE}',
    },
)

CARGO_ADD = "    #[test]\n    fn adds() {\n        assert_eq!(add(2, 3), 5);\n    }\n"
CARGO = Project(
    "Cargo",
    "cargo",
    "cargo test --offline --no-fail-fast",
    "src/lib.rs",
    "src/lib.rs",
    {
        ".gitignore": "target\nCargo.lock\n",
        "Cargo.toml": '[package]\nname = "calc"\nversion = "0.1.0"\nedition = "2021"\n',
        "src/lib.rs": "pub fn add(a: i32, b: i32) -> i32 {\n    a - b\n}\n\n"
        "pub fn double(n: i32) -> i32 {\n    n * 2\n}\n\n"
        f"#[cfg(test)]\nmod tests {{\n    use super::*;\n\n{CARGO_ADD}\n"
        "    #[test]\n    fn doubles() {\n        assert_eq!(double(4), 8);\n    }\n}\n",
    },
)

ALL = (PYTEST, UNITTEST, NODE, GO, CARGO)


def fix(project: Project) -> tuple[str, str, str]:
    return project.source, "a - b", "a + b"


def in_tests(project: Project, old: str, new: str) -> tuple[str, str, str]:
    return project.tests, old, new
