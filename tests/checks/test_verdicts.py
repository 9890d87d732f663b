"""Checks at the end of a task, through the real command."""

import pytest

from tests.driver import TEST_CALC
from tests.scripted import call

# Prints each line with BAD in it, as a linter would.
LINTER = '#!/bin/sh\n! grep -Hn BAD *.py | sed "s/:\\([0-9]*\\):/:\\1: error: /" | grep .\n'
SPOIL = call("patch_file", path="app.py", old="x = 1", new="x = 2  # BAD new")
MEND = call("patch_file", path="app.py", old="  # BAD new", new="")


@pytest.fixture
def project(repo):
    repo.write("app.py", "x = 1\ny = 1  # BAD old\n")
    repo.write(".venv/bin/flake8", LINTER).chmod(0o755)
    repo.commit()
    return repo


def shown(run):
    return [event["text"] for event in run.events("observation") if event["source"] == "checks"]


def test_only_the_new_problem_is_handed_back_and_the_old_one_does_not_fail_the_run(farthing, project):
    farthing.configure('[checks]\nstyle = "flake8"')

    run = farthing.fix([SPOIL, "Done.", MEND, "Done."], test="true")

    assert shown(run) == ["Not done: the check style has new problems.\napp.py:1: x = 2 # BAD new", ""]
    assert run.code == 0 and project.git("status", "--short") == " M app.py\n"


def test_a_set_check_fails_the_run_where_a_detected_one_advises_once(farthing, project):
    project.write(".flake8", "[flake8]\n")
    detected = farthing.fix([SPOIL, "Done.", "It must be so."], test="true")
    project.git("checkout", "app.py")
    farthing.configure('[checks]\nlint = "flake8"\n[set]\nmax_handbacks = 0')
    chosen = farthing.fix([SPOIL, "Done."], test="true")

    assert detected.code == 0 and "lint finds 1 new problem" in detected.err and len(shown(detected)) == 1
    assert chosen.code == 1 and "lint finds 1 new problem" in chosen.result["reason"]


@pytest.mark.parametrize(
    ("script", "warning"),
    [
        ("no-such-tool", "is left out"),
        ("echo bad settings; exit 2", "did so before the change too"),
        ("test ! -d .git || ! echo app.py:1: old", "could not show since when"),
    ],
    ids=["missing", "crashing", "needs-git"],
)
def test_a_detected_check_that_does_not_work_costs_no_request(farthing, project, script, warning):
    project.write(".flake8", "[flake8]\n")
    project.write(".venv/bin/flake8", f"#!/bin/sh\n{script}\n")

    run = farthing.fix([SPOIL, "Done."], test="true")

    assert run.result["status"] == "done" and warning in run.err and len(run.requests) == 2


@pytest.mark.parametrize(
    ("settings", "status", "reason"),
    [
        ('[checks]\ntypes = "no-such-tool"', "not_fixed", "could not be run"),
        ('deny = ["flake8*"]\n[checks]\ntypes = "flake8"', "unverified", "not run: types"),
    ],
    ids=["missing", "denied"],
)
def test_a_set_check_that_did_not_run_is_never_a_pass(farthing, project, settings, status, reason):
    farthing.configure(settings)

    run = farthing.fix([SPOIL, "Done."], test="true")

    assert run.result["status"] == status and reason in run.result["reason"]


def test_a_repositorys_checks_wait_for_trust(farthing, project):
    project.write(".farthing/config.toml", '[checks]\ntypes = "touch ran"')

    run = farthing.fix([SPOIL, "Done."], test="true")

    assert "not trusted" in run.err and not (project.root / "ran").exists()


@pytest.mark.parametrize(
    ("runner", "new", "status"),
    [("", "a + b + 0", "done"), ("", "a - b", "not_fixed"), ("no-such-tool", "a - b", "unverified")],
)
def test_with_no_command_at_the_root_the_touched_package_is_tested(farthing, repo, runner, new, status):
    # A folder of this name is not searched for the root's own tests.
    repo.write("env/pyproject.toml", "")
    repo.write("env/calc.py", "def add(a, b):\n    return a + b\n")
    repo.write("env/test_calc.py", TEST_CALC)
    repo.write("env/.venv/bin/python", f'#!/bin/sh\n{runner or "python3"} -S "$@"').chmod(0o755)
    repo.commit()
    edit = call("patch_file", path="env/calc.py", old="a + b", new=new)

    run = farthing.fix([edit, "Done."], "--set", "max_handbacks=0", test=None)

    assert run.result["status"] == status and "Running cd env && .venv/bin/python -m unittest" in run.out
