"""What the user saves while the agent works is never undone, committed or patched as the agent's."""

import subprocess
import sys

import pytest

from tests.driver import FIX, SMALL_LOOP, UNITTEST, model_flags
from tests.meanwhile import Meanwhile, needs_watcher
from tests.scripted import Provider, call

BUGGY = "def add(a, b):\n    return a - b\n"
ALL = ("--approve", "all")
with_and_without_sandbox = pytest.mark.parametrize(
    "sandbox", ["off", pytest.param("require", marks=pytest.mark.needs("bwrap"))]
)


@pytest.fixture
def user(tmp_path):
    return Meanwhile(tmp_path)


@pytest.fixture
def project(buggy):
    buggy.write("notes.txt", "old\n")
    buggy.write("data.txt", "old\n")
    buggy.commit()
    return buggy


def saving(project, user):
    """Adds a line to a tracked file and creates another, at each pause."""

    def save():
        project.write("notes.txt", project.read("notes.txt") + "mine\n")
        project.write(f"idea{user.pauses}.txt", "mine\n")

    return user.doing(save)


def assert_saves_stand(project, user):
    assert project.read("notes.txt") == "old\n" + "mine\n" * user.pauses
    assert len(list(project.root.glob("idea*.txt"))) == user.pauses > 0


def committed(project):
    return project.git("show", "--name-only", "--format=").split()


def shell(command):
    return call("run_command", command=command)


def test_saves_during_test_runs_are_not_committed_patched_or_undone(farthing, project, user, tmp_path):
    test = f"{user.pause}; echo ran >> report.xml; {UNITTEST}"
    script = [call("run_test"), shell(test), FIX, "Done."]
    with saving(project, user):
        run = farthing.fix(script, *ALL, "--commit", "--patch", tmp_path / "patch", test=test)

    assert (run.code, user.pauses) == (0, 4)
    assert run.result["changed_files"] == committed(project) == ["calc.py"]
    assert (tmp_path / "patch").read_text().count("diff --git") == 1
    assert farthing("undo").code == 0
    assert project.read("calc.py") == BUGGY
    assert_saves_stand(project, user)


def test_a_save_between_two_edits_of_one_file_stays_out_of_patch_and_commit(
    farthing, project, user, tmp_path
):
    lines = "".join(f"line {number}\n" for number in range(30))
    project.write("long.txt", lines)
    project.commit()
    script = [
        call("patch_file", path="long.txt", old="line 1\n", new="first\n"),
        call("run_test"),
        call("patch_file", path="long.txt", old="line 28\n", new="last\n"),
        "Done.",
    ]
    farthing.configure("first_test = false")
    with user.doing(lambda: project.write("long.txt", project.read("long.txt").replace("line 15", "mine"))):
        farthing.fix(script, "--commit", "--patch", tmp_path / "patch", test=user.pause)

    ours = lines.replace("line 1\n", "first\n").replace("line 28", "last")
    assert project.git("show", "HEAD:long.txt") == ours
    project.write("long.txt", lines)
    project.git("apply", str(tmp_path / "patch"))
    assert project.read("long.txt") == ours


def test_a_restart_keeps_the_users_saves_and_redo_brings_the_attempt_back(farthing, project, user):
    wrong = call("patch_file", path="calc.py", old="a - b", new="a * b")
    script = [wrong, "I give up.", FIX]
    with saving(project, user):
        run = farthing.fix(script, *SMALL_LOOP, test=f"{user.pause}; {UNITTEST}")

    assert run.code == 0 and [fold["reason"] for fold in run.events("fold")] == ["restart"]
    assert farthing("undo", "--redo").code == 0
    assert "a * b" in project.read("calc.py")
    farthing("undo", "--redo")
    assert "a + b" in project.read("calc.py")
    farthing("undo")
    assert project.read("calc.py") == BUGGY
    assert_saves_stand(project, user)


@needs_watcher
@with_and_without_sandbox
def test_a_commands_writes_are_told_from_the_users(farthing, project, user, sandbox):
    farthing.configure(f'sandbox = "{sandbox}"')
    shuffle = "mkdir d; cd d; echo x > t; mv t ../new; rm ../data.txt"
    command = f"sed -i 's/a - b/a + b/' calc.py; {user.pause}; {shuffle}"
    with saving(project, user):
        run = farthing.fix([shell(command), "Done."], *ALL, "--commit")

    assert run.result["changed_files"] == committed(project) == ["calc.py", "data.txt", "new"]
    assert "someone else meanwhile, and left alone: idea1.txt, notes.txt" in run.err
    assert farthing("undo").code == 0
    assert (project.read("calc.py"), project.read("data.txt")) == (BUGGY, "old\n")
    assert not (project.root / "new").exists()
    assert_saves_stand(project, user)


