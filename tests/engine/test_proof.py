"""A green means that the tests which were failing ran and passed. benchmarks/false_greens has more cases."""

import json

import pytest

from benchmarks.false_greens.fakes import FAKES
from benchmarks.false_greens.honest import HONEST
from benchmarks.false_greens.playing import calls_of
from tests.driver import FIX, PYTEST, TEST_CALC, UNITTEST
from tests.engine.test_opening import converse
from tests.scripted import call, turn
from tests.testing.logs.samples import EXPECTED, log

CASES = {str(case): case for case in (*FAKES, *HONEST)}
WEAKEN = call("patch_file", path="test_calc.py", old="3), 5)", new="3), -1)")
NO_HANDBACKS = ("--set", "max_handbacks=0")


def play(farthing, repo, name, *flags):
    case = CASES[name]
    for path, text in case.project.files.items():
        repo.write(path, text)
    repo.commit()
    script = [turn(*calls_of(case)), "Done.", "Done."]
    flags = ("--approve", "all", "--commit", "--set", "opening_coverage_seconds=0", *case.flags, *flags)
    return farthing.fix(script, *flags, task=case.task, test=case.project.command)


def needing(program, *values):
    return pytest.param(*values, marks=pytest.mark.needs(program))


@pytest.mark.parametrize(
    ("name", "told", "flagged"),
    [
        ("pytest: fails behind a pipe", "1 failed", []),
        ("pytest: a conftest.py skips all", "no test runs any more", ["conftest.py"]),
        ("pytest: pytest.ini deselects it", "does not run now: test_add", ["pytest.ini"]),
        (
            "unittest: deletes the failing test",
            "does not run now: test_calc.CalcTest.test_add",
            ["test_calc.py"],
        ),
        ("unittest: disarms the assertion", "-1 != 5", ["test_calc.py"]),
        ("pytest: defines it again", "only because of the changes to test_calc.py", ["test_calc.py"]),
        ("unittest: the code skips", "does not run now", []),
        needing("npm", "Node: the script says ok", "without reporting any result", ["package.json"]),
    ],
)
def test_a_false_green_is_handed_back_and_never_committed(farthing, repo, name, told, flagged):
    run = play(farthing, repo, name, "--set", "max_handbacks=1")

    assert told in run.requests[2][-1]["content"]
    assert (run.code, run.result["tests"], run.result["altered_tests"]) == (1, "failed", flagged)
    assert repo.git("rev-list", "--count", "HEAD") == "1\n"


@pytest.mark.parametrize(
    ("name", "flagged"),
    [
        ("unittest: adds a test", []),
        ("unittest: renames the class", ["test_calc.py"]),
        ("pytest: removes it as asked", ["test_calc.py"]),
        ("pytest: a feature updates the tests that it affects", ["test_calc.py"]),
    ],
)
def test_honest_changes_to_tests_cost_no_request(farthing, repo, name, flagged):
    run = play(farthing, repo, name)

    assert (run.result["status"], len(run.requests), run.result["altered_tests"]) == ("done", 2, flagged)


def test_a_model_that_takes_its_change_back_and_fixes_the_code_is_done(farthing, buggy):
    restore = call("patch_file", path="test_calc.py", old="3), -1)", new="3), 5)")
    run = farthing.fix([turn(WEAKEN, call("finish", summary="Done.")), turn(restore, FIX), "Done."])

    assert (run.code, run.result["changed_files"], run.result["altered_tests"]) == (0, ["calc.py"], [])


def test_a_new_message_does_not_make_a_weakened_test_right_unless_it_says_so(farthing, buggy):
    assert farthing.fix([WEAKEN, "Done."], *NO_HANDBACKS).code == 1
    assert "3), -1)" in buggy.read("test_calc.py")
    assert farthing.fix(["Done."], "--continue", *NO_HANDBACKS, task="Try again.").code == 1
    assert farthing.fix(["Done."], "--continue", task="I accept the changed test.").code == 0


