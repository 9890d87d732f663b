import threading
import time

import pytest

from agent.settings.schema import Settings
from agent.workspace.sandbox.bubblewrap import why_unavailable
from tests.scripted import call


@pytest.mark.skipif(bool(why_unavailable(Settings())), reason="no sandbox here")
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