@needs_watcher
@pytest.mark.parametrize("by_rename", [False, True])
def test_a_file_that_both_write_is_named_and_left_alone(farthing, project, user, by_rename):
    def save():
        draft = project.write("draft" if by_rename else "notes.txt", project.read("notes.txt") + "mine\n")
        draft.replace(project.root / "notes.txt")

    with user.doing(save):
        run = farthing.fix([shell(f"echo agent >> notes.txt; {user.pause}"), FIX, "Done."], *ALL, "--commit")

    assert (run.code, run.result["uncertain_files"]) == (2, ["notes.txt"])
    assert "Nothing was committed: the changes to notes.txt" in run.result["reason"]
    undone = farthing("undo")
    assert undone.code == 1 and "Left notes.txt alone" in undone.err
    assert (project.read("calc.py"), project.read("notes.txt")) == (BUGGY, "old\nagent\nmine\n")


@needs_watcher
@pytest.mark.parametrize("command", ["echo agent > notes.txt", "git checkout -q .", "rm notes.txt idea1.txt"])
def test_a_save_that_the_command_then_destroys_comes_back(farthing, project, user, command):
    with saving(project, user):
        farthing.fix([shell(f"{user.pause}; {command}"), "Done."], *ALL, test="true")

    assert farthing("undo").code == 0
    assert_saves_stand(project, user)


def test_without_evidence_a_commands_changes_are_uncertain(farthing, project, user, monkeypatch):
    monkeypatch.setenv("FARTHING_COMMAND_CHANGES", "uncertain")
    script = [shell(f"echo x > made.txt; {user.pause}"), shell("mv data.txt moved.txt"), FIX, "Done."]
    with saving(project, user):
        run = farthing.fix(script, *ALL)

    assert run.result["changed_files"] == ["calc.py", "data.txt", "moved.txt"]
    assert run.result["uncertain_files"] == ["idea1.txt", "made.txt", "notes.txt"]
    assert "not undone or committed: idea1.txt, made.txt, notes.txt" in run.err
    assert farthing("undo").code == 1
    assert (project.read("data.txt"), project.read("made.txt")) == ("old\n", "x\n")
    assert_saves_stand(project, user)

    assert farthing("undo", "--all").code == 0
    assert project.git("status", "--porcelain") == ""
    assert farthing("undo", "--redo").code == 0
    assert "a + b" in project.read("calc.py")
    assert_saves_stand(project, user)


def test_where_the_agent_works_alone_a_commands_changes_can_be_declared_its_own(
    farthing, project, monkeypatch
):
    monkeypatch.setenv("FARTHING_COMMAND_CHANGES", "ours")
    farthing.fix([shell("echo x > made.txt"), FIX, "Done."], *ALL, "--commit")
    assert committed(project) == ["calc.py", "made.txt"]


@needs_watcher
@with_and_without_sandbox
def test_a_protected_file_that_the_user_saves_during_the_tests_stays(farthing, project, user, sandbox):
    farthing.configure(f'sandbox = "{sandbox}"')
    with saving(project, user):
        run = farthing.fix([FIX, "Done."], "--protect", "*.txt", test=f"{user.pause}; {UNITTEST}")
    assert run.code == 0
    assert_saves_stand(project, user)


def test_without_evidence_a_protected_file_is_set_aside_before_it_is_put_back(
    farthing, project, user, home, monkeypatch
):
    monkeypatch.setenv("FARTHING_COMMAND_CHANGES", "uncertain")
    with saving(project, user):
        run = farthing.fix([shell(user.pause), "Done."], *ALL, "--protect", "notes.txt", test="true")

    (copy,) = home.glob("snapshots/*/set-aside/*/notes.txt")
    assert (project.read("notes.txt"), copy.read_text()) == ("old\n", "old\nmine\n")
    assert str(copy) in run.err


def test_a_file_saved_during_the_tests_is_not_overwritten_unread(farthing, project, user):
    script = [
        call("read_file_lines", path="notes.txt"),
        call("run_test"),
        call("write_file", path="notes.txt", content="agent\n"),
        "Done.",
    ]
    with saving(project, user):
        run = farthing.fix(script, test=user.pause)
    assert "has changed since you read it" in run.results[-1]
    assert_saves_stand(project, user)


def test_a_second_agents_files_are_not_ours_and_the_user_is_told(farthing, project, user):
    def second_agent():
        with Provider([call("write_file", path="theirs.txt", content="theirs\n"), "Done."]) as provider:
            words = [sys.executable, "-m", "agent", "fix", "Other.", "--test", "true", *model_flags(provider)]
            done = subprocess.run(words, cwd=project.root, capture_output=True, text=True)
        told.append(done.stderr)

    told = []
    with user.doing(second_agent):
        run = farthing.fix([shell(user.pause), FIX, "Done."], *ALL, "--set", "max_handbacks=0")

    assert run.result["changed_files"] == ["calc.py"]
    assert "Another agent" in run.err and "Another agent" in told[0]
    farthing("undo")
    assert (project.read("calc.py"), project.read("theirs.txt")) == (BUGGY, "theirs\n")
