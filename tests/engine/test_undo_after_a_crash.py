import shutil
import subprocess
import sys
import time

import pytest

from tests.driver import model_flags
from tests.scripted import Provider, call

COMMAND = "echo agent | tee a.py b.py new.py; rm gone.py; touch ready; sleep 60"


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@pytest.fixture
def crashed(repo, home):
    """A run that was killed in the middle of a command."""
    for name in ("a.py", "b.py", "gone.py"):
        repo.write(name, "old\n")
    with Provider([call("run_command", command=COMMAND)]) as provider:
        command = [sys.executable, "-m", "agent", "fix", "x", "--approve", "all", *model_flags(provider)]
        with subprocess.Popen(command, cwd=repo.root, stdin=subprocess.DEVNULL) as process:
            try:
                wait_until((repo.root / "ready").exists)
            finally:
                process.kill()
    (mark,) = home.glob("unfinished/*")
    wait_until(mark.read_text)
    time.sleep(0.05)  # File times are coarse.
    return repo


@pytest.mark.parametrize("resumed", [False, True])
def test_the_commands_changes_are_taken_back_and_later_ones_are_not(farthing, crashed, resumed):
    crashed.write("b.py", "mine\n")
    crashed.write("notes.txt", "mine\n")
    if resumed:
        run = farthing.fix(["Done."], "--continue", task=None, test=None)
        assert "after the crash" in run.out and "b.py, notes.txt" in run.out
    undone = farthing("undo")

    files = {path.name: path.read_text() for path in crashed.root.iterdir() if path.is_file()}
    assert files == {"a.py": "old\n", "gone.py": "old\n", "b.py": "mine\n", "notes.txt": "mine\n"}
    assert resumed or "Left b.py alone: was changed after the crash" in undone.err
    farthing("undo")
    assert crashed.read("a.py") == "agent\n"


def test_a_lost_store_does_not_block_the_session(farthing, crashed, home):
    shutil.rmtree(home / "snapshots")

    assert farthing.fix(["Done."], "--continue", task=None, test=None).code == 0
    assert crashed.read("a.py") == "agent\n"
