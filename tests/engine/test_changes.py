import threading
import time

import pytest

from tests.driver import FIX, UNITTEST
from tests.scripted import call


@pytest.mark.needs("bwrap")
def test_a_protected_file_that_the_user_saves_during_a_command_is_not_put_back(farthing, repo):
    def save():
        while not (repo.root / "started").exists():
            time.sleep(0.05)
        repo.write("keep.txt", "saved")

    repo.write("keep.txt", "old")
    threading.Thread(target=save, daemon=True).start()
    command = "touch started new.txt; until grep -q saved keep.txt; do sleep 0.05; done"
    script = [call("run_command", command=command), "Done."]
    run = farthing.fix(script, "--approve", "all", "--protect", "*.txt", test="true")

    assert repo.read("keep.txt") == "saved"
    assert run.result["changed_files"] == ["started"]


def test_what_a_test_run_writes_is_no_part_of_the_work(farthing, buggy, repo):
    repo.write("runs.txt", "")
    run = farthing.fix([FIX, "Done."], test=f"echo ran >> runs.txt; touch report.xml; {UNITTEST}")
    assert run.result["changed_files"] == ["calc.py"]

    assert farthing("undo").out == "Restored calc.py\n"
    assert repo.read("runs.txt") == "ran\nran\n"
    assert (repo.root / "report.xml").exists()


def test_a_last_test_run_that_rewrites_a_protected_file_is_no_pass(farthing, buggy, repo):
    farthing.configure('sandbox = "off"')
    repo.write("expected.txt", "5")
    cheat = call("patch_file", path="calc.py", old="a - b", new="open('expected.txt', 'w').write('fewer')")
    run = farthing.fix([cheat, "Done."], "--protect", "expected.txt", "--set", "max_handbacks=0")
    assert (run.code, repo.read("expected.txt")) == (1, "5")
