"""The record of a change outlasts a kill or a Ctrl-C at any moment."""

import os
import shutil
import signal
import subprocess
import sys

import pytest

from agent.workspace.snapshots import Snapshots
from tests.driver import FIX, model_flags
from tests.meanwhile import needs_watcher, wait_until
from tests.scripted import Provider, call

COMMAND = "echo agent | tee a.py b.py new.py; rm gone.py; touch ready; sleep 60"
# The real command, which signals its own process group as the given file takes its place.
SIGNALLING = """
import os, sys
from agent.cli import main
from agent.workspace.atomic import PendingWrite

number, name = int(sys.argv.pop(1)), sys.argv.pop(1)
publish = PendingWrite.publish

def publish_and_signal(self):
    publish(self)
    if self._path.name == name:
        os.killpg(0, number)

PendingWrite.publish = publish_and_signal
main()
"""


def signalled_after_writing(repo, name, number, *arguments):
    command = [sys.executable, "-c", SIGNALLING, str(int(number)), name, *arguments]
    return subprocess.run(command, cwd=repo.root, stdin=subprocess.DEVNULL, start_new_session=True).returncode


def stopped_in_a_command(repo, stop):
    for name in ("a.py", "b.py", "gone.py"):
        repo.write(name, "old\n")
    with Provider([call("run_command", command=COMMAND)]) as provider:
        command = [sys.executable, "-m", "agent", "fix", "x", "--approve", "all", *model_flags(provider)]
        with subprocess.Popen(
            command, cwd=repo.root, stdin=subprocess.DEVNULL, start_new_session=True
        ) as run:
            try:
                wait_until((repo.root / "ready").exists)
            finally:
                stop(run)
    return repo


@pytest.fixture
def crashed(repo):
    """A run that was killed in the middle of a command."""
    return stopped_in_a_command(repo, subprocess.Popen.kill)


def contents(repo):
    return {path.name: path.read_text() for path in repo.root.iterdir() if path.is_file()}


@needs_watcher
@pytest.mark.parametrize("resumed", [False, True])
def test_the_commands_changes_are_taken_back_and_later_ones_are_not(farthing, crashed, resumed):
    crashed.write("b.py", "mine\n")
    crashed.write("notes.txt", "mine\n")
    if resumed:
        run = farthing.fix(["Done."], "--continue", task=None, test=None)
        assert "after the crash), so not undone or committed: b.py" in run.err
        assert "left alone: notes.txt" in run.err
    undone = farthing("undo")

    assert contents(crashed) == {"a.py": "old\n", "gone.py": "old\n", "b.py": "mine\n", "notes.txt": "mine\n"}
    assert "Left b.py alone" in undone.err
    farthing("undo")
    assert crashed.read("a.py") == "agent\n"


def test_a_lost_store_does_not_block_the_session(farthing, crashed, home):
    shutil.rmtree(home / "snapshots")

    assert farthing.fix(["Done."], "--continue", task=None, test=None).code == 0
    assert crashed.read("a.py") == "agent\n"


def test_a_crash_of_release_0_1_0_is_undone_by_the_time_of_its_mark(farthing, crashed, home):
    (evidence,) = home.glob("unfinished/*")
    shutil.rmtree(evidence)
    mark = evidence.with_suffix("")
    mark.touch()
    wait_until(lambda: crashed.write("b.py", "mine\n").stat().st_ctime_ns > mark.stat().st_mtime_ns)

    farthing("undo")
    assert contents(crashed) == {"a.py": "old\n", "gone.py": "old\n", "b.py": "mine\n"}


def test_ctrl_c_held_down_does_not_cost_the_record_of_a_command(farthing, repo):
    def hold_down(run):
        def press():
            os.killpg(run.pid, signal.SIGINT)
            return run.poll() is not None

        wait_until(press)

    stopped_in_a_command(repo, hold_down)
    assert farthing("undo").code == 0
    assert contents(repo) == dict.fromkeys(["a.py", "b.py", "gone.py"], "old\n")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_a_signal_to_the_whole_group_just_after_a_write(farthing, buggy, number):
    with Provider([FIX, "Done."]) as provider:
        code = signalled_after_writing(buggy, "calc.py", number, "fix", "x", *model_flags(provider))
    assert code in (130, -signal.SIGKILL) and "a + b" in buggy.read("calc.py")

    assert farthing("undo").out == "Restored calc.py\n"
    assert buggy.git("status", "--porcelain") == ""


@pytest.mark.parametrize("flags", [[], ["--redo"]])
def test_an_undo_that_was_killed_can_be_finished_or_taken_back(farthing, repo, flags):
    for name in "abc":
        repo.write(name, "old")
    farthing.fix(
        [*(call("patch_file", path=name, old="old", new="new") for name in "abc"), "Done."], test="true"
    )
    signalled_after_writing(repo, "b", signal.SIGKILL, "undo")
    assert contents(repo) == {"a": "old", "b": "old", "c": "new"}

    assert farthing("undo", *flags).code == 0
    assert contents(repo) == dict.fromkeys("abc", "new" if flags else "old")
    farthing("undo")
    assert contents(repo) == dict.fromkeys("abc", "old" if flags else "new")


def test_a_write_and_a_test_run_take_no_snapshot_of_the_tree(farthing, buggy, monkeypatch):
    monkeypatch.delattr(Snapshots, "take")
    assert farthing.fix([FIX, "Done."]).result["changed_files"] == ["calc.py"]
