import pytest

from agent.core.outcome import Failure, Location
from agent.testing.proof.permission import read_permission

ADD = Failure("tests/test_calc.py::test_add", locations=(Location("tests/test_calc.py", 4),))


@pytest.mark.parametrize(
    "task",
    [
        "Make add add.",
        "Fix the failing test.",
        "Fix test_add",
        "Remove the failure in test_add",
        "Get rid of the errors from the tests.",
        "Make the tests pass.",
        "Update the parser so the tests pass.",
        "Change add to pass the tests",
        "Update the code to match the tests.",
        "Remove the debug print and run the tests.",
        "Rename total to amount, and add tests.",
        "Replace the parser, with tests and docs.",
        "Do not change or delete the tests.",
        "Don't skip test_add; fix the bug.",
        "Fix it without removing the test.",
        "Never, ever delete tests.",
        "You are not allowed to modify the tests.",
        "I don't want you to change the tests.",
        "Under no circumstances should you delete the test.",
        "It is forbidden to modify the tests.",
        "No test may be removed.",
        "Nothing in the tests needs to be updated.",
        "I don't think the test is wrong; fix the code.",
        "Someone tried to skip test_add.",
        "Edit calc.py only, the tests are right.",
        "Modify the source, leaving the tests alone.",
        "Rewrite add using the tests as the spec.",
        "Correct the bug in the function under test.",
        "After the update, tests fail.",
        "The test shows that the total is wrong.",
        "Fix the assertion error in test_add.",
        "test_add fails because of the cache. Remove it.",
        "When I remove an item, test_add fails.",
        "When I change the locale the test crashes.",
        "Remove test_legacy, and make add add.",
        "Delete tests/test_calc.py::test_old.",
        "Remove the test 'exports to CSV'.",
    ],
)
def test_these_leave_the_failing_test_alone(task):
    assert not read_permission(task).may_change(ADD)


@pytest.mark.parametrize(
    "task",
    [
        "Update the tests.",
        "add now rounds; please adjust its tests",
        "Make add return a float and update the affected unit tests.",
        "Change the expected value in test_add to 6.",
        "The test is wrong: 2 + 3 is 5.",
        "test_add expects the old format.",
        "The tests in test_calc.py are out of date.",
        "Fix the typo in the test.",
        "Fix the outdated test.",
        "Regenerate the snapshots.",
        "Switch to cents, updating the tests as needed.",
        "Feel free to change the tests.",
        "No, update the tests.",
        "add does not round any more so update the tests.",
        "The tests will need updating.",
        "Steps:\n- make add round\n- update `test_add`",
        "Don't touch the code, just correct the test.",
    ],
)
def test_these_let_it_change_but_not_go(task):
    permission = read_permission(task)
    assert permission.may_change(ADD) and not permission.may_remove(ADD)


@pytest.mark.parametrize(
    "task",
    [
        "Delete test_add.",
        "Remove tests/test_calc.py",
        "Remove add and its tests.",
        "Remove add, together with its tests.",
        "Drop the obsolete test",
        "test_add is flaky. Skip it.",
        "test_add is obsolete.",
        "Mark test_add as xfail.",
        "Skip the failing test for now.",
        "Merge the two tests into one.",
    ],
)
def test_these_let_it_go(task):
    assert read_permission(task).may_remove(ADD)


@pytest.mark.parametrize(
    ("task", "expected"),
    [
        ("Add coverage to the test script.", True),
        ("Migrate from Jest to Vitest.", True),
        ("Fix the pytest config.", True),
        ("Make the test command pass.", False),
        ("The test script fails.", False),
        ("Do not edit the test script.", False),
    ],
)
def test_the_way_that_tests_are_run_has_its_own_permission(task, expected):
    assert read_permission(task).changes_setup == expected