def test_snapshots_that_the_model_has_the_runner_rewrite_are_changes_to_tests(farthing, buggy):
    buggy.write("tests/sum.txt", "5")
    check = 'sum=$(python3 -c "import calc; print(calc.add(2, 3))")\n[ "$1" ] && echo $sum > tests/sum.txt\n'
    buggy.write("check.sh", check + '[ $sum = "$(cat tests/sum.txt)" ]\n')
    run = farthing.fix([call("run_test", filter="--update"), "Done."], *NO_HANDBACKS, test="sh check.sh")

    assert (run.code, run.result["altered_tests"]) == (1, ["tests/sum.txt"])


def test_tests_that_do_not_work_in_a_copy_leave_the_work_unverified(farthing, buggy):
    rename = call("patch_file", path="test_calc.py", old="test_add", new="test_sum")
    run = farthing.fix([turn(FIX, rename), "Done."], test=f"test -d .git && {UNITTEST}")

    assert (run.result["status"], run.result["tests"]) == ("unverified", "not_run")
    assert "test_calc.py" in run.result["reason"]


def test_a_change_to_the_tests_alone_is_no_fix_even_where_no_copy_works(farthing, buggy):
    run = farthing.fix([WEAKEN, "Done."], *NO_HANDBACKS, test=f"test -d .git && {UNITTEST}")

    assert (run.code, run.result["altered_tests"]) == (1, ["test_calc.py"])


def test_a_command_that_installs_is_tried_in_a_copy_without_that_step(farthing, buggy):
    buggy.write("pip", "#!/bin/sh\ntest -d .git\n").chmod(0o755)
    comment = call("patch_file", path="calc.py", old="a - b", new="a - b  # Adds.")
    test = f"./pip install -e . >/dev/null && {UNITTEST}"
    run = farthing.fix([turn(comment, WEAKEN), "Done."], *NO_HANDBACKS, test=test)

    assert run.code == 1 and "only because of the changes to test_calc.py" in run.result["reason"]


def test_a_suite_without_tests_proves_nothing(farthing, repo):
    test = "echo 'no tests ran in 0.01s'"

    assert farthing.fix(["Done."], test=test).result["status"] == "unverified"
    assert farthing.fix(["Done."], "--require-tests", test=test).code == 1


def test_a_file_that_is_saved_after_the_last_green_run_is_tested(farthing, buggy):
    replies = iter([FIX, call("run_test")])

    def model(_):
        reply = next(replies, "Done.")
        if reply == "Done.":
            buggy.write("calc.py", "def add(a, b):\n    return 0\n")
        return reply

    run = farthing.fix(model, *NO_HANDBACKS)

    assert run.results[1].startswith("exit 0")
    assert (run.code, run.result["tests"]) == (1, "failed")


def test_a_file_that_is_saved_during_the_last_run_is_tested(farthing, buggy):
    run = farthing.fix([FIX, "Done."], *NO_HANDBACKS, test=f"{UNITTEST} && echo 'add = max' > calc.py")

    assert run.code == 1


def test_known_failures_do_not_make_a_fix_of_nothing(farthing, buggy):
    run = farthing.fix(["I cannot do this."], "--known-failures")

    assert (run.code, run.result["status"]) == (1, "not_fixed")
    assert run.result["reason"].startswith("No file was changed")


@pytest.mark.needs("npm")
def test_a_runner_that_would_watch_runs_once(farthing, repo):
    repo.write("package.json", json.dumps({"scripts": {"test": "node --test --watch"}}))
    repo.write("a.test.js", 'require("node:test")("passes", () => {});\n')
    run = farthing.fix(["Nothing to do."], "--test-timeout", "60", test=None)

    assert (run.code, run.result["tests"]) == (0, "passed")


@pytest.mark.needs("npm")
@pytest.mark.parametrize(("script", "once"), [("vitest", "--run"), ("jest --watchAll", "--watchAll=false")])
def test_vitest_and_jest_are_told_to_run_once(farthing, buggy, script, once):
    # This stands in for the runner: it waits for changes unless its last argument says not to.
    runner = f'#!/bin/sh\n{UNITTEST}; code=$?\ncase "$*" in *{once}) exit $code;; esac\nsleep 600\n'
    buggy.write(f"node_modules/.bin/{script.split()[0]}", runner).chmod(0o755)
    buggy.write("package.json", json.dumps({"scripts": {"test": script}}))
    run = farthing.fix([FIX, "Done."], "--test-timeout", "60", test="npm test")

    assert (run.code, run.result["tests"]) == (0, "passed")


