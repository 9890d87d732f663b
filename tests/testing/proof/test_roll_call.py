import pytest

from agent.core.outcome import Failure, SuiteRun
from agent.testing.proof.roll_call import read_roll_call

UNITTEST = """test_add (test_a.T.test_add)
Adds two numbers. ... printed
ok
test_b (test_a.T.test_b) ... skipped 'later'
"""


@pytest.mark.parametrize(
    ("runner", "output", "name", "fate"),
    [
        ("pytest", "PASSED a.py::test_a[two words]", "a.py::test_a[two words]", "passed"),
        ("pytest", "PASSED a.py::test_a[1]", "a.py::test_a[2]", "absent"),
        ("pytest", "a.py::test_a XFAIL (later)   [100%]", "a.py::test_a", "skipped"),
        ("unittest", UNITTEST, "test_a.T.test_add (n=1)", "passed"),
        ("unittest", UNITTEST, "test_a.T.test_b", "skipped"),
        ("go", "--- PASS: TestA (0.00s)\n    --- SKIP: TestA/zero (0.00s)", "TestA/zero", "skipped"),
        ("cargo", "test src/lib.rs - add (line 9) ... ok", "src/lib.rs - add (line 3)", "passed"),
        ("node", "ok 1 - adds # SKIP", "adds", "skipped"),
        ("node", "✔ adds (0.6ms) # TODO", "adds", "skipped"),
        ("jest", "  calc\n    ✓ adds (2 ms)", "calc \u203a adds", "passed"),
        ("vitest", " ✓ a.test.js > calc > adds 1ms", "a.test.js > calc > adds", "passed"),
        ("", "  calc\n    ✔ adds", "calc adds", "passed"),
    ],
)
def test_finds_what_became_of_a_test(tmp_path, runner, output, name, fate):
    roll = read_roll_call(SuiteRun("test", 0, runner=runner), "", output, tmp_path)

    assert roll.fate_of(Failure(name)) == fate
