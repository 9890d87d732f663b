import shlex
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent.core.errors import ToolError
from agent.testing.filters import with_filter


@pytest.fixture
def root(tmp_path):
    (tmp_path / "tests").mkdir()
    (tmp_path / "Makefile").write_text("test:\n\tpytest $(ARGS)\ncheck:\n\tpytest\n")
    (tmp_path / "package.json").write_text('{"scripts": {"test": "jest", "test:all": "jest && eslint ."}}')
    return tmp_path


@pytest.mark.parametrize(
    ("command", "words", "expected"),
    [
        ("pytest -q", " ", "pytest -q"),
        ("pytest -q", "test_a", "pytest -q -k test_a"),
        ("pytest", "a and not b", "pytest -k 'a and not b'"),
        ("pytest", "-k 'a or b' -x", "pytest -k 'a or b' -x"),
        ("pytest tests -q", "tests/a.py::t[a b]", "pytest -q 'tests/a.py::t[a b]'"),
        ("pytest --cov tests tests", "a.py", "pytest --cov tests a.py"),
        ("CI=1 uv run python -m pytest", "a.py", "CI=1 uv run python -m pytest a.py"),
        ("cd . && pytest 2>&1 | tail -5 # all", "a.py", "cd . && pytest a.py 2>&1 | tail -5 # all"),
        ("npm ci && npm test", "adds up", "npm ci && npm test -- -t 'adds up'"),
        ("pnpm test", "a.test.js", "pnpm test a.test.js"),
        ("node --test tests", "adds", "node --test-name-pattern=adds --test tests"),
        ("python -m unittest discover -v", "tests/a.py::A::b", "python -m unittest -v tests.a.A.b"),
        ("python -m unittest discover -s tests", "tests/a.py", "python -m unittest discover -s tests -k a"),
        ("python -m unittest", "test_b", "python -m unittest -k test_b"),
        ("python -m unittest", "CartTest.test_b", "python -m unittest -k CartTest.test_b"),
        ("python -m unittest", "CartTest::test_b", "python -m unittest -k CartTest.test_b"),
        ("pytest", "CartTest.test_b[a.b]", "pytest -k 'CartTest and test_b[a.b]'"),
        ("go test ./...", "TestA/b", "go test ./... -run TestA/b"),
        ("go test ./...", "cart/a_test.go", "go test ./cart"),
        ("cargo test --lib -- --nocapture", "a::b", "cargo test --lib -- --nocapture a::b"),
        ("cargo test", "tests/api.rs", "cargo test --test api --"),
        ("mvn -B test", "shop.CartTest.adds", "mvn -B test '-Dtest=shop.CartTest#adds'"),
        ("ctest --test-dir build", "cart", "ctest --test-dir build -R cart"),
        ("make test", "a.py -x", "make test 'ARGS=a.py -x'"),
        ("sh run.sh", "; touch m", "sh run.sh ';' touch m"),
    ],
)
def test_passes_the_filter_as_the_runner_takes_it(root, command, words, expected):
    assert with_filter(command, words, root) == expected


@pytest.mark.parametrize(
    ("command", "words"),
    [
        *(
            (command, "touch m")
            for command in (
                "A=1",
                "env A=1",
                "sh",
                "sh -c",
                "python",
                "./a; ./b",
                "pytest; npm test",
                "uv run",
            )
        ),
        ("sh -c 'pytest'", "a"),
        ("make check", "clean"),
        ("make test", "$(touch m)"),
        ("npm run test:all", "a"),
        ("go test", "-exec touch"),
        ("pytest", "--basetemp=src"),
        ("pytest", "a\0"),
    ],
)
def test_refuses_what_would_not_select_tests(root, command, words):
    with pytest.raises(ToolError):
        with_filter(command, words, root)


@given(st.lists(st.text("ab ;&|$()`'\"\\<>*#\n", min_size=1), min_size=1, max_size=4))
def test_the_shell_sees_only_arguments(root, words):
    command = with_filter("printf '%s\\0'", shlex.join(words), root)
    printed = subprocess.run(command, shell=True, cwd=root, capture_output=True, text=True).stdout
    assert printed.split("\0")[:-1] == words