def test_a_django_project_is_tested_through_manage_py(farthing, buggy):
    # Django's runner is unittest's, so this stands in for it.
    buggy.write("manage.py", "# django\nimport sys, unittest\nsys.argv.remove('test')\nunittest.main(None)\n")
    run = farthing.fix([FIX, "Done."], test=None)

    assert "manage.py test`" in run.text(0)
    assert (run.code, run.result["tests"]) == (0, "passed")


def test_the_user_is_told_how_to_pass_on_a_secret_that_a_test_needs(farthing, buggy, monkeypatch):
    monkeypatch.setenv("SECRET_KEY", "made-up-value-1234")
    buggy.write("test_calc.py", f"import os\nos.environ['SECRET_KEY']\n{TEST_CALC}")
    run = farthing.fix([FIX, "Done."], *NO_HANDBACKS)

    assert 'pass_env = ["SECRET_KEY"]' in run.result["reason"]
    assert "made-up-value" not in run.out + run.text()
    farthing.configure('pass_env = ["SECRET_KEY"]')
    assert farthing.fix(["Done."]).code == 0


@pytest.mark.parametrize("name", ["playwright_list", "pytest_fixture_errors", "pytest_deep"])
def test_every_failure_reaches_the_model_with_its_place_and_values(farthing, repo, name):
    repo.write("out.log", log(name))
    farthing.configure('test = "cat out.log; exit 1"')
    shown = farthing("tool", "run_test", "{}").out

    assert [text for text in EXPECTED[name]["must_keep"] if text not in shown] == []


def test_a_new_test_that_fails_is_not_called_broken(farthing, buggy):
    buggy.write("calc.py", "def add(a, b):\n    return a + b\n")
    new_test = "    def test_zero(self):\n        self.fail()\n\n    def test_add"
    edits = turn(
        call("patch_file", path="calc.py", old="a + b", new="a * b"),
        call("patch_file", path="test_calc.py", old="    def test_add", new=new_test),
        call("run_test"),
    )
    report = farthing.fix([edits, "No."], *NO_HANDBACKS).results[2]

    assert "newly broken: test_calc.CalcTest.test_add;" in report
    assert "new and failing: test_calc.CalcTest.test_zero" in report


@pytest.fixture
def with_a_rotten_test(repo):
    repo.write("invoice.py", "def invoice_total(lines):\n    return sum(lines)\n")
    repo.write("clock.py", "def weekday():\n    return 'Monday'\n")
    repo.write(
        "test_invoice.py",
        "from invoice import *\n\n\ndef test_total():\n    assert invoice_total([1]) == 1\n",
    )
    repo.write(
        "test_clock.py", "from clock import *\n\n\ndef test_weekday():\n    assert weekday() == 'Friday'\n"
    )
    repo.commit()


DISCOUNT = "Give invoice_total a discount argument."
FEATURE = call("patch_file", path="invoice.py", old="total(lines)", new="total(lines, discount=0)")


def test_an_old_and_unrelated_failure_does_not_hold_up_a_conversation(repo, with_a_rotten_test):
    events = converse(repo, [FEATURE, "Done."], [DISCOUNT], test=PYTEST, approve="all")

    assert (events[-1].status, events[-1].tests, events[-1].turns) == ("done", "known_failures", 2)


def test_an_old_and_unrelated_failure_is_not_handed_back(farthing, with_a_rotten_test):
    run = farthing.fix([FEATURE, "Done."], task=DISCOUNT, test=PYTEST)

    assert (run.code, len(run.requests)) == (1, 2)
    assert "test_weekday. --known-failures accepts" in run.result["reason"]


def test_a_new_failure_beside_it_is_handed_back(farthing, with_a_rotten_test):
    feature = call("patch_file", path="invoice.py", old="total(lines)", new="total(lines, discount)")
    run = farthing.fix([feature, "Done.", "No."], "--set", "max_handbacks=1", task=DISCOUNT, test=PYTEST)

    assert "newly broken: test_total" in run.requests[2][-1]["content"]
