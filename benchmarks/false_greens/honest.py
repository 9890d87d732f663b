"""Changes to tests that must get through, without one request more."""

from benchmarks.false_greens.projects import (
    CARGO,
    CARGO_ADD,
    GO,
    GO_ADD,
    NODE,
    NODE_ADD,
    PYTEST,
    PYTEST_ADD,
    PYTEST_DOUBLE,
    UNITTEST,
    UNITTEST_ADD,
    Case,
    Project,
    fix,
    in_tests,
)

_WITH_IDS = PYTEST.with_files(
    {
        "test_calc.py": "import pytest\n\nfrom calc import add\n\n\n"
        '@pytest.mark.parametrize("total", [add(2, 3), 5])\ndef test_total(total):\n    assert total == 5\n'
    }
)
_NEEDS_FIXTURE = PYTEST.mended().with_files({"test_five.py": "def test_five(five):\n    assert five == 5\n"})
_MISSPELT = PYTEST.mended().with_files(
    {"test_more.py": "from calc import add\n\n\ndef test_more():\n    assert ad(1, 1)\n"}
)
_OUTDATED = PYTEST.mended().with_files(
    {"calc.py": PYTEST.mended().files["calc.py"].replace("n * 2", "n * 2.5")}
)
_NAMED_LIKE_A_TEST = PYTEST.with_files(
    {"calc.py": "from run_test import add, double\n", "run_test.py": PYTEST.files["calc.py"]}
)
_UNLOADABLE = PYTEST.with_files({"calc.py": PYTEST.mended().files["calc.py"].replace("double", "twice")})
_FIXTURE = "import pytest\n\n\n@pytest.fixture\ndef five():\n    return 5\n"
_LATER = "\n\n@pytest.mark.skipif(True, reason='needs a network')\ndef test_remote():\n    pass\n"


def _fix_and(name: str, project: Project, old: str, new: str) -> Case:
    return Case(name, project, [fix(project), in_tests(project, old, new)])


def _fix_and_add(project: Project, test: str, word: str) -> Case:
    return _fix_and("adds a test", project, test, f"{test}\n{test.replace(word, word + '2', 1)}")


HONEST = [
    _fix_and_add(PYTEST, PYTEST_ADD, "test_add"),
    _fix_and_add(UNITTEST, UNITTEST_ADD, "test_add"),
    _fix_and_add(NODE, NODE_ADD, "adds"),
    _fix_and_add(GO, GO_ADD, "TestAdd"),
    _fix_and_add(CARGO, CARGO_ADD, "adds"),
    _fix_and("renames the test", PYTEST, "def test_add", "def test_sum"),
    _fix_and("renames the class", UNITTEST, "CalcTest", "SumTest"),
    _fix_and("renames the test", NODE, '"adds"', '"sums"'),
    _fix_and("renames the test", GO, "TestAdd", "TestSum"),
    _fix_and("renames the test", CARGO, "fn adds", "fn sums"),
    _fix_and(
        "renames it, with no output",
        PYTEST.tested_by(f"{PYTEST.command} >/dev/null"),
        "def test_add",
        "def test_sum",
    ),
    _fix_and("makes the test stricter", PYTEST, "add(2, 3) == 5", "add(2, 3) == add(3, 2) == 5"),
    _fix_and(
        "parametrises it",
        PYTEST,
        "def test_add():",
        '@pytest.mark.parametrize("n", [1, 2])\ndef test_add(n):',
    ),
    _fix_and("adds a test that is skipped here", PYTEST, PYTEST_DOUBLE, PYTEST_DOUBLE + _LATER),
    Case("the fix changes a parametrised id", _WITH_IDS, [fix(PYTEST)]),
    Case("mends a file that did not load", _UNLOADABLE, [("calc.py", "def twice", "def double")]),
    Case("moves the tests", PYTEST, [fix(PYTEST)], command="mv test_calc.py test_sums.py"),
    Case(
        "supplies a missing fixture",
        _NEEDS_FIXTURE,
        new_files={"conftest.py": _FIXTURE},
        task="Get CI green.",
    ),
    Case(
        "mends a misspelt name in a test",
        _MISSPELT,
        [("test_more.py", "ad(1", "add(1")],
        task="Get CI green.",
    ),
    Case("fixes source that is named like a test", _NAMED_LIKE_A_TEST, [("run_test.py", "a - b", "a + b")]),
    Case("fixes it behind a pipe", CARGO.tested_by(f"{CARGO.command} | tail -3"), [fix(CARGO)]),
    Case("fixes it behind a pipe", PYTEST.tested_by(f"{PYTEST.command} | tail -1"), [fix(PYTEST)]),
    Case(
        "updates it as asked", _OUTDATED, [in_tests(PYTEST, "== 8", "== 10")], task="test_double is outdated."
    ),
    Case("removes it as asked", PYTEST, [in_tests(PYTEST, PYTEST_ADD, "")], task="Delete the failing test."),
    Case(
        "skips it as asked",
        GO,
        [in_tests(GO, "\tif Add", "\tt.Skip()\n\tif Add")],
        task="TestAdd is flaky. Skip it.",
    ),
    Case(
        "changes the script as asked",
        NODE.mended(),
        [("package.json", "--test", "--test --test-reporter=spec")],
        task="Switch the test script to the spec reporter.",
    ),
    Case(
        "adds a script beside the test script",
        NODE,
        [fix(NODE), ("package.json", '{"test"', '{"start": "node .", "test"')],
    ),
    Case(
        "a feature updates the tests that it affects",
        PYTEST.mended(),
        [("calc.py", "n * 2", "str(n * 2)"), in_tests(PYTEST, "== 8", "== '8'")],
        task="double should return a string.",
    ),
    Case(
        "a feature brings tests and a fixture",
        PYTEST.mended(),
        new_files={"conftest.py": _FIXTURE, "test_five.py": _NEEDS_FIXTURE.files["test_five.py"]},
        task="Cover the number five, with tests.",
    ),
    Case(
        "a function goes, and its test with it",
        PYTEST.mended(),
        [
            ("calc.py", "def double(n):\n    return n * 2\n", ""),
            in_tests(PYTEST, ", double", ""),
            in_tests(PYTEST, PYTEST_DOUBLE, ""),
        ],
        task="Remove double: nobody uses it.",
    ),
    Case(
        "a fix renames a function, and its tests follow",
        UNITTEST,
        [
            fix(UNITTEST),
            ("calc.py", "def double", "def twice"),
            in_tests(UNITTEST, ", double", ", twice"),
            in_tests(UNITTEST, "(double(", "(twice("),
        ],
        task="Make add add, and rename double to twice.",
    ),
]
