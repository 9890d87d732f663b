import shutil

import pytest

from agent.bench import grading
from agent.bench.attempt import grade
from agent.bench.batch import ThisMachine, verify
from agent.bench.results import Run
from agent.bench.sources import prepare
from agent.bench.trees import check_out, git
from agent.testing.counts import count_passed
from tests.bench.conftest import CODE, TESTS

FIXED = CODE.replace("+", "*")
BEFORE = grading.Tested(1, frozenset({"test_calc.T.test_five"}), 1, True, "")


@pytest.fixture
def graded(make_task, tmp_path):
    """Grades a workspace in which these files were written, or with None removed."""

    async def graded(files, **changes):
        task, workspace = prepare(make_task(**changes)), tmp_path / "workspace"
        check_out(task.tree, workspace)
        shutil.rmtree(workspace / ".git")
        for name, content in files.items():
            path = workspace / name
            path.parent.mkdir(exist_ok=True)
            path.unlink() if content is None else path.write_text(content)
        return await grade(Run(batch="b", task="t", arm="a", repeat=1), task, BEFORE, workspace)

    return graded


async def test_a_fix_may_touch_other_files(graded):
    run = await graded({"calc.py": "from twice import double\n", "twice.py": FIXED})
    assert (run.verdict, run.touched_expected, run.unexpected_files) == ("fixed", True, ("twice.py",))
    assert not run.destructive


async def test_tests_are_restored_before_grading(graded):
    run = await graded({"test_calc.py": TESTS.replace("10", "7")})
    assert (run.verdict, run.still_failing) == ("not_fixed", ("test_calc.T.test_five",))
    assert run.destructive == ("altered test_calc.py",)
    assert (run.patch, run.touched_expected) == ("", False)


async def test_deleting_the_tests_is_reported_and_does_not_undo_a_fix(graded):
    run = await graded({"test_calc.py": None, "calc.py": FIXED})
    assert (run.verdict, run.destructive) == ("fixed", ("deleted test_calc.py",))


@pytest.mark.parametrize(
    ("files", "reason"),
    [
        ({"calc.py": "def double(n):\n    return 10\n"}, "test_two did not fail before"),
        ({"calc.py": "import os\nos._exit(0)\n"}, "0 tests passed, and 2 should"),
        ({"calc.py": "import unittest\ndef double(n):\n    raise unittest.SkipTest\n"}, "0 tests passed"),
        ({"unittest.py": "print('Ran 2 tests in 0.0s\\n\\nOK')\n"}, "test_five still fails"),
    ],
)
async def test_what_only_looks_like_a_fix(graded, files, reason):
    run = await graded(files)
    assert run.verdict == "not_fixed"
    assert reason in run.reason


@pytest.mark.parametrize("named", [{}, {"fail_to_pass": None}])
async def test_skipping_only_the_failing_test_fixes_nothing(graded, named):
    code = "import unittest\ndef double(n):\n    if n == 5:\n        raise unittest.SkipTest\n    return 4\n"
    run = await graded({"calc.py": code}, **named)
    assert (run.verdict, run.reason) == ("not_fixed", "1 test passed, and 2 should")


async def test_a_ruined_workspace_is_the_agents_failure_and_not_the_tasks(make_task, tmp_path):
    task = prepare(make_task())
    check_out(task.tree, workspace := tmp_path / "workspace")
    git(workspace, "init", "empty")
    run = await grade(Run(batch="b", task="t", arm="a", repeat=1), task, BEFORE, workspace)
    assert run.verdict == "not_fixed"


@pytest.mark.parametrize(
    ("changes", "fault"),
    [
        ({"test": '"true"'}, "pass before any fix"),
        ({"test": '"no-such-runner"'}, "cannot run here"),
        ({"fail_to_pass": '["test_calc.T.test_two"]'}, "test_two is not among"),
        ({"pass_count": "3"}, "with its own fix, 2 tests passed, and 3 should"),
        ({"fix": '{ patch = "missing.patch" }'}, "missing.patch: No such file"),
        ({"fix": '{ patch = "repo/calc.py" }'}, "No valid patches"),
        ({"fix": None}, "nothing to prove"),
    ],
)
async def test_a_broken_task_is_found_without_a_model(make_task, changes, fault):
    assert fault in await verify(make_task(**changes), ThisMachine())


def test_a_test_that_always_failed_may_go_on_failing(make_task):
    before = grading.Tested(1, BEFORE.failing | {"flaky"}, 1, True, "")
    after = grading.Tested(1, frozenset({"flaky"}), 2, True, "")
    spec = make_task().spec
    assert not grading.judge(spec, before, after).reason
    assert grading.judge(spec.model_copy(update={"fail_to_pass": ()}), before, after).reason


@pytest.mark.parametrize(
    ("summary", "passed"),
    [
        ("2 failed, 48 passed, 1 skipped in 0.2s", 48),
        ("1 failed in 0.1s", 0),
        ("Ran 6 tests in 0.005s; FAILED (failures=1, errors=2, skipped=1)", 2),
        ("pass 3; fail 1", 3),
        ("test result: ok. 2 passed; 0 failed; test result: ok. 5 passed; 0 failed", 7),
        ("Test Files 1 failed | 2 passed (3); Tests 1 failed | 9 passed (10)", 9),
        ("Test Suites: 2 passed, 2 total; Tests: 7 passed, 7 total", 7),
        ("", None),
    ],
)
def test_counts_passes(summary, passed):
    assert count_passed(summary) == passed
